#include "explain/dumped_kernel.h"

#include "base/bits.h"
#include "base/text.h"
#include "btf/parameters.h"
#include "objects/holders.h"
#include "objects/log_buffer.h"

namespace probeline {
namespace {

/// Before Linux 5.14, a dump has no build-id. The banner has the time of the build.
Result<void> check_same_build(CrashDump& dump, const KernelIdentity& dumped, const OpenImage& image) {
  if (!dumped.build_id.empty() && !image.build_id.empty() && image.arch == &dump.arch()) {
    if (dumped.build_id.starts_with(image.build_id)) return {};
  } else if (const auto banner = image.symbols().address_of("linux_banner"); banner && image.arch == &dump.arch()) {
    const std::string_view expected = before_any(as_text(image.bytes_at(*banner)), "\n");
    std::vector<std::uint8_t> found(expected.size());
    if (!expected.empty() && dump.read(banner->value + dump.slide(), found) && as_text(found) == expected) return {};
  }
  return fail(ErrorKind::other_build, "{} is a dump of {}, and the image that is here is of another build.",
              dump.path(), dumped.name(), Advice{"Give that kernel's vmlinux or debug package with", Control::vmlinux});
}

}  // namespace

DumpedKernel::DumpedKernel(std::unique_ptr<CrashDump> dump, Workspace& workspace, OpenImage& image, BtfTypes& types,
                           const Target& target)
    : dump_(std::move(dump)),
      state_(workspace, image, types, dump_.get()),
      decoder_(workspace, image, target),
      memory_([this](std::uint64_t address, std::uint64_t size) -> std::optional<std::uint64_t> {
        std::uint64_t word = 0;
        if (size > sizeof word || !dump_->read(address, {reinterpret_cast<std::uint8_t*>(&word), size}))
          return std::nullopt;
        return word;
      }) {}

Result<std::unique_ptr<DumpedKernel>> DumpedKernel::open(LogKernels& kernels, const Target& target,
                                                         const std::string& path) {
  std::unique_ptr<CrashDump> dump = TRY(CrashDump::open(path));
  const KernelIdentity dumped = dump->identity();
  Workspace& workspace = *TRY(kernels.for_dump(dumped, path));
  OpenImage& image = *TRY(workspace.open({}));
  TRY(check_same_build(*dump, dumped, image));
  const auto btf = image.btf();
  if (!btf) return fail(btf.error(), "Reading {} takes a kernel that was built with BTF. {}", path, btf.error());
  return std::make_unique<DumpedKernel>(std::move(dump), workspace, image, (*btf)->types(), target);
}

Result<std::string> DumpedKernel::log() {
  const std::uint64_t missed = dump_->missed_reads();
  std::string text = read_log_buffer(state_);
  // With a line less, the log might tell another story.
  if (text.empty() || dump_->missed_reads() != missed)
    return fail(ErrorKind::damaged,
                "Some of the kernel's log is missing from {}. The dump is cut short, or has left out too much.",
                dump_->path());
  return text;
}

bool DumpedKernel::has_stopped_in(std::uint64_t tid) {
  constexpr std::uint64_t no_cpu = UINT32_MAX;
  if (memory_(state_.address_of("panic_cpu"), 4).value_or(no_cpu) == no_cpu) return false;
  for (const KernelObject& process : all_processes(state_)) {
    for (const KernelObject& thread : process["signal.thread_head"].list("task_struct", "thread_node")) {
      if (thread["pid"].number() == tid) return tid == 0 || !thread["on_cpu"] || thread["on_cpu"].number() != 0;
    }
  }
  return false;
}

DumpedKernel::Unwound DumpedKernel::unwind(std::uint64_t return_address, const FrameRegisters& registers) {
  constexpr std::size_t deepest = 256;
  const Arch& arch = dump_->arch();
  Unwound unwound;
  FrameRegisters current = registers;
  for (std::optional<std::uint64_t> address = return_address; address && unwound.frames.size() < deepest;) {
    // arm64 signs a return address in the bits that are the same in all of the kernel's.
    const auto text = names_.frame_at(arch.link_register ? *address | ~low_mask(47) : *address, true);
    if (!text) break;
    unwound.frames.push_back(*text);
    if (text->symbol.starts_with("entry_SYSCALL_64") || text->symbol == "el0t_64_sync")
      unwound.saved_registers = current.at(arch.stack_pointer);
    const auto located =
        unwound.saved_registers || is_exception_entry(text->symbol) ? fail(Error()) : decoder_.locate(*text);
    if (!located) break;
    CrashFrame frame = CrashFrame::at(functions_, *located, true);
    frame.take_registers(current);
    frame.read_stack(memory_);
    current = frame.registers_of_caller();
    address = frame.return_address();
  }
  return unwound;
}

WaitingThread DumpedKernel::look_at(const KernelObject& task) {
  const Arch& arch = dump_->arch();
  // One processor saves the registers on the stack, and the other in the task.
  const KernelObject on_stack = state_.object("inactive_task_frame", task["thread.sp"].number());
  const KernelObject saved = on_stack ? on_stack : task["thread.cpu_context"];
  FrameRegisters registers;
  for (const Member& member : saved.type().members()) {
    const auto number = member.name == "fp" ? arch.frame_pointer : arch.register_number(member.name);
    if (number && *number < registers.size())
      registers.at(*number) = memory_(saved.address() + member.bit_offset / 8, 8);
  }
  if (on_stack) registers.at(arch.stack_pointer) = saved.address() + saved.type().size();
  const auto resumes_at = memory_(saved["ret_addr|pc"].address(), 8);
  const Unwound stack = resumes_at ? unwind(*resumes_at, registers) : Unwound();

  WaitingThread thread;
  for (const TextFrame& frame : stack.frames)
    thread.kernel_stack += fmt::format("{}+{:#x}/{:#x}{}\n", frame.symbol, frame.offset, *frame.size,
                                       frame.module.empty() ? "" : fmt::format(" [{}]", frame.module));
  const SystemCallRules& rules = *arch.kernel.system_calls;
  const auto number = stack.saved_registers ? memory_(*stack.saved_registers + rules.saved_number, 4) : std::nullopt;
  if (!number || static_cast<std::int32_t>(*number) < 0) return thread;
  for (std::size_t index = 0; index < thread.arguments.size(); ++index) {
    const auto argument = memory_(*stack.saved_registers + rules.native.saved_arguments.at(index), 8);
    if (!argument) return thread;
    thread.arguments.at(index) = *argument;
  }
  thread.system_call = static_cast<std::int32_t>(*number);
  return thread;
}

}  // namespace probeline
