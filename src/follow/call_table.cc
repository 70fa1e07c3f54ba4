#include "follow/call_table.h"

#include "image/runtimes.h"
#include "variables/site_frame.h"

namespace probeline {
namespace {

using namespace bpf;
using Key = std::array<std::uint64_t, 2>;

// The table's own part of a value lies before the payload.
constexpr std::int64_t entry_time_at = -16;
constexpr std::int64_t return_address_at = -8;
constexpr std::int64_t header_size = 16;

std::int64_t emit_key(SiteProgram& program, const CallKey& key, Label on_fault) {
  const std::int64_t slot = program.reserve_for_good(sizeof(Key));
  emit_call_key(program, key, slot, on_fault);
  return slot;
}

}  // namespace

void emit_call_key(SiteProgram& program, const CallKey& key, std::int64_t slot, Label on_fault) {
  // A goroutine's structure starts with the two ends of its stack.
  const Expression running = read_register(host_arch().goroutine_register);
  const bool is_go = key.owner == CallKey::Owner::goroutine;
  program.evaluate_resident(
      is_go ? combine(Operation::subtract, load(plus(running, 8), 8), key.frame_address) : key.frame_address, on_fault);
  program.store_call_key(slot, key.owner != CallKey::Owner::task);
  if (!is_go) return;
  program.store(frame, slot + 12, r0, BPF_W);  // A Go stack is below 4 GiB, which leaves room for the process.
  program.evaluate(running, on_fault);
  program.store(frame, slot, r0);
}

CallKey::Owner owner_of_calls(const Image& image, const Symbol& function) {
  using enum CallKey::Owner;
  return image.is_in_kernel() ? task : is_go_function(image, function) ? goroutine : process;
}

CallKey call_key_at_entry(CallKey::Owner owner) {
  return {owner, plus(read_register(host_arch().stack_pointer), host_arch().pushed_by_call())};
}

Result<CallKey> call_key_at(OpenImage& image, const Position& position) {
  const CallKey::Owner owner = owner_of_calls(image, *position.symbol);
  if (position.is_at_entry()) return call_key_at_entry(owner);
  const auto address = SiteFrame(image, position, nullptr).call_frame_address();
  if (!address)
    return fail(ErrorKind::no_data, "The calls of {} cannot be told apart, since its frame cannot be found: {}.",
                position.symbol_name, address.error());
  return CallKey{owner, *address};
}

Result<CallKey> call_key_at(const MappedFunction& function, std::uint32_t instruction) {
  auto key = call_key_at(function.image(), function.position_of(instruction));
  const auto rule = key ? std::nullopt : function.values().frame_rule(instruction);
  if (!rule) return key;
  return CallKey{owner_of_calls(function.image(), *function.entry().symbol),
                 plus(read_register(rule->first), static_cast<std::uint64_t>(rule->second))};
}

Result<CallTable> CallTable::create(const Tracer& tracer, std::uint32_t payload_size, std::size_t capacity,
                                    LossCause if_full) {
  CallTable table(tracer, header_size + payload_size);
  table.if_full_ = if_full;
  table.calls_ = TRY(create_map(BPF_MAP_TYPE_HASH, sizeof(Key), table.value_size_, capacity));
  table.blank_ = TRY(create_variable(table.value_size_));
  table.replaced_ = TRY(create_variable(8));
  return table;
}

void CallTable::emit_lookup(Assembler& program, std::int64_t key, Label otherwise) const {
  program.call_on_map(BPF_FUNC_map_lookup_elem, calls_.get(), key);
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
  program.point(record, r0, header_size);
}

void CallTable::emit_insert(Assembler& program, std::int64_t key, std::uint64_t flags) const {
  program.set_map_value(r3, blank_.get());
  program.set(r4, flags);
  program.call_on_map(BPF_FUNC_map_update_elem, calls_.get(), key);
  program.extend_int(r0);  // Some kernels leave the upper half of an error at zero.
}

std::int64_t CallTable::emit_enter(SiteProgram& program, const CallKey& key, bool has_shared_exits,
                                   Label otherwise) const {
  const Label inserted = program.label();
  const Label is_lost = program.label();
  const std::int64_t slot = emit_key(program, key, is_lost);
  emit_insert(program, slot, BPF_NOEXIST);
  program.jump_if(BPF_JEQ, r0, 0, inserted);
  program.jump_if(BPF_JNE, r0, -EEXIST, is_lost);
  // An earlier call in this frame never returned. But Go starts a call again once it has grown the stack.
  if (key.owner != CallKey::Owner::goroutine) {
    program.set_map_value(r1, replaced_.get());
    program.increment(r1, 0);
  }
  emit_insert(program, slot, BPF_ANY);
  program.jump_if(BPF_JEQ, r0, 0, inserted);
  program.place(is_lost);
  tracer_->emit_loss(program, if_full_);
  program.jump(otherwise);

  program.place(inserted);
  emit_lookup(program, slot, otherwise);
  if (has_shared_exits) {
    program.evaluate_resident(return_address_at_entry(), otherwise);
    program.store(record, return_address_at, r0);
  }
  program.call(BPF_FUNC_ktime_get_ns);
  program.store(record, entry_time_at, r0);
  return slot;
}

std::int64_t CallTable::emit_find(SiteProgram& program, const CallKey& key, Label otherwise) const {
  const std::int64_t slot = emit_key(program, key, otherwise);
  emit_lookup(program, slot, otherwise);
  return slot;
}

// A call that an exception or longjmp left is still in the table, and a later call of another function may have its
// frame.
std::int64_t CallTable::emit_find_ending(SiteProgram& program, const Exit& exit, Label otherwise) const {
  const std::int64_t key = emit_find(program, call_key_at_return(exit.owner), otherwise);
  if (!exit.is_shared) return key;
  program.evaluate_resident(return_address_after_return(), otherwise);
  program.load(r1, record, return_address_at);
  program.jump_if_register(BPF_JNE, r0, r1, otherwise);
  emit_entry_time(program, r0);
  program.set(r1, exit.attached_ns);
  program.jump_if_register(BPF_JLT, r0, r1, otherwise);
  return key;
}

void CallTable::emit_entry_time(Assembler& program, Register into) { program.load(into, record, entry_time_at); }

void CallTable::emit_forget(Assembler& program, std::int64_t key) const {
  program.call_on_map(BPF_FUNC_map_delete_elem, calls_.get(), key);
}

Result<std::uint64_t> CallTable::replaced() const {
  std::uint64_t count = 0;
  TRY(read_variable(replaced_, &count));
  return count;
}

void CallTable::each_payload(const std::function<void(Bytes)>& visit) const {
  Key key{};
  std::vector<std::uint8_t> value(value_size_);
  each_entry(calls_, &key, value.data(), [&] { visit(Bytes(value).subspan(header_size)); });
}

Result<std::uint64_t> CallTable::unfinished() const {
  std::uint64_t count = TRY(replaced());
  each_payload([&](Bytes /*payload*/) { ++count; });
  return count;
}

Result<void> CallTable::clear() const {
  clear_map(calls_, sizeof(Key));
  const std::uint64_t none_replaced = 0;
  return write_variable(replaced_, &none_replaced);
}

}  // namespace probeline
