#include "why/call_arguments.h"

#include "why/subjects.h"

namespace probeline {

std::vector<Value> arguments_in_registers(Workspace& workspace, Follower& follower, const std::string& system_call,
                                          const WaitingThread& thread) {
  const auto subjects = workspace.open({}).and_then(
      [&](OpenImage* kernel) { return about_system_call(*kernel, follower, system_call, {}, thread.is_compat); });
  if (!subjects) return {};
  const FollowedFunction& entry = *subjects->front().function;
  const SystemCallRules& rules = *entry.image().arch->kernel.system_calls;
  const auto& saved_at = (thread.is_compat ? rules.compat : rules.native).saved_arguments;
  // The entry's one parameter points to the saved registers, which are taken to be at address 0.
  const KnownState state{[](std::uint64_t /*number*/) { return 0; },
                         [&](std::uint64_t address, std::uint64_t /*bytes*/) -> std::optional<std::uint64_t> {
                           const auto* const place = std::ranges::find(saved_at, address);
                           if (place == saved_at.end()) return std::nullopt;
                           return thread.arguments.at(static_cast<std::size_t>(place - saved_at.begin()));
                         }};
  std::vector<Value> arguments;
  for (const Reading& reading : entry.arguments) {
    if (auto value = evaluate_reading(reading, state)) arguments.push_back(std::move(*value));
  }
  return arguments;
}

}  // namespace probeline
