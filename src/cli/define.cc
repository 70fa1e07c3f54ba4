#include "base/text.h"
#include "cli/actions.h"
#include "cli/json.h"

namespace probeline::cli {
namespace {

Result<void> print_bootconfig(const Context& context, const std::vector<Probe>& probes) {
  std::vector<std::pair<std::string, std::vector<std::string>>> events;
  for (const Probe& probe : probes) {
    if (probe.definition.empty()) continue;
    if (contains(probe.location, "/")) return fail(EINVAL, "Error: --bootconfig doesn't support uprobes.");
    std::string body = probe.location + (probe.is_return ? "%return" : "");
    for (const std::string& argument : probe.arguments) body += " " + argument;
    if (contains(body, "'")) return fail(EINVAL, "bootconfig cannot quote the ' in {}.", probe.spec);
    if (events.empty() || events.back().first != probe.event)
      events.emplace_back(probe.event, std::vector<std::string>());
    events.back().second.push_back(fmt::format("'{}'", body));
  }
  for (const auto& [event, bodies] : events)
    context.console.print(fmt::format("ftrace.event.kprobes.{}.probe = {}", event, join(bodies, ", ")));
  return {};
}

}  // namespace

Result<void> run_define(const Context& context) {
  const Definitions definitions = define_probes(context.session, context.command.requests, context.command.probe);
  if (context.command.bootconfig && definitions.errors.empty()) return print_bootconfig(context, definitions.probes);
  for (const Probe& probe : definitions.probes) {
    const bool is_defined = probe.skipped.empty() && definitions.errors.empty();
    if (context.is_json() && (is_defined || !probe.skipped.empty())) context.console.write(to_json_line(probe));
    if (!context.is_json() && is_defined) context.console.print(probe.definition);
  }
  return fail_with_all(definitions.errors);
}

}  // namespace probeline::cli
