// The actions that define, install, list and delete probes.
#include "cli/input.h"
#include "cli/printers.h"

namespace probeline::cli {

Result<void> fail_with_all(const std::vector<Error>& errors) {
  return errors.empty() ? Result<void>() : fail(combine(errors));
}

Result<void> run_add(const Context& context) {
  print_added(context, TRY(add_probes(context.session, context.command.requests, context.command.probe)));
  return {};
}

Result<void> run_apply(const Context& context) {
  std::vector<Probe> probes;
  for (const std::string& path : values_of(context.command.requests)) {
    std::ranges::move(TRY(parse_probes(TRY(read_input(path)), path)), std::back_inserter(probes));
  }
  print_added(context, TRY(apply_probes(context.session, std::move(probes), context.command.probe)));
  return {};
}

Result<void> run_define(const Context& context) {
  const Definitions definitions = define_probes(context.session, context.command.requests, context.command.probe);
  if (context.command.bootconfig && definitions.errors.empty()) return print_bootconfig(context, definitions.probes);
  for (const Probe& probe : definitions.probes) {
    if (definitions.errors.empty() || !probe.skipped.empty()) print(context, probe);
  }
  return fail_with_all(definitions.errors);
}

Result<void> run_delete(const Context& context) {
  const Command& command = context.command;
  const Deletion deletion =
      TRY(delete_probes(context.session, either_filter(values_of(command.requests), ""), command.probe));
  print(context, deletion);
  return fail_with_all(deletion.errors);
}

Result<void> run_list(const Context& context) {
  const Command& command = context.command;
  const std::string filter = either_filter(values_of(command.requests), "*");
  if (command.probe.cache) {
    for (const CachedSpecs& cached : TRY(list_cached(filter))) print(context, cached);
    return {};
  }
  const std::vector<InstalledProbe> probes =
      TRY(list_probes(context.session, filter, {.with_state = command.long_list, .module = command.target.name}));
  if (!probes.empty()) context.console.start_pager();
  for (const InstalledProbe& probe : probes) print(context, probe);
  return {};
}

}  // namespace probeline::cli
