// Runs a "why": it adds probes as the calls show where they are needed, and runs the command again if it may.
#pragma once

#include <deque>

#include "causes/cause_finder.h"
#include "causes/fatal_signals.h"
#include "trace/command_input.h"
#include "trace/hit_stacks.h"
#include "waits/unreturned_calls.h"
#include "waits/wait_chains.h"
#include "why/answer_queue.h"
#include "why/event_answers.h"
#include "why/log_recorder.h"
#include "why/outcome_answers.h"
#include "why/pending_causes.h"
#include "why/subjects.h"
#include "why/system_call_watch.h"

namespace probeline {

class Investigation {
 public:
  /// All of them have to outlive it.
  Investigation(Workspace& workspace, const TraceScope& scope, const WhyOptions& why, const WantedCalls& wanted,
                const ProbeOptions& options, const std::function<void(const Call&)>& on_call);

  Result<TraceSummary> run(const Request& subject);

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::uint32_t stack_site = 1, task_state_site = 5;

  std::size_t budget() const;
  Result<void> open_tracer();
  Result<void> watch_causes(const std::string& system_call);
  Result<void> watch_drops();
  Result<void> watch_system_calls(const std::string& name);
  Result<void> add_subjects(std::vector<Subject> subjects);
  Result<void> attach(const Subject& subject);
  /// True if anything got probes.
  Result<bool> add_callees(const std::vector<FollowedFunction*>& needed, const std::vector<FollowedFunction*>& known,
                           std::size_t spare);
  Result<bool> add_system_call(const std::string& name, bool is_compat, const WantedCalls& wanted);
  Result<bool> pick_failures();
  Result<bool> add_subjects_of_events();
  Result<bool> deepen();
  Result<void> put_dropped_back();

  bool can_watch_error_sites() const;
  bool starts_with_error_sites() const;
  Result<void> watch_error_sites();
  void note_drop(const void* owner);
  void note_wants(const Finding& finding, bool has_journal);
  Result<void> adjust_probes();

  Result<void> run_rounds(const Tracer::Listener& listener);
  /// Says why not, if not.
  bool may_run_again();
  Result<void> restart(const Tracer::Listener& listener);
  void take(const Record& record);
  bool skip(const Record& record);
  void take(CallLog log);
  void take(const SettledCall& settled);
  bool has_enough_answers() const;
  void deliver(Finding finding, const CallLog* log);
  void look_at_threads();
  Result<void> close_run();
  void complete_account(TraceSummary& summary) const;
  bool has_died() const;
  void report_failures();

  Workspace& workspace_;
  const TraceScope& scope_;
  WhyOptions why_;
  const WantedCalls& wanted_;
  const ProbeOptions& options_;
  const std::function<void(const Call&)>& on_call_;
  unsigned depth_;

  Follower follower_;
  std::deque<Subject> subjects_;
  std::vector<FollowedFunction*> callees_;
  std::size_t probes_ = 0;
  std::vector<FollowedFunction*> needed_;  ///< The calls since the last probes were added need these.
  bool has_said_budget_ = false;
  bool misses_dropped_ = false;  ///< A wanted call has gone where probes were dropped.
  bool has_open_question_ = false;
  std::optional<Clock::time_point> last_answer_;
  Clock::time_point next_return_, next_look_at_modules_;
  std::set<std::string> dropped_;  ///< These functions have lost probes for their cost.
  std::optional<ErrorSiteWatch> error_sites_;
  Result<void> failure_;
  Result<CommandInput> input_;                ///< It is watched only for `rerun`.
  std::optional<TraceSummary> finished_run_;  ///< While the next one's uprobes are being added.

  bool lists_failures_ = false;                                ///< There is no subject to begin with.
  std::optional<FailedCalls> last_failure_;                    ///< It is set once that is the one to explain.
  std::optional<SystemCallWatch> system_calls_;                ///< A function or a line as the subject has none.
  std::set<std::pair<std::string, bool>> tried_system_calls_;  ///< The flag marks a 32-bit one.
  std::set<std::string> needed_for_compat_;  ///< The system calls that 32-bit programs were seen to make.
  std::optional<OutcomeAnswers> outcomes_;
  UnreturnedCalls unreturned_{workspace_, follower_, wanted_};
  CallAccount account_;
  std::unique_ptr<Recorder> recorder_;
  std::optional<LogRecorder> logs_;
  std::optional<AnswerQueue> answers_;

  std::unique_ptr<KernelState> kernel_;  ///< These are there only for failures in a kernel that has BTF.
  std::optional<CauseFinder> causes_;
  std::unique_ptr<WaitChains> chains_;
  PendingCauses pending_;
  std::optional<FatalSignals> signals_;
  std::unique_ptr<EventAnswers> events_;  ///< These are dropped packets or, without a subject, completions.
  std::map<int, Capture::Values> state_by_thread_;
  std::vector<Call> deaths_;

  std::optional<HitStacks> stacks_;
  std::optional<StackRecord> stack_layout_;
  std::map<int, Hit> stack_by_thread_;
  std::unique_ptr<Tracer> tracer_;  ///< Last, so that its probes go first.
};

}  // namespace probeline
