// Errors in the completions of io_uring, which no system call returns.
#pragma once

#include "causes/failure.h"
#include "follow/call_outcome.h"
#include "why/event_answers.h"

namespace probeline {

inline constexpr std::string_view completion = "io_uring";

class CompletionAnswers : public EventAnswers {
 public:
  using Listener = std::function<void(const CallOutcome&, Finding)>;
  /// Both have to outlive it.
  CompletionAnswers(KernelState& kernel, Follower& follower, unsigned depth, Listener on_failure)
      : kernel_(kernel),
        follower_(follower),
        depth_(depth),
        on_failure_(std::move(on_failure)),
        request_(kernel.types) {}

  /// A kernel without io_uring, or one that does not pass the request to its tracepoint, is no error.
  Result<void> attach(Tracer& tracer) override;
  bool owns(const Record& record) const override { return record.site == site; }
  void take(const Record& record) override;
  void take(CallLog log) override;

 private:
  static constexpr std::uint32_t site = 7;
  /// It gives the name of one that has no probes yet.
  std::string want_functions_of(std::uint64_t operation);
  void watch_stores_of_result(FollowedFunction& function) const;

  KernelState& kernel_;
  Follower& follower_;
  unsigned depth_;
  Listener on_failure_;
  Capture request_;
  std::optional<bpf::Attachment> attachment_;
  std::set<const FollowedFunction*> offered_;
  std::map<std::uint64_t, CallLog> logs_;  ///< The last for each request.
};

}  // namespace probeline
