#include <array>

#include "base/text.h"
#include "cli/live.h"
#include "probeline/calls.h"

namespace probeline::cli {
namespace {

std::string to_json_line(const Timing& timing) {
  std::vector<std::string> slowest;
  for (const TimedCall& call : timing.slowest) {
    JsonObject object;
    add_task(object.number("duration_ns", call.duration_ns), call.task).values("args", call.arguments);
    slowest.push_back(add_returned(object, call.returned).finish());
  }
  std::vector<std::string> buckets;
  for (const Bucket& bucket : timing.histogram)
    buckets.push_back(JsonObject()
                          .number("low_ns", bucket.low)
                          .number("high_ns", bucket.high)
                          .number("count", bucket.count)
                          .finish());
  const auto if_any = [&](std::uint64_t value) {
    return timing.summary.hits == 0 ? std::nullopt : std::optional(value);
  };
  JsonObject object;
  object.text("spec", timing.range)
      .number("count", timing.summary.hits)
      .number("min_ns", if_any(timing.min_ns))
      .number("median_ns", if_any(timing.median_ns));
  object.number("p99_ns", if_any(timing.p99_ns))
      .number("max_ns", if_any(timing.max_ns))
      .number("total_ns", timing.total_ns);
  object.number("unpaired_starts", timing.unpaired_starts)
      .number("unpaired_ends", timing.unpaired_ends)
      .number("probe_cost_ns", timing.probe_cost_ns);
  return object.array("histogram", buckets).values("keys", timing.keys).array("slowest", slowest).line();
}

void print_timing(Console& console, const Timing& timing) {
  console.print(fmt::format("{}{}{}: count {}", timing.range, timing.keys.empty() ? "" : " ",
                            join(value_texts(timing.keys), " "), timing.summary.hits) +
                (timing.summary.hits == 0 ? ""
                                          : fmt::format(", min {}, median {}, p99 {}, max {}",
                                                        duration_text(timing.min_ns), duration_text(timing.median_ns),
                                                        duration_text(timing.p99_ns), duration_text(timing.max_ns))));
  std::vector<std::pair<std::string, std::uint64_t>> rows;
  for (const Bucket& bucket : timing.histogram)
    rows.emplace_back(fmt::format("{} .. {:>7}", duration_text(bucket.low), duration_text(bucket.high + 1)),
                      bucket.count);
  print_histogram(console, rows);
  if (!timing.slowest.empty()) console.print("Slowest:");
  for (const TimedCall& call : timing.slowest)
    console.print(fmt::format("  {:>7}  {}  {}", duration_text(call.duration_ns), task_text(call.task),
                              call_text("", call.arguments, call.returned)));
}

void print_limits(Console& console, const Timing& timing) {
  console.print(fmt::format("Unpaired: {} without an end, {} without a start.",
                            counted(timing.unpaired_starts, "start"), counted(timing.unpaired_ends, "end")));
  console.print(timing.probe_cost_ns ? fmt::format("The probes' own cost is included: an empty function measures {}.",
                                                   duration_text(*timing.probe_cost_ns))
                                     : "The probes' own cost is included, and could not be measured.");
}

}  // namespace

void print_timings(const Context& context, const Timings& timings) {
  for (const Timing& timing : timings.timings) {
    context.is_json() ? context.console.write(to_json_line(timing)) : print_timing(context.console, timing);
    if (!context.is_json() && (&timing == &timings.timings.back() || (&timing)[1].range != timing.range))
      print_limits(context.console, timing);
  }
}

Result<void> run_time(const Context& context) {
  const Command& command = context.command;
  std::vector<Request> ranges = command.requests;
  if (ranges.size() == 1) ranges.front().target = target_for(command);
  const Timings all = TRY(
      time_each(context.session, ranges, scope_of(context), call_options_of(command), command.count_by, command.probe));
  print_timings(context, all);
  return report_end(context, all.summary, "timed call");
}

}  // namespace probeline::cli
