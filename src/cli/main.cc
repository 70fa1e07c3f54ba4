#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <new>

#include "cli/actions.h"
#include "cli/ending.h"
#include "cli/waiting.h"
#include "cli/wording.h"

namespace probeline::cli {
namespace {

constexpr int usage_status = 129;

struct Runner {
  Action action;
  Result<void> (*run)(const Context&);
  std::string_view task;  ///< Completes "Error: Failed to".
};

Result<void> run_help(const Context& context) {
  context.console.write(help_text());
  return {};
}

Result<void> run_version(const Context& context) {
  context.console.print(
      fmt::format("probe {}.{}.{}", PROBELINE_VERSION_MAJOR, PROBELINE_VERSION_MINOR, PROBELINE_VERSION_PATCH));
  return {};
}

constexpr auto runners = std::to_array<Runner>({
    {Action::add, run_add, "add events"},
    {Action::define, run_define, "add events"},
    {Action::apply, run_apply, "add events"},
    {Action::remove, run_delete, "delete events"},
    {Action::list, run_list, "show event list"},
    {Action::lines, run_lines, "show lines"},
    {Action::variables, run_variables, "show vars"},
    {Action::functions, run_functions, "show functions"},
    {Action::build_id, run_build_id, "read the build-id"},
    {Action::find_debug, run_find_debug, "find debug information"},
    {Action::index, run_index, "build the index"},
    {Action::resolve, run_resolve, "resolve addresses"},
    {Action::decode, run_decode, "decode the trace"},
    {Action::annotate, run_annotate, "annotate"},
    {Action::trace, run_trace, "trace"},
    {Action::stacks, run_stacks, "collect stacks"},
    {Action::stuck, run_stuck, "find stuck tasks"},
    {Action::why, run_why, "trace"},
    {Action::time, run_time, "trace"},
    {Action::cover, run_cover, "trace"},
    {Action::steps, run_steps, "trace"},
    {Action::report, run_report, "report"},
    {Action::explain, run_explain, "explain the log"},
    {Action::help, run_help, "show help"},
    {Action::version, run_version, "show the version"},
});

/// perf exits with a negated errno.
int status_of(const Error& error) { return 256 - error.code; }

/// Images are mapped, so one that `cp` overwrites while it is read takes its pages away.
void on_lost_page(int /*signal*/) {
  constexpr std::string_view text = "A file was cut short, or its disk failed, while it was being read. Try again.\n";
  static_cast<void>(!write(STDERR_FILENO, text.data(), text.size()));
  _exit(256 - EIO);
}

Result<void> run_action(const Runner& runner, const Command& command, Console& console, int& exit_status) {
  Options options = command.session;
  options.on_notice = [&](const Notice& notice) { console.notice(notice); };
  options.on_progress = [&](std::string_view what, std::uint64_t done, std::uint64_t total) {
    console.progress(what, done, total);
  };
  options.cancelled = [&] { return was_interrupted() || !console.can_write(); };
  Session session(std::move(options));
  try {
    return runner.run({command, session, console, exit_status});
  } catch (const std::bad_alloc&) {
    return fail(ENOMEM, "There is not enough memory.");
  }
}

int run(Command command) {
  std::optional<int> running_command;
  if (!command.scope.command.empty()) {
    command.scope.surroundings = current_surroundings();
    command.scope.on_command_left = [&](int pid) { running_command = pid; };
    // If this is ignored, the kernel keeps no child's status.
    std::signal(SIGCHLD, SIG_DFL);
  }
  std::signal(SIGBUS, on_lost_page);

  Console console(command);
  const Runner& runner = *std::ranges::find(runners, command.action, &Runner::action);
  int exit_status = 0;
  Result<void> result = run_action(runner, command, console, exit_status);
  const auto say_failure = [&](const Error& error) {
    const std::string reason =
        command.verbosity > 0 ? fmt::format(" Reason: {} (Code: -{})", describe_errno(error.code), error.code) : "";
    console.say(fmt::format("{}\n  Error: Failed to {}.{}", console.text_of(error), runner.task, reason));
  };
  // A page has to say that it is not the whole answer, before it ends.
  const bool is_in_page = !result && command.format == Format::html;
  if (is_in_page) say_failure(result.error());
  if (const auto written = console.finish(); result) result = written;
  if (!result && !is_in_page) say_failure(result.error());
  if (running_command) exit_status = wait_for_command(console, command.scope.command.front(), *running_command);
  return result ? exit_status : status_of(result.error());
}

}  // namespace
}  // namespace probeline::cli

int main(int argc, char** argv) {
  using namespace probeline::cli;
  const std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  const auto command = parse_command(argc > 0 ? argv[0] : "", arguments);
  if (command) return run(*command);
  const bool is_usage = command.error().code == 0;
  std::fputs(fmt::format("{}\n{}", printable(full_text(command.error()), "\n"), is_usage ? usage_text() : "").c_str(),
             stderr);
  return is_usage ? usage_status : status_of(command.error());
}
