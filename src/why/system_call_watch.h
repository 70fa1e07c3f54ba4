// Accounts for each system call and netlink request of a "why": it is handed on, is not wanted, or is in a gap.
#pragma once

#include <deque>

#include "follow/ledger.h"
#include "follow/netlink_watch.h"
#include "follow/outcome_matcher.h"
#include "waits/waiting_threads.h"

namespace probeline {

/// The failures of one kind, with what it takes to follow the last of them.
struct ListedFailure {
  FailedCalls calls;
  bool is_compat = false;
  bool can_be_followed = true;  ///< No probe on a function would see one that seccomp denied, say.
};

class SystemCallWatch {
 public:
  struct Listener {
    std::function<void(const SettledCall&)> on_call;
    /// `thread` is null if the thread was running.
    std::function<void(const CallOutcome&, const WaitingThread* thread)> on_pending;
    std::function<bool(const CallOutcome&)> precedes_its_log;
  };
  /// The plan's `system_call` may also be `netlink`. All of them have to outlive it.
  SystemCallWatch(Workspace& workspace, Tracer& tracer, Ledger::Plan plan, Listener listener);
  Result<void> attach(bool with_netlink);

  static bool owns(const Record& record) { return record.site == Ledger::site || record.site == NetlinkWatch::site; }
  void take(const Record& record);
  /// Takes a record that there is no time to answer. It returns true if a wanted call is lost with it.
  bool skip(const Record& record);
  /// The log of a system call's function.
  void take(CallLog log);
  /// Each record up to that time has been taken, so a call that ended before it waits for its log no longer.
  void catch_up(std::uint64_t time_ns);
  /// Null if only netlink is watched.
  const Ledger* ledger() const { return ledger_.get(); }
  bool watches_netlink() const { return watches_netlink_; }

  /// From now on, a reply waits for the log of netlink_rcv_skb, which comes after it.
  void expect_netlink_logs() { expects_netlink_logs_ = true; }
  /// Such a log has explained this reply.
  void forget_reply(const Call& answer);

  /// Adds a failure that something else has seen.
  void list(const CallOutcome& outcome);

  /// While the probes are still switched on, so that the ledger can tell afterwards whether a thread has moved on.
  void look_at_threads();
  /// Those that it has found waiting.
  std::vector<int> waiting_threads() const;
  /// Call this once all records of a run were taken.
  void close_run();
  Result<void> start_next_run();

  /// If no system call was named, this has all that failed, in the order of their last times.
  const std::vector<ListedFailure>& failures() const { return failures_; }
  Result<CallAccount> account() const;

 private:
  using PartId = std::pair<int, std::uint64_t>;  ///< A thread, and the start of a part of its call.

  bool lists_failures() const { return plan_.system_call.empty() && !plan_.wanted.slower_than_ns; }
  bool is_wanted(const CallOutcome& outcome) const;
  void settle(const SettledCall& call);
  void take_reply(CallOutcome reply);
  void stop_waiting(int thread);
  bool is_in_named_call(const WaitingThread& thread) const;
  void find_earlier_calls();
  void find_clocked_calls();

  Workspace& workspace_;
  Tracer& tracer_;
  Ledger::Plan plan_;
  Listener listener_;
  std::unique_ptr<Ledger> ledger_;
  NetlinkWatch netlink_;
  OutcomeMatcher matcher_;
  std::map<int, CallOutcome> awaiting_logs_;  ///< The key is the thread.
  bool watches_netlink_ = false;
  bool expects_netlink_logs_ = false;
  std::deque<CallOutcome> unexplained_replies_;
  std::vector<ListedFailure> failures_;

  std::map<PartId, WaitingThread> waiting_;
  std::vector<CallOutcome> unlisted_calls_;  ///< They are pending, and the ledger has no entry for them.
  bool has_earlier_calls_ = true;            ///< Every thread could be asked for its call.
  std::uint64_t pending_ = 0;
  std::uint64_t untimed_ = 0;
};

}  // namespace probeline
