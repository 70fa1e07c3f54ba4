#include "probeline/cover.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/live.h"

namespace probeline::cli {
namespace {

void print_lines_as_json(Console& console, const CoveredFunction& function) {
  for (const CoveredLine& line : function.lines) {
    JsonObject object;
    object.text("function", function.function).text("file", function.file).number("line", line.line);
    line.source ? object.text("source", *line.source) : object.raw("source", "null");
    object.raw("ran", line.ran() ? fmt::to_string(*line.ran()) : "null");
    console.write(object.number("count", line.count).flag("has_code", line.has_code).line());
  }
}

/// In gcov's layout.
void print_with_counts(Console& console, const CoveredFunction& function) {
  console.print(fmt::format("<{}@{}>", function.function, function.file));
  for (const CoveredLine& line : function.lines) {
    const std::string count = !line.has_code       ? "-"
                              : line.at_least != 0 ? fmt::format("{}+", line.at_least)
                              : !line.count        ? "?"
                              : *line.count == 0   ? "#####"
                                                   : std::to_string(*line.count);
    console.print(fmt::format("{:>9}:{:5}:{}", count, line.line, line.source.value_or("")),
                  line.ran().value_or(false) ? Colour::plain : Colour::dim);
  }
}

}  // namespace

void print_coverage(const Context& context, const Coverage& coverage) {
  std::size_t unknown = 0;
  bool has_lower_bounds = false;
  for (const CoveredFunction& function : coverage.functions) {
    (context.is_json() ? print_lines_as_json : print_with_counts)(context.console, function);
    for (const CoveredLine& line : function.lines) {
      if (line.has_code && !line.count) ++unknown;
      if (line.at_least != 0) has_lower_bounds = true;
    }
  }
  if (unknown == 0 || context.is_json()) return;
  const std::string_view cause = has_lower_bounds || !coverage.summary.is_whole()
                                     ? "some runs may have been missed. N+ means that N were seen"
                                     : "the compiler left no branch that tells, or no probe can go there";
  context.console.print(fmt::format("? The count of {} cannot be known: {}.", counted(unknown, "line"), cause),
                        Colour::dim);
}

Result<void> run_cover(const Context& context) {
  const Command& command = context.command;
  const Coverage coverage =
      TRY(cover(context.session, command.requests, scope_of(context), condition_of(command), command.probe));
  print_coverage(context, coverage);
  return report_end(context, coverage.summary, "call");
}

}  // namespace probeline::cli
