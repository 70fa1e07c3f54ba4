#include "calls/outcome_answers.h"

#include "resolve/selection.h"
#include "resolve/sites.h"

namespace probeline {
namespace {

using Start = CallOutcome::Start;
using End = CallOutcome::End;

std::vector<std::string> remarks_on(const CallOutcome& outcome, bool is_timed) {
  std::vector<std::string> remarks;
  if (outcome.is_compat) remarks.emplace_back("It came through the 32-bit interface.");
  if (outcome.start == Start::before_trace && is_timed)
    remarks.emplace_back("It began before the trace, so it took longer than this.");
  if (outcome.restarts != 0)
    remarks.push_back(
        fmt::format("Signals interrupted it, and the kernel restarted it {}.{}", counted(outcome.restarts, "time"),
                    is_timed && outcome.end != End::pending ? " The lines are those of its longest part." : ""));
  if (outcome.end == End::returned && outcome.result == -EINTR) remarks.emplace_back("A signal interrupted it.");
  if (outcome.end == End::killed) remarks.emplace_back("It never returned: a signal ended its task.");
  if (outcome.end == End::abandoned)
    remarks.emplace_back("A signal interrupted it, and the handler was not seen to return to it.");
  return remarks;
}

/// The function that has a copy of the entry inlined in it, if one does. Link-time optimization does that.
std::string host_of_copy(const FollowedFunction& entry) {
  const Spec spec{.place = {.function = entry.entry.position.symbol_name}};
  for (const ResolvedSite& site : resolve_sites(entry.image(), spec, {}).value_or(Sites())) {
    if (site.scope != site.position.real) return site.position.symbol_name;
  }
  return "";
}

std::string why_probes_may_miss(const FollowedFunction& entry, const Diversions& diversions) {
  const std::string& symbol = entry.entry.position.symbol_name;
  if (std::string obstacle = diversions.obstacle_to_following(symbol); !obstacle.empty()) return obstacle;
  if (const std::string host = host_of_copy(entry); !host.empty())
    return fmt::format("The probes in {} did not see it. The compiler has inlined that function in {}.", symbol, host);
  return fmt::format("Its path was not kept: there was no room for it, or it did not pass the probes in {}.", symbol);
}

}  // namespace

Call call_of(const CallOutcome& outcome, std::string function, bool is_timed) {
  const bool is_pending = outcome.end == End::pending;
  Call call{.function = std::move(function),
            .task = outcome.task,
            .arguments = outcome.arguments,
            .system_call = outcome.system_call,
            .message = outcome.message,
            .pending = is_pending,
            .knows_off_cpu = false,
            .remarks = remarks_on(outcome, is_timed)};
  if (outcome.end == End::returned) call.returned = show_system_call_result(outcome.result);
  if (is_timed || is_pending) call.duration_ns = outcome.duration_ns();
  return call;
}

void take_ending(Call& answer, const Call& ending) {
  answer.knows_off_cpu = ending.knows_off_cpu;
  answer.task = ending.task;
  answer.system_call = ending.system_call;
  answer.returned = ending.returned;
  answer.duration_ns = ending.duration_ns;
  answer.remarks = ending.remarks;
}

std::string MissingLogs::explain(const CallOutcome& outcome, const FollowedFunction* entry,
                                 const Diversions& diversions) {
  if (outcome.start == Start::denied) return "A seccomp filter denied it, before the kernel's code for it ran.";
  if (outcome.start == Start::before_trace_or_denied)
    return "It began before the trace, or a seccomp filter denied it.";
  if (outcome.start == Start::before_trace) return "It began before the trace, so its path was not seen.";
  if (!outcome.can_be_followed())
    return "Only the requests that pass through netlink_rcv_skb are followed. This one did not, as is so for an "
           "nftables batch and a dump.";
  if (entry == nullptr || !entry->has_probes() || entry->attached_ns > outcome.part_start_ns)
    return "Its function had no probes yet.";
  const auto [reason, is_new] = by_function_.try_emplace(entry);
  if (is_new) reason->second = why_probes_may_miss(*entry, diversions);
  return reason->second;
}

std::vector<Value> arguments_of(const WaitingThread& thread, const FollowedFunction& entry) {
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
