// What the oopses, warnings and sanitizer reports in a kernel's log show, in the source's terms.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probeline/symbolize.h"
#include "probeline/trace.h"

namespace probeline {

struct ExplainedFrame {
  Frame frame;
  std::string source;            ///< Empty if it is not available.
  std::vector<Value> variables;  ///< Those that the report's registers hold or imply.
  bool is_interrupted = false;   ///< It did not call the frame before it, which is an interrupt's or an exception's.
};

/// The task that the kernel names as the likely owner of the lock that a hung task waits for.
struct LockOwner {
  std::string comm;
  std::optional<std::uint64_t> pid;  ///< Missing if the report does not show the task.
  std::uint64_t tid = 0;
  bool is_last_holder = false;         ///< A semaphore has no owner, so this task has only taken it last.
  std::vector<ExplainedFrame> frames;  ///< Empty if it was running, or has a report of its own.
  std::optional<ExplainedFrame> waits_at;
};

/// A stack that a report shows besides its own.
struct RelatedStack {
  enum class Role {
    holds,       ///< The task holds the lock `object`, which it took here.
    ordered,     ///< The lock `object` was once taken here, while the one before it in the cycle was held.
    preemption,  ///< Preemption was turned off here.
    stuck_cpu,   ///< The CPU with the number `object` is stuck too.
  };
  Role role = Role::holds;
  std::string object;
  std::vector<ExplainedFrame> frames;
  std::optional<ExplainedFrame> blames;
};

/// The structure that a crash dump has the bad value in.
struct BrokenObject {
  std::string expression;  ///< This points to it.
  std::uint64_t address = 0;
  std::vector<Value> members;
};

/// What the bad value is called in one frame. A caller may have the start of what a callee was given a member of.
struct CulpritName {
  std::string expression;
  Frame frame;
  std::string value_text;
};

struct Culprit {
  std::string value_text;                ///< Of the last name. Empty if the report does not have it.
  std::string meaning;                   ///< Completes "It is": `NULL`, `a user address`, `freed memory` and so on.
  std::vector<CulpritName> names;        ///< Innermost first, as far up as the value can be followed.
  std::string origin;                    ///< Where the last name, if it is a variable, has the value from.
  std::string passed_to;                 ///< The blamed line has the last name, and calls this helper with it.
  bool is_part_passed = false;           ///< It passes the address of a member of what that points to.
  std::optional<std::uint64_t> lies_at;  ///< A crash dump has the value at this address.
};

struct Explanation {
  enum class Kind {
    oops,
    null_dereference,
    page_fault,
    general_protection,
    divide_error,
    warning,
    bug,
    kasan,
    kfence,
    hung_task,
    lockup,
    unknown,  ///< A stack dump that has no known heading. It gets its frames and no diagnosis.
    list_corruption,
    refcount,
    usercopy,
    skb_bounds,
    fortify,
    ubsan,
    cfi,
    debug_objects,
    slab_corruption,
    double_free,
    bad_page,
    allocation_failure,
    oom_kill,
    sleep_in_atomic,
    scheduling_while_atomic,
    lockdep,
    spinlock,
    stack_overflow,
    stack_protector,
    abort,
    serror,
    panic,
    segfault,
  };
  enum class Operation { none, read, write, call, divide, wait, pass, lock, check };

  Kind kind = Kind::oops;
  std::string title;
  std::vector<ExplainedFrame> frames;
  Operation operation = Operation::none;
  std::string access;                  ///< The C expression that the operation is on; empty if it is not known.
  std::optional<std::int64_t> offset;  ///< Of that, from where its pointer points.
  std::optional<Culprit> culprit;      ///< Missing unless it is certain.
  std::vector<std::string> candidates;
  std::string condition;      ///< Of a warning or BUG. It takes the source.
  std::vector<Value> values;  ///< Those of the condition's that are known.
  std::optional<ExplainedFrame> waits_at, allocated_at, freed_at;
  std::vector<std::string>
      code;  ///< Without an image: the report's own instructions, with `=>` at the one that failed.
  std::vector<std::string> caveats;
  bool follows_other = false;     ///< An earlier report of the same boot may have caused it.
  std::optional<Error> mismatch;  ///< As in `DecodedTrace`.
  std::optional<LockOwner> owner;
  std::optional<ExplainedFrame> blames;  ///< The first frame outside the kernel's checking helpers, if that is certain.
  std::string helper;                    ///< The blamed line calls this, unless it is the first frame's.
  std::string message;                   ///< The kernel's own words for what was wrong, a line for each sentence.
  std::vector<Value> message_values;
  std::string remark;  ///< What the blamed line has to do with it, where that is not plain.
  std::vector<RelatedStack> related;
  std::uint64_t number = 0;     ///< It counts the reports of a log from 1.
  std::uint64_t repeat_of = 0;  ///< The number of an earlier one with the same kind and stack, or 0.
  bool is_same_call = false;    ///< The report before it is about the same call of the blamed line, by the same task.
  std::optional<BrokenObject> object;
};

/// Reads a log part by part, in memory that does not grow with it. Each part is whole lines. The session has to outlive
/// it. The target is the kernel, or a module's file to use for frames of that module.
class LogReader {
 public:
  LogReader(Session& session, Target target);
  LogReader(LogReader&&) noexcept;
  ~LogReader();

  Result<DecodedTrace> decode(std::string_view part);
  /// The reports that have ended. With `is_last`, any other has too.
  Result<std::vector<Explanation>> explain(std::string_view part, bool is_last = true);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace probeline
