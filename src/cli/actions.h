// One function for each action of the command.
#pragma once

#include "cli/command.h"
#include "cli/console.h"

namespace probeline::cli {

struct Context {
  const Command& command;
  Session& session;
  Console& console;
  int& exit_status;  ///< This counts only if the action succeeds.

  bool is_json() const { return command.format == Format::json; }
  bool is_html() const { return command.format == Format::html; }
};

Result<void> run_add(const Context& context);
Result<void> run_apply(const Context& context);
Result<void> run_define(const Context& context);
Result<void> run_delete(const Context& context);
Result<void> run_list(const Context& context);
Result<void> run_lines(const Context& context);
Result<void> run_variables(const Context& context);
Result<void> run_functions(const Context& context);
Result<void> run_build_id(const Context& context);
Result<void> run_find_debug(const Context& context);
Result<void> run_index(const Context& context);
Result<void> run_resolve(const Context& context);
Result<void> run_decode(const Context& context);
Result<void> run_explain(const Context& context);
Result<void> run_annotate(const Context& context);
Result<void> run_trace(const Context& context);
Result<void> run_stacks(const Context& context);
Result<void> run_stuck(const Context& context);
Result<void> run_why(const Context& context);
Result<void> run_time(const Context& context);
Result<void> run_cover(const Context& context);
Result<void> run_steps(const Context& context);
Result<void> run_report(const Context& context);

/// Succeeds if there are none.
Result<void> fail_with_all(const std::vector<Error>& errors);

}  // namespace probeline::cli
