// One thread's stack, with frames of every kind merged in the order of the calls.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "probeline/point.h"

namespace probeline {

struct StackFrame {
  enum class Kind {
    kernel,
    native,
    jit,    ///< Named by /tmp/perf-PID.map.
    label,  ///< Pushed with a probeline::Label.
  };
  Kind kind = Kind::native;
  Frame frame;             ///< For a label, its text and line. `function` is empty if nothing names the address.
  RuntimeAddress address;  ///< 0 for a label, and where the kernel hides it.
  std::string image;       ///< A module's name or a program's path.
  std::string category;    ///< A label's.
  std::string dynamic;     ///< A label's dynamic string.
  /// For a kernel frame without a source line, as in the kernel's own traces: the offset of `address` in its symbol,
  /// and that symbol's size. Else the size is 0.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  bool is_return_address = true;  ///< With those. Else it is the instruction that was about to run.
};

struct StackFeatures {
  bool kernel = true;  ///< Takes root.
  bool native = true;
  bool jit = true;
  bool labels = true;
  bool privacy = true;  ///< Withhold the dynamic strings that are not marked public.
};

/// It is called on the caller's thread, after the target has resumed, so it may do anything.
class StackCollector {
 public:
  virtual ~StackCollector() = default;
  /// Innermost first. An inlined function is a frame of its own.
  virtual void frame(const StackFrame& frame) = 0;
  /// Some frames are missing at this place.
  virtual void gap(std::string_view /*why*/) {}
};

/// Pauses the thread while its registers and stack are copied: with ptrace in another process, and with a real-time
/// signal in the caller's own. Either can make a system call of that thread fail with EINTR.
Result<void> collect_stack(Session& session, int pid, int tid, const StackFeatures& features,
                           StackCollector& collector);

struct Thread {
  int tid = 0;
  std::string name;
};

Result<std::vector<Thread>> list_threads(int pid);

}  // namespace probeline
