#include <map>

#include "base/text.h"
#include "cli/live.h"
#include "cli/stacks.h"
#include "spec/spec.h"

namespace probeline::cli {
namespace {

std::string to_json_line(const HitCounts& counts, const HitGroup& group) {
  JsonObject object;
  object.values("args", group.keys).number("count", group.count);
  if (!group.stack.empty())
    object.raw("stack", stack_json(group.stack)).text_or_null("stack_error", group.stack_problem);
  std::vector<std::string> buckets;
  if (group.negative != 0)
    buckets.push_back(JsonObject().raw("low", "null").raw("high", "-1").number("count", group.negative).finish());
  for (const auto& [low, high, count] : group.histogram) {
    if (count != 0)
      buckets.push_back(JsonObject().number("low", low).number("high", high).number("count", count).finish());
  }
  if (!counts.measure.empty()) object.text("of", counts.measure).array("histogram", buckets);
  return object.number("lost", counts.summary.lost).line();
}

void print_group(Console& console, const HitCounts& counts, const HitGroup& group) {
  console.print(fmt::format("{:9}  {}", group.count,
                            group.keys.empty() ? "hits by " + counts.measure : join(value_texts(group.keys), " ")));
  print_stack(console, group.stack, group.stack_problem);
  std::vector<std::pair<std::string, std::uint64_t>> rows;
  if (group.negative != 0) rows.emplace_back("< 0", group.negative);
  for (const auto& [low, high, count] : group.histogram)
    rows.emplace_back(low == high ? std::to_string(low) : fmt::format("{}..{}", low, high), count);
  print_histogram(console, rows);
}

/// The groups go by `comm` and stack. Those that differ only in their lines become one.
void print_folded(Console& console, const HitCounts& counts) {
  std::map<std::string, std::uint64_t> sums;
  for (const HitGroup& group : counts.groups)
    sums[folded_stack(group.keys.empty() ? "" : group.keys.front().bytes, group.stack)] += group.count;
  for (const auto& [line, count] : sums) console.print(fmt::format("{} {}", line, count));
}

}  // namespace

void print_counts(const Context& context, const HitCounts& counts) {
  if (context.command.format == Format::folded) {
    print_folded(context.console, counts);
  } else {
    for (const HitGroup& group : counts.groups)
      context.is_json() ? context.console.write(to_json_line(counts, group))
                        : print_group(context.console, counts, group);
  }
  if (counts.unmeasured != 0)
    context.console.insist(compose("{} was no integer in {}, which the histogram leaves out.", counts.measure,
                                   counted(counts.unmeasured, "hit")));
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
  return report_end(context, counts.summary, "hit");
}

}  // namespace probeline::cli
