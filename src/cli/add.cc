#include "cli/actions.h"
#include "cli/input.h"
#include "cli/json.h"

namespace probeline::cli {
namespace {

void report_added(const Context& context, const std::vector<Probe>& probes) {
  if (context.is_json()) {
    for (const Probe& probe : probes) context.console.write(to_json_line(probe));
    return;
  }
  std::string text = probes.size() > 1 ? "Added new events:\n" : "Added new event:\n";
  for (const Probe& probe : probes) {
    text +=
        printable(event_row(probe.group, probe.event, probe.requested_point, probe.image, probe.requested_arguments)) +
        "\n";
  }
  context.console.say(
      fmt::format("{}\nYou can now use it in all perf tools, such as:\n\n\tperf record -e {}:{} -aR sleep 1\n", text,
                  probes.back().group, probes.back().event));
  if (context.command.probe.dry_run) context.console.notice({.cause = "This was a dry run: nothing was written."});
}

}  // namespace

Result<void> run_add(const Context& context) {
  report_added(context, TRY(add_probes(context.session, context.command.requests, context.command.probe)));
  return {};
}

Result<void> run_apply(const Context& context) {
  std::vector<Probe> probes;
  for (const std::string& path : values_of(context.command.requests)) {
    std::ranges::move(TRY(parse_probes(TRY(read_input(path)), path)), std::back_inserter(probes));
  }
  report_added(context, TRY(apply_probes(context.session, std::move(probes), context.command.probe)));
  return {};
}

}  // namespace probeline::cli
