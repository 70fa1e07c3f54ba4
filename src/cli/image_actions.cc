// The actions that show what a target's files hold.
#include "cli/input.h"
#include "cli/printers.h"

namespace probeline::cli {

Result<void> run_lines(const Context& context) {
  const Command& command = context.command;
  if (command.requests.size() > 1)
    context.console.say("Warning: more than one --line options are detected. Only the first one is valid.");
  const auto listings =
      TRY(list_lines(context.session, target_for(command), command.requests.front().spec, command.probe));
  context.console.start_pager();
  print(context, listings);
  return {};
}

Result<void> run_variables(const Context& context) {
  const Command& command = context.command;
  const VariableOptions wanted{command.externs, either_filter(command.filters, VariableOptions().filter)};
  for (const std::string& spec : values_of(command.requests)) {
    const auto sites = TRY(list_variables(context.session, target_for(command), spec, wanted, command.probe));
    context.console.start_pager();
    print(context, spec, sites);
  }
  return {};
}

Result<void> run_functions(const Context& context) {
  std::vector<std::string> filters = values_of(context.command.requests);
  filters.insert(filters.end(), context.command.filters.begin(), context.command.filters.end());
  const auto names =
      TRY(list_functions(context.session, context.command.target, either_filter(filters, usual_functions)));
  context.console.start_pager();
  for (const std::string& name : names) print_word(context, "function", name);
  return {};
}

Result<void> run_annotate(const Context& context) {
  const Command& command = context.command;
  const std::vector<Sample> samples =
      command.samples.empty() ? std::vector<Sample>() : TRY(parse_samples(TRY(read_input(command.samples))));
  for (const std::string& function : values_of(command.requests)) {
    const auto annotations = TRY(annotate(context.session, target_for(command), function, samples));
    context.console.start_pager();
    for (const Annotation& annotation : annotations) print(context, annotation);
  }
  return {};
}

Result<void> run_build_id(const Context& context) {
  const Target& target = context.command.target;
  if (target.kind != Target::Kind::process || !target.name.empty()) {
    print_word(context, "build_id", TRY(build_id(context.session, target)));
  } else {
    for (const MappedImage& image : TRY(mapped_images(target.pid))) print(context, image);
  }
  return {};
}

Result<void> run_find_debug(const Context& context) {
  print_word(context, "path", TRY(find_debug_file(context.session, context.command.target)));
  return {};
}

Result<void> run_index(const Context& context) {
  TRY(build_index(context.session, context.command.target));
  if (context.is_json()) context.console.write(JsonObject().flag("indexed", true).line());
  return {};
}

}  // namespace probeline::cli
