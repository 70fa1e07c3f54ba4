#include "base/text.h"
#include "cli/live.h"
#include "cli/stacks.h"

namespace probeline::cli {
void print_hit(const Context& context, const Hit& hit) {
  if (context.is_json()) {
    JsonObject object;
    add_task(object.text("event", hit.event), hit.task).values("args", hit.arguments);
    object.text("point", to_string(hit.point)).address("address", hit.address.value);
    if (context.command.stack)
      object.raw("stack", stack_json(hit.stack)).text_or_null("stack_error", hit.stack_problem);
    return context.console.write(object.line());
  }
  std::string line = fmt::format("{:>22} [{:03}] {}.{:06}: {}", task_text(hit.task), hit.task.cpu,
                                 hit.task.time_ns / 1'000'000'000, hit.task.time_ns % 1'000'000'000 / 1000, hit.event);
  for (const Value& value : hit.arguments) line.append(" ").append(value.name).append("=").append(value.shown());
  if (hit.shares_event) line.append(" (").append(to_string(hit.point)).append(")");
  context.console.print(line);
  print_stack(context.console, hit.stack, hit.stack_problem);
}

Result<void> run_trace(const Context& context) {
  const Command& command = context.command;
  TraceOptions options{condition_of(command)};
  const bool is_folded = command.format == Format::folded;
  if (command.stack || is_folded) options.stack = {.privacy = command.privacy};
  if (is_folded || !command.count_by.empty() || !command.hist.empty()) return run_count(context, options);

  const auto on_hit = [&](const Hit& hit) { print_hit(context, hit); };
  return report_end(
      context, TRY(trace(context.session, command.requests, scope_of(context), on_hit, options, command.probe)), "hit");
}

}  // namespace probeline::cli
