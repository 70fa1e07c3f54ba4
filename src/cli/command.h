// A command line as plain data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probeline/trace.h"

namespace probeline::cli {

enum class Action {
  none,
  add,
  define,
  remove,
  list,
  lines,
  variables,
  functions,
  apply,
  index,
  build_id,
  find_debug,
  resolve,
  decode,
  annotate,
  trace,
  stacks,
  why,
  time,
  cover,
  steps,
  report,
  explain,
  stuck,
  help,
  version
};

enum class Format { text, perf, json, folded, lcov, html };

constexpr bool runs_probes(Action action) {
  return action == Action::trace || action == Action::why || action == Action::time || action == Action::cover ||
         action == Action::steps;
}
constexpr bool chooses_tasks(Action action) { return runs_probes(action) || action == Action::stuck; }

struct Command {
  Action action = Action::none;
  Format format = Format::text;
  int verbosity = 0;  ///< -1 for `--quiet`.
  Options session;
  ProbeOptions probe;

  Target target;                     ///< The last one that was given.
  std::vector<std::string> modules;  ///< All that were named.
  bool is_target_unused = false;
  std::vector<Request> requests;     ///< The values of the action's options, each with the target that came before it.
  std::vector<std::string> words;    ///< What follows the options.
  std::vector<std::string> filters;  ///< These are the values of `--filter`.
  std::string samples;
  std::string core;
  std::string patch;
  bool counts = true;
  bool redact = false;
  bool can_list_source = true;  ///< The session has the kernel of the answers, which that of a recording need not be.
  TraceScope scope;
  std::vector<std::string> conditions, count_by;
  std::string hist, returns;
  std::optional<std::chrono::nanoseconds> slower_than;
  std::optional<unsigned> depth;
  bool stack = false;
  bool rerun = false;
  bool privacy = true;
  bool long_list = false;
  bool externs = false;
  bool range = false;
  bool bootconfig = false;
};

/// A failure's message is ready to print. Its code is 0 for a usage error.
Result<Command> parse_command(std::string_view program, const std::vector<std::string>& arguments);

std::string usage_text();
std::string help_text();

/// The filters of an action's options as one; `otherwise` if there are none.
std::string either_filter(const std::vector<std::string>& filters, std::string_view otherwise);
/// perf lets the target follow an action that has only one.
Target target_for(const Command& command);
std::vector<std::string> values_of(const std::vector<Request>& requests);

}  // namespace probeline::cli
