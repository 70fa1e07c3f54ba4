#include "cli/actions.h"
#include "cli/json.h"

namespace probeline::cli {

Result<void> run_delete(const Context& context) {
  const Command& command = context.command;
  const Deletion deletion =
      TRY(delete_probes(context.session, either_filter(values_of(command.requests), ""), command.probe));
  const bool only_pretends = command.probe.dry_run && command.format != Format::perf;
  for (const std::string& name : deletion.removed) {
    if (context.is_json()) {
      JsonObject object;
      const std::size_t colon = name.find(':');
      if (command.probe.cache) object.text("spec", name);
      if (!command.probe.cache) object.text("group", name.substr(0, colon)).text("event", name.substr(colon + 1));
      context.console.write(object.flag("removed", !only_pretends).line());
    } else {
      context.console.say(compose("{} {}event: {}", only_pretends ? "Would remove" : "Removed",
                                  command.probe.cache ? "cached " : "", name));
    }
  }
  return fail_with_all(deletion.errors);
}

}  // namespace probeline::cli
