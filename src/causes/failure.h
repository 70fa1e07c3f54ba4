// What is known of one failure when its cause is looked for: what the path through the code showed, and the state of
// the task as the call ended.
#pragma once

#include "objects/capture.h"
#include "objects/names.h"
#include "probeline/calls.h"

namespace probeline {

/// A structure that a variable pointed to.
struct SeenObject {
  std::string variable;
  std::string tag;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  bool is_tested = false;    ///< A deciding branch read it, or tested a call that was given it.
  bool is_outdated = false;  ///< Its variable may have gone on to another, whose address is not known.
};

/// A check of a capability that failed.
struct FailedCheck {
  std::uint64_t capability = 0;
  std::uint64_t user_namespace = 0;  ///< It is 0 if the check did not show it.
  bool is_of_first_namespace = false;
  std::uint64_t inode = 0;  ///< The check was about this, if anything.
};

/// Memory that a condition tested.
struct TestedMemory {
  std::optional<std::uint64_t> address;
  std::optional<ImageAddress> variable;  ///< The instruction has this in place of a pointer.
  std::uint64_t offset = 0;              ///< It lies this far from a pointer.
  std::vector<std::uint64_t>
      hops;  ///< These offsets lead to that pointer from the current task, if it came from there.
  std::uint64_t size = 0;
  std::optional<std::int64_t> value;
  std::optional<std::int64_t> compared_with;
};

/// What the conditions that an error rests on were about, in the order that the call came to it.
struct Grounds {
  std::vector<SeenObject> objects;
  std::vector<FailedCheck> checks;
  std::vector<TestedMemory> memory;
  /// The deciding condition tests no call that has yet to be looked into. So the last object is what it was about.
  bool is_complete = false;
};

/// The root directory in the state of a task.
KernelPath root_in(KernelState& kernel, const Capture::Values& task);

struct Failed {
  KernelState& kernel;
  const Call& call;
  const Grounds& grounds;
  Capture::Values task;  ///< `plan_task_state` has the names.
  std::uint64_t end_ns = 0;

  int error() const { return -static_cast<int>(call.returned.number); }
  /// The latest comes first.
  std::vector<SeenObject> seen(std::string_view tag) const;
  KernelObject object(const SeenObject& one) const { return kernel.object(one.tag, one.address); }
  KernelPath root() const { return root_in(kernel, task); }
};

/// It is empty if none is proved.
struct Cause {
  std::string reason;
  std::vector<Party> parties;
  std::optional<Denial> denial;
};

void give_cause(Call& call, Cause cause);

/// At a system call's end it also has the seccomp filters, and the file that the first argument is a descriptor of.
Capture plan_task_state(KernelTypes& types, bool is_at_system_call);
/// These are for a tracepoint whose first argument is the task's saved registers, as at a system call.
Expression argument_of_system_call(std::size_t argument, std::uint64_t size);
/// The `struct file` that an argument is a descriptor of.
Expression file_of_argument(KernelTypes& types, std::size_t argument, const Expression& of_task = current_task());

/// `nginx/97`
std::string label_of(const Party& party);
Value number_detail(std::string name, std::int64_t number);
Value text_detail(std::string name, const std::string& text);
/// Unlike a text, it is ours, and is shown without quotes.
Value word_detail(std::string name, const std::string& word);

}  // namespace probeline
