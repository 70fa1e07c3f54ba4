// Hardware breakpoints, which the kernel allows in the notrace functions that it keeps kprobes out of. A processor has
// only a few, and debuggers need them too, so they are confined to the traced tasks where that works.
#pragma once

#include "follow/call_log.h"
#include "session/workspace.h"

namespace probeline {

class BreakpointWatch {
 public:
  /// Gives the program for one instruction, ready to be attached.
  using Writer = std::function<Result<bpf::SiteProgram>(FollowedFunction&, std::uint32_t instruction)>;
  BreakpointWatch(Workspace& workspace, Writer write) : workspace_(workspace), write_(std::move(write)) {}

  /// Notes what the answer for a call has lacked, unless that was tried before.
  void ask(Breakpoints wanted, const CallLog& log);
  bool has_request() const { return request_.has_value(); }
  /// Sets the breakpoints that were asked for last, in place of any others, while the traced tasks run.
  void renew(const TraceScope& scope);
  /// This has to come before a command is forked, which would keep them alive until its exec.
  void release();
  /// Sets those that were asked for, or else the earlier ones, in a command that has not begun and in its descendants.
  void renew_in_command(int pid);

  /// Tells a log which breakpoints were in force during all of its call.
  void label(CallLog& log) const;

 private:
  struct Request {
    Breakpoints breakpoints;
    int thread;
    bool is_repeated;  ///< They were set before, and did not reach the call.
  };
  void replace(const bpf::Confinement& confinement);
  Result<void> attach(const bpf::Confinement& confinement);

  Workspace& workspace_;
  Writer write_;
  std::optional<Request> request_;
  std::set<Breakpoints> tried_;
  std::optional<Breakpoints> current_;
  std::set<int> threads_;  ///< These threads have the current breakpoints.
  bool is_on_every_cpu_ = false;
  bool has_failed_ = false;
  std::uint64_t since_ns_ = UINT64_MAX;
  std::vector<bpf::Attachment> attachments_;
};

}  // namespace probeline
