#include "cli/stacks.h"
#include "cli/why.h"
#include "probeline/recording.h"

namespace probeline::cli {
namespace {

/// The host's command line says what was asked. It is only read, never carried out.
Result<Command> recorded_command(const std::vector<std::string>& words, const Command& own) {
  Command command = parse_command("probe", words).value_or(Command());
  if (own.format == Format::folded && command.format != Format::folded &&
      (command.action != Action::trace || !command.stack || !command.count_by.empty() || !command.hist.empty()))
    return fail(EINVAL, "--format=folded takes a recording of --trace with --stack or --format=folded.");
  command.stack |= command.format == Format::folded;
  command.format = own.format;
  command.long_list |= own.long_list;
  command.verbosity = own.verbosity;
  return command;
}

std::string_view noun_for(Action action) {
  return action == Action::time                             ? "timed call"
         : action == Action::cover                          ? "call"
         : action == Action::why || action == Action::steps ? "matching call"
                                                            : "hit";
}

}  // namespace

Result<void> run_report(const Context& context) {
  Command command;
  int status_of_host = 0;
  const Context recorded{command, context.session, context.console, status_of_host};
  WhyPrinter why(recorded);
  std::map<std::string, std::uint64_t> folded;
  const Reporter reporter{
      .on_description =
          [&](const std::vector<std::string>& words) {
            return recorded_command(words, context.command).map([&](Command parsed) { command = std::move(parsed); });
          },
      .on_hit =
          [&](const Hit& hit) {
            command.format == Format::folded ? void(++folded[folded_stack(hit.task.comm, hit.stack)])
                                             : print_hit(recorded, hit);
          },
      .on_counts = [&](const HitCounts& counts) { print_counts(recorded, counts); },
      .on_failures = [&](const std::vector<FailedCalls>& failures) { why.print(failures); },
      .on_call = [&](const Call& call) { why.print(call); },
      .on_stepped_call = [&](const SteppedCall& call) { print_stepped_call(recorded, call); },
      .on_timings = [&](const Timings& timings) { print_timings(recorded, timings); },
      .on_coverage = [&](const Coverage& coverage) { print_coverage(recorded, coverage); }};
  const TraceSummary summary = TRY(report(context.session, context.command.requests.front().spec, reporter));
  for (const auto& [line, count] : folded) context.console.print(fmt::format("{} {}", line, count));
  if (command.action == Action::why) why.finish(summary);
  return report_end(recorded, summary, noun_for(command.action));
}

}  // namespace probeline::cli
