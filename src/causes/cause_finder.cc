#include "causes/cause_finder.h"

#include "base/errno_names.h"
#include "causes/arguments.h"
#include "causes/held_objects.h"
#include "causes/policies.h"

namespace probeline {

std::vector<std::string_view> tags_for(int error) {
  std::vector<std::string_view> tags = tags_held_for(error);
  std::ranges::copy(tags_of_policies(error), std::back_inserter(tags));
  return tags;
}

CauseFinder::CauseFinder(KernelState& kernel, const std::vector<Reading>& parameters)
    : at_system_call(plan_task_state(kernel.types, true)),
      at_return(plan_task_state(kernel.types, false)),
      kernel_(kernel) {
  if (parameters.empty()) capture_descriptor(at_system_call, kernel.types, 0);
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (is_descriptor(parameters[index].name)) capture_descriptor(at_system_call, kernel.types, index);
  }
}

// A search takes long on a large machine. One that began after a failure is closer to it than a new one would be.
Cause CauseFinder::find_held(const Failed& failed) {
  if (failed.grounds.objects.empty() || tags_held_for(failed.error()).empty()) return {};
  std::vector<std::uint64_t> question{failed.call.returned.number, failed.grounds.is_complete ? 1U : 0U};
  for (const SeenObject& object : failed.grounds.objects) question.push_back(object.address);
  if (question != last_search_.question || last_search_.start_ns < failed.end_ns)
    last_search_ = {monotonic_ns(), std::move(question), find_holders(failed)};
  return last_search_.cause;
}

// Many limits give way to a capability. The error says which of the two people would look for.
Cause CauseFinder::find_refusal(const Failed& failed) {
  if (Cause cause = find_security_module(failed); !cause.reason.empty()) return cause;
  if (Cause cause = find_file_mode(failed); !cause.reason.empty()) return cause;
  Cause first = limits_.find(failed), second = find_missing_capability(failed);
  if (!first.denial || (second.denial && (failed.error() == EPERM || failed.error() == EACCES)))
    std::swap(first, second);
  if (!second.denial) return first;
  first.reason += fmt::format(" {} would allow it too.", second.denial->kind == Denial::Kind::limit
                                                             ? "Another value of " + second.denial->name
                                                             : second.denial->name);
  first.denial->details.push_back(text_detail("alternative", second.denial->name));
  return first;
}

void CauseFinder::explain(Call& call, const Grounds& grounds, Capture::Values task, std::uint64_t end_ns) {
  kernel_.forget();
  if (task.has("file")) describe_arguments(call, kernel_, task);
  if (!is_error_number(static_cast<std::int64_t>(call.returned.number)) || call.duration_ns) return;
  const Failed failed{kernel_, call, grounds, std::move(task), end_ns};
  Cause cause = stored_errors_.find(failed);
  if (cause.reason.empty()) cause = find_held(failed);
  if (cause.reason.empty()) cause = find_refusal(failed);
  give_cause(call, std::move(cause));
}

void CauseFinder::explain_denied(Call& call, Capture::Values task) {
  describe_arguments(call, kernel_, task);
  give_cause(call, seccomp_verdict({kernel_, call, {}, std::move(task)}));
}

}  // namespace probeline
