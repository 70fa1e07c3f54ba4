#include "cli/why.h"

namespace probeline::cli {

Result<void> run_why(const Context& context) {
  const Command& command = context.command;
  WhyPrinter printer(context);
  WhyOptions why{call_options_of(command), command.rerun};
  if (command.stack) why.stack = {.privacy = command.privacy};
  why.on_failures = [&](const std::vector<FailedCalls>& failures) { printer.print(failures); };
  const Request subject{target_for(command), command.requests.empty() ? "" : command.requests.front().spec};
  const auto on_call = [&](const Call& call) { printer.print(call); };
  const TraceSummary summary =
      TRY(explain_calls(context.session, subject, scope_of(context), on_call, why, command.probe));
  printer.finish(summary);
  return report_end(context, summary, "matching call");
}

}  // namespace probeline::cli
