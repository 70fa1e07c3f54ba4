#include <array>

#include "base/text.h"
#include "cli/live.h"
#include "probeline/calls.h"

namespace probeline::cli {
namespace {

std::string duration_text(std::uint64_t nanoseconds) {
  constexpr std::array<std::string_view, 4> units{"ns", "us", "ms", "s"};
  auto value = static_cast<double>(nanoseconds);
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, unit == 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2, units.at(unit));
}

std::string to_json_line(const std::string& range, const Timing& timing) {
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
  object.text("spec", range)
      .number("count", timing.summary.hits)
      .number("min_ns", if_any(timing.min_ns))
      .number("median_ns", if_any(timing.median_ns));
  object.number("p99_ns", if_any(timing.p99_ns))
      .number("max_ns", if_any(timing.max_ns))
      .number("total_ns", timing.total_ns);
  object.number("unpaired_starts", timing.unpaired_starts)
      .number("unpaired_ends", timing.unpaired_ends)
      .number("probe_cost_ns", timing.probe_cost_ns);
  return object.array("histogram", buckets).line();
}

void print_timing(Console& console, const std::string& range, const Timing& timing) {
  console.print(fmt::format("{}: count {}", range, timing.summary.hits) +
                (timing.summary.hits == 0 ? ""
                                          : fmt::format(", min {}, median {}, p99 {}, max {}",
                                                        duration_text(timing.min_ns), duration_text(timing.median_ns),
                                                        duration_text(timing.p99_ns), duration_text(timing.max_ns))));
  std::vector<std::pair<std::string, std::uint64_t>> rows;
  for (const Bucket& bucket : timing.histogram)
    rows.emplace_back(fmt::format("{} .. {:>7}", duration_text(bucket.low), duration_text(bucket.high + 1)),
                      bucket.count);
  print_histogram(console, rows);
  console.print(fmt::format("Unpaired: {} without an end, {} without a start.",
                            counted(timing.unpaired_starts, "start"), counted(timing.unpaired_ends, "end")));
  console.print(timing.probe_cost_ns ? fmt::format("The probes' own cost is included: an empty function measures {}.",
                                                   duration_text(*timing.probe_cost_ns))
                                     : "The probes' own cost is included, and could not be measured.");
}

}  // namespace

Result<void> run_time(const Context& context) {
  const std::string& range = context.command.requests.front().spec;
  const Timing timing =
      TRY(time_calls(context.session, target_for(context.command), range, scope_of(context), context.command.probe));
  context.is_json() ? context.console.write(to_json_line(range, timing)) : print_timing(context.console, range, timing);
  report_end(context, timing.summary, "timed call");
  return {};
}

}  // namespace probeline::cli
