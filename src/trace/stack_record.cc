#include "trace/stack_record.h"

#include "base/cursor.h"

namespace probeline {
namespace {

// Each part starts with the number of bytes that were filled.
constexpr std::uint32_t kernel_bytes = 8 * 96;
constexpr std::uint32_t top_at = 8 + kernel_bytes;
constexpr std::uint32_t user_bytes = 24 << 10;
constexpr std::uint32_t user_memory_at = 8 + sizeof(SavedRegisters);
// A read that runs past the top of the stack fails whole, so it goes in aligned steps.
constexpr std::uint32_t user_step = 1 << 10;

}  // namespace

StackRecord::StackRecord(const StackFeatures& features, bool is_user_probe, std::uint32_t& size) {
  if (features.kernel && !is_user_probe) kernel_ = std::exchange(size, size + top_at + 8 + sizeof(StackTop));
  if (features.native || features.jit || features.labels)
    user_ = std::exchange(size, size + user_memory_at + user_bytes);
}

void StackRecord::emit_user(bpf::SiteProgram& program) const {
  using namespace bpf;
  const Arch& arch = host_arch();
  const Label done = program.label();
  program.point(also_saved, record, *user_);
  program.store_number(also_saved, 0, 0);
  program.move(r3, context);
  if (!program.is_user()) {
    program.call(BPF_FUNC_get_current_task_btf);
    program.move(r1, r0);
    program.call(BPF_FUNC_task_pt_regs);
    program.move(r3, r0);
  }
  program.point(r1, also_saved, 8);
  program.set(r2, std::max(arch.saved_instruction_pointer, arch.saved_registers[arch.stack_pointer]) + 8U);
  program.call(BPF_FUNC_probe_read_kernel);
  if (program.is_user() && program.is_on_return_instruction()) {
    program.evaluate_resident(return_address_after_return(), done);
    program.store(also_saved, 8 + arch.saved_instruction_pointer, r0);
    program.evaluate(read_register(arch.stack_pointer), done);
    program.store(also_saved, 8 + arch.saved_registers[arch.stack_pointer], r0);
  }
  program.load(saved, also_saved, 8 + arch.saved_registers[arch.stack_pointer]);
  program.compute_with(BPF_SUB, saved, red_zone);
  program.compute_with(BPF_AND, saved, -std::int32_t{user_step});
  for (std::uint32_t copied = 0; copied < user_bytes; copied += user_step) {
    program.point(r1, also_saved, user_memory_at + copied);
    program.set(r2, user_step);
    program.point(r3, saved, copied);
    program.call(BPF_FUNC_probe_read_user);
    if (copied != 0) program.jump_if(BPF_JNE, r0, 0, done);  // The page of the red zone may be untouched.
    program.store_number(also_saved, 0, static_cast<std::int32_t>(copied + user_step));
  }
  program.place(done);
}

void StackRecord::emit(bpf::SiteProgram& program, bool has_registers) const {
  using namespace bpf;
  if (kernel_) {
    program.move(r1, context);
    program.point(r2, record, *kernel_ + 8);
    program.set(r3, kernel_bytes);
    program.set(r4, 0);
    program.call(BPF_FUNC_get_stack);
    program.store(record, *kernel_, r0);
    program.store_number(record, *kernel_ + top_at, has_registers ? sizeof(StackTop) : 0);
    if (has_registers) emit_stack_top(program, *kernel_ + top_at + 8);
  }
  if (user_) emit_user(program);
}

std::vector<RuntimeAddress> StackRecord::kernel_addresses(Bytes record) const {
  std::vector<RuntimeAddress> addresses;
  if (!kernel_) return addresses;
  Cursor cursor(record, *kernel_);
  for (auto size = cursor.read<std::int64_t>(); size > 0; size -= 8) addresses.push_back({cursor.u64()});
  return addresses;
}

std::optional<StackTop> StackRecord::kernel_top(Bytes record) const {
  if (!kernel_) return std::nullopt;
  Cursor cursor(record, *kernel_ + top_at);
  return cursor.u64() == 0 ? std::nullopt : std::optional(cursor.read<StackTop>());
}

std::optional<Snapshot> StackRecord::user_snapshot(Bytes record) const {
  if (!user_) return std::nullopt;
  Cursor cursor(record, *user_);
  const std::uint64_t size = cursor.u64();
  Snapshot snapshot{cursor.read<SavedRegisters>()};
  if (snapshot.instruction_pointer() == 0) return std::nullopt;
  snapshot.start = {(snapshot.stack_pointer() - red_zone) / user_step * user_step};
  snapshot.memory = Buffer(cursor.bytes(size), nullptr);
  snapshot.is_cut_short = size == user_bytes;
  return snapshot;
}

}  // namespace probeline
