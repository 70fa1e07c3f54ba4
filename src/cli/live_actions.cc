// The actions that watch what is running, and the one that prints their recordings.
#include "base/file.h"
#include "base/text.h"
#include "cli/ending.h"
#include "cli/print_waits.h"
#include "cli/why.h"
#include "probeline/dump.h"
#include "probeline/recording.h"
#include "spec/spec.h"

namespace probeline::cli {
namespace {

/// Gives the command line's scope, which tells the person when the probes are in place.
TraceScope scope_of(const Context& context) {
  TraceScope scope = context.command.scope;
  scope.may_raise_file_limit = true;
  scope.on_ready = [&context](std::size_t probes) {
    if (const auto duration = context.command.scope.duration) expect_end_in(*duration);
    context.console.set_waits_for_readers(false);
    context.console.say(fmt::format("Tracing with {}{}.", counted(probes, "probe"),
                                    context.command.scope.command.empty() ? "; Ctrl-C ends it" : ""));
  };
  scope.on_idle = [&context] { context.console.flush(); };
  scope.is_busy = [&context] { return !context.console.catch_up(); };
  return scope;
}

std::string_view noun_for(Action action) {
  return action == Action::time                             ? "timed call"
         : action == Action::cover                          ? "call"
         : action == Action::why || action == Action::steps ? "matching call"
                                                            : "hit";
}

/// Says what was lost, and passes the command's exit status on.
Result<void> report_end(const Context& context, const TraceSummary& summary) {
  const std::string_view noun = asks_for_drops(context.command) ? "dropped packet" : noun_for(context.command.action);
  context.console.set_waits_for_readers(true);
  // The warnings were silent with --quiet, or have long scrolled away.
  if (context.command.verbosity < 0) {
    for (const std::string& blind_spot : summary.blind_spots) context.console.insist(blind_spot);
  }
  for (const Loss& loss : summary.losses) context.console.insist(fmt::format("{} lost: {}.", loss.count, loss.cause));
  const std::uint64_t pending = summary.calls ? summary.calls->pending : 0;
  const std::string text =
      summary.lacks_end
          ? fmt::format("{} before the recording ends.", counted(summary.hits, noun))
          : fmt::format("{}, {} lost, {}.{}{}", counted(summary.hits, noun), summary.lost,
                        summary.missed ? fmt::format("{} missed by the kernel", *summary.missed)
                                       : "and the kernel gave no count of the probes that it missed",
                        pending == 0 ? "" : fmt::format(" {} pending.", counted(pending, "call")),
                        summary.blind_spots.empty() ? "" : " Others were out of sight, as was said above.");
  const bool is_short = summary.lost != 0 || summary.missed.value_or(0) != 0 || !summary.blind_spots.empty();
  is_short ? context.console.insist(text) : context.console.say(text);
  context.exit_status = summary.exit_status.value_or(0);
  if (summary.recording_error)
    return fail(*summary.recording_error, "The recording is cut short. {}", *summary.recording_error);
  return {};
}

std::string condition_of(const Command& command) {
  if (command.conditions.size() < 2) return join(command.conditions, "");
  return "(" + join(command.conditions, ") && (") + ")";
}

CallOptions call_options_of(const Command& command) {
  return {condition_of(command), command.returns, command.slower_than, command.depth};
}

Result<void> run_count(const Context& context, const TraceOptions& options) {
  const Command& command = context.command;
  const bool is_folded = command.format == Format::folded;
  Grouping grouping{.measure = command.hist};
  if (is_folded) grouping.keys.emplace_back("folded_comm=$comm");  // A spec may have a variable called `comm`.
  for (const std::string& list : command.count_by) {
    for (const std::string_view key : split_arguments(list)) grouping.keys.emplace_back(key);
  }

  const HitCounts counts =
      TRY(count_hits(context.session, command.requests, scope_of(context), grouping, options, command.probe));
  print_counts(context, counts);
  return report_end(context, counts.summary);
}

/// The host's command line says what was asked. It is only read, never carried out.
Result<Command> recorded_command(const std::vector<std::string>& words, const Command& own) {
  Command command = parse_command("probe", words).value_or(Command());
  if (own.format == Format::folded && command.format != Format::folded &&
      (command.action != Action::trace || !command.stack || !command.count_by.empty() || !command.hist.empty()))
    return fail(EINVAL, "--format=folded takes a recording of --trace with --stack or --format=folded.");
  if (own.format == Format::lcov && command.action != Action::cover)
    return fail(EINVAL, "--format=lcov takes a recording of --cover.");
  command.redact = own.redact;
  if (own.format == Format::lcov) command.session.source_dir = own.session.source_dir;
  command.can_list_source = !own.session.vmlinux.empty();
  command.stack |= command.format == Format::folded;
  command.format = own.format;
  command.long_list |= own.long_list;
  command.verbosity = own.verbosity;
  return command;
}

}  // namespace

Result<void> run_trace(const Context& context) {
  const Command& command = context.command;
  TraceOptions options{condition_of(command)};
  const bool is_folded = command.format == Format::folded;
  if (command.stack || is_folded) options.stack = {.privacy = command.privacy};
  if (is_folded || !command.count_by.empty() || !command.hist.empty()) return run_count(context, options);

  const auto on_hit = [&](const Hit& hit) { print(context, hit); };
  return report_end(context,
                    TRY(trace(context.session, command.requests, scope_of(context), on_hit, options, command.probe)));
}

Result<void> run_time(const Context& context) {
  const Command& command = context.command;
  std::vector<Request> ranges = command.requests;
  if (ranges.size() == 1) ranges.front().target = target_for(command);
  const Timings all = TRY(
      time_each(context.session, ranges, scope_of(context), call_options_of(command), command.count_by, command.probe));
  print(context, all);
  return report_end(context, all.summary);
}

Result<void> run_cover(const Context& context) {
  const Command& command = context.command;
  CoverOptions more{.counts = command.counts, .target_of_patch = command.target};
  if (!command.patch.empty()) more.patch = TRY(read_file(command.patch == "-" ? "/dev/stdin" : command.patch)) + "\n";
  const Coverage coverage =
      TRY(cover(context.session, command.requests, scope_of(context), condition_of(command), command.probe, more));
  print(context, coverage);
  return report_end(context, coverage.summary);
}

Result<void> run_steps(const Context& context) {
  const Command& command = context.command;
  const auto on_call = [&](const SteppedCall& call) { print(context, call); };
  const Request request{target_for(command), command.requests.front().spec};
  return report_end(context, TRY(step_through(context.session, request, scope_of(context), on_call,
                                              call_options_of(command), command.probe)));
}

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
  return report_end(context, summary);
}

Result<void> run_stuck(const Context& context) {
  const Command& command = context.command;
  print(context, TRY(command.core.empty() ? find_stuck_tasks(context.session, command.scope)
                                          : find_stuck_tasks_in_dump(context.session, command.core, command.scope)));
  return {};
}

Result<void> run_stacks(const Context& context) {
  const Command& command = context.command;
  FoldedStacks folded;
  std::vector<Error> errors;
  for (const Thread& thread : TRY(list_threads(command.scope.pid))) {
    ThreadStack stack;
    const auto collected =
        collect_stack(context.session, command.scope.pid, thread.tid, {.privacy = command.privacy}, stack);
    if (collected) {
      command.format == Format::folded ? folded.add(thread.name, stack.frames) : print(context, thread, stack);
    } else if (collected.error().code != ESRCH) {  // Else the thread has just ended.
      errors.push_back(collected.error());
    }
  }
  folded.print(context.console);
  return fail_with_all(errors);
}

Result<void> run_report(const Context& context) {
  Command command;
  int status_of_host = 0;
  const Context recorded{command, context.session, context.console, status_of_host};
  WhyPrinter why(recorded);
  FoldedStacks folded;
  const Reporter reporter{
      .on_description =
          [&](const std::vector<std::string>& words) {
            return recorded_command(words, context.command).map([&](Command parsed) { command = std::move(parsed); });
          },
      .on_hit =
          [&](const Hit& hit) {
            command.format == Format::folded ? folded.add(hit.task.comm, hit.stack) : print(recorded, hit);
          },
      .on_counts = [&](const HitCounts& counts) { print_counts(recorded, counts); },
      .on_failures = [&](const std::vector<FailedCalls>& failures) { why.print(failures); },
      .on_call = [&](const Call& call) { why.print(call); },
      .on_stepped_call = [&](const SteppedCall& call) { print(recorded, call); },
      .on_timings = [&](const Timings& timings) { print(recorded, timings); },
      .on_coverage = [&](const Coverage& coverage) { print(recorded, coverage); },
      .on_stuck_tasks = [&](const StuckTasks& stuck) { print(recorded, stuck); }};
  const TraceSummary summary = TRY(report(context.session, context.command.requests.front().spec, reporter));
  folded.print(context.console);
  if (command.action == Action::why) why.finish(summary);
  return command.action == Action::stuck ? Result<void>() : report_end(recorded, summary);
}

}  // namespace probeline::cli
