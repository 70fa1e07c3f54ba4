// Coverage as text, as a page and as a tracefile of lcov.
#include <map>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/html.h"
#include "cli/printers.h"

namespace probeline::cli {
namespace {

std::string count_text(const CoveredLine& line, bool has_counts) {
  if (!line.has_code) return "-";
  if (line.at_least != 0) return has_counts ? fmt::format("{}+", line.at_least) : "ran";
  if (!line.count) return "?";
  return *line.count == 0 ? "#####" : std::to_string(*line.count);
}

void print_with_counts(const Context& context, const CoveredFunction& function) {
  using Mark = MarkedLine::Mark;
  const std::string title = fmt::format("<{}@{}>", function.function, function.file);
  std::vector<MarkedLine> marked;
  if (!context.is_html()) context.console.print(title);
  for (const CoveredLine& line : function.lines) {
    const std::string count = count_text(line, context.command.counts);
    marked.push_back({line.line, line.source.value_or(""),
                      !line.ran()   ? Mark::none
                      : *line.ran() ? Mark::ran
                                    : Mark::never,
                      line.has_code ? count : ""});
    if (!context.is_html())
      context.console.print(fmt::format("{:>9}:{:5}:{}", count, line.line, line.source.value_or("")),
                            line.ran().value_or(false) ? Colour::plain : Colour::dim);
  }
  print_html_source(context, title, marked,
                    std::ranges::count(marked, Mark::ran, &MarkedLine::mark) != 0 || !context.command.patch.empty());
}

struct LineTally {
  std::size_t ran = 0, unknown = 0;
  std::vector<std::string> never;
  bool has_lower_bounds = false;
};

LineTally tally_of(const Coverage& coverage) {
  LineTally tally;
  for (const CoveredFunction& function : coverage.functions) {
    for (const CoveredLine& line : function.lines) {
      if (line.ran() == false) tally.never.push_back(fmt::format("{}:{}", function.file, line.line));
      tally.ran += line.ran() == true ? 1U : 0U;
      tally.unknown += line.has_code && !line.ran() ? 1U : 0U;
      tally.has_lower_bounds |= line.at_least != 0;
    }
  }
  return tally;
}

// A line of which nothing is known has no record, since any count would be a claim.
void print_lcov(const Context& context, const Coverage& coverage) {
  std::map<std::string, std::vector<const CoveredFunction*>> by_file;
  for (const CoveredFunction& function : coverage.functions) by_file[function.file].push_back(&function);
  Console& console = context.console;
  for (const auto& [file, functions] : by_file) {
    const std::string in_tree = join_path(context.command.session.source_dir, file);
    console.print("TN:");
    console.print(
        "SF:" + (!context.command.session.source_dir.empty() && is_regular_file(in_tree) ? real_path(in_tree) : file));
    std::map<std::uint32_t, std::uint64_t> counts;
    for (const CoveredFunction* function : functions) {
      for (const CoveredLine& line : function->lines) {
        if (line.ran()) counts[line.line] += line.count.value_or(line.at_least);
      }
    }
    for (const auto& [line, count] : counts) console.print(fmt::format("DA:{},{}", line, count));
    console.print(fmt::format("LF:{}", counts.size()));
    console.print(
        fmt::format("LH:{}", std::ranges::count_if(counts, [](const auto& line) { return line.second != 0; })));
    console.print("end_of_record");
  }
  if (const std::size_t unknown = tally_of(coverage).unknown; unknown != 0)
    console.say(fmt::format("It is not known whether {} ran, so the tracefile leaves that out.",
                            counted(unknown, "more line")));
}

}  // namespace

void print_text(const Context& context, const Coverage& coverage) {
  if (context.command.format == Format::lcov) return print_lcov(context, coverage);
  const LineTally tally = tally_of(coverage);
  const bool is_patch = !context.command.patch.empty();
  const std::string verdict = fmt::format(
      "Of {} {}, {} ran and {} never did{}.", counted(tally.ran + tally.never.size() + tally.unknown, "line"),
      is_patch ? "in changed statements" : "with code", tally.ran, tally.never.size(),
      tally.unknown == 0 ? "" : fmt::format("; of {} it is not known", tally.unknown));
  print_html_heading(context, verdict);
  std::size_t without_count = 0;
  for (const CoveredFunction& function : coverage.functions) {
    print_with_counts(context, function);
    without_count += static_cast<std::size_t>(
        std::ranges::count_if(function.lines, [](const CoveredLine& line) { return line.has_code && !line.count; }));
  }
  const std::string_view cause = !coverage.summary.is_whole()
                                     ? "some runs may have been missed"
                                     : "the compiler left no branch that tells, or no probe could go or stay there";
  if (without_count != 0 && context.command.counts)
    context.console.print(fmt::format("? The count of {} cannot be known: {}.{}", counted(without_count, "line"), cause,
                                      tally.has_lower_bounds ? " N+ means that N were seen." : ""),
                          Colour::dim);
  if (is_patch && !context.is_html()) context.console.print(verdict);
  if (is_patch && !tally.never.empty())
    context.console.print("These never ran: " + join(tally.never, ", "), Colour::red);
}

}  // namespace probeline::cli
