// A crash dump together with the files of its kernel.
#pragma once

#include "explain/crash_frame.h"
#include "objects/code_names.h"
#include "waits/waiting_threads.h"

namespace probeline {

class DumpedKernel {
 public:
  /// It fails unless the image is of the dump's build, and has BTF. Both have to outlive it.
  static Result<std::unique_ptr<DumpedKernel>> open(LogKernels& kernels, const Target& target, const std::string& path);
  DumpedKernel(std::unique_ptr<CrashDump> dump, Workspace& workspace, OpenImage& image, BtfTypes& types,
               const Target& target);

  CrashDump& dump() const { return *dump_; }
  KernelState& state() { return state_; }
  const MemoryWords& memory() const { return memory_; }
  Result<std::string> log();
  /// Whether the kernel has stopped with that thread on a CPU, so that its stack is still as its last report shows.
  bool has_stopped_in(std::uint64_t tid);

  struct Unwound {
    std::vector<TextFrame> frames;
    std::optional<std::uint64_t>
        saved_registers;  ///< The program's `pt_regs` are here, if the stack ends in a system call.
  };
  Unwound unwind(std::uint64_t return_address, const FrameRegisters& registers);
  /// This is what /proc would have said of a task that sleeps.
  WaitingThread look_at(const KernelObject& task);

 private:
  std::unique_ptr<CrashDump> dump_;
  KernelState state_;
  CodeNames names_{state_};
  BootDecoder decoder_;
  MappedFunctions functions_;
  MemoryWords memory_;
};

}  // namespace probeline
