// Hits, counts, times and steps as text.
#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "cli/printers.h"

namespace probeline::cli {
namespace {

/// Each of `buckets` is a label and a count, and gets a row.
void print_histogram(Console& console, const std::vector<std::pair<std::string, std::uint64_t>>& buckets) {
  constexpr std::uint64_t longest_bar = 40;
  std::uint64_t most = 1;
  std::size_t width = 0;
  for (const auto& [label, count] : buckets) {
    most = std::max(most, count);
    width = std::max(width, label.size());
  }
  for (const auto& [label, count] : buckets) {
    const std::string bar((count * longest_bar + most - 1) / most, '#');
    console.print(fmt::format("  {:>{}} {:9}{}{}", label, width, count, bar.empty() ? "" : " ", bar));
  }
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

/// The layout is gcov's.
void print_step(Console& console, const LineRun& step, bool enters_function) {
  std::vector<std::string> notes = value_texts(step.variables);
  for (const Value& result : step.results) notes.push_back(fmt::format("{}() = {}", result.name, result.shown()));
  if (step.off_cpu_ns != 0) notes.push_back(duration_text(step.off_cpu_ns) + " off the CPU");
  const std::string indent(std::size_t{2} * step.depth, ' ');
  if (enters_function)
    console.print(fmt::format("{:10}{}<{}{}{}>", "", indent, step.frame.function, step.frame.file.empty() ? "" : "@",
                              step.frame.file),
                  Colour::dim);
  console.print(fmt::format("{:>8}  {}{:>4}  {}{}", step.duration_ns == 0 ? "" : duration_text(step.duration_ns),
                            indent,
                            step.frame.line == 0 ? to_string(step.point) : fmt::format("+{}", step.point.line_offset),
                            step.source, notes.empty() ? "" : "   [" + join(notes, ", ") + "]"));
}

/// Finds each run of the first step's line in the same call.
std::vector<std::size_t> rounds_of_loop(std::span<const LineRun> steps) {
  std::vector<std::size_t> starts;
  for (std::size_t index = 0; index < steps.size() && steps[index].depth >= steps.front().depth; ++index) {
    const LineRun& step = steps[index];
    if (step.frame.line == steps.front().frame.line && step.depth == steps.front().depth &&
        step.frame == steps.front().frame && (step.frame.line != 0 || step.point.offset == steps.front().point.offset))
      starts.push_back(index);
  }
  return starts;
}

/// Of a loop, the first round and the last whole one are shown, and any that took over a third of the call.
void print_steps(Console& console, std::span<const LineRun> steps, std::uint64_t slow_ns, const LineRun*& previous) {
  constexpr std::size_t fewest_folded_starts = 5;
  const auto print = [&](const LineRun& step) {
    print_step(console, step,
               previous == nullptr ? step.depth != 0
                                   : step.depth >= previous->depth && step.frame.function != previous->frame.function);
    previous = &step;
  };
  while (!steps.empty()) {
    const std::vector<std::size_t> starts = rounds_of_loop(steps);
    std::uint64_t folded = 0, folded_ns = 0;
    for (std::size_t round = 0; starts.size() >= fewest_folded_starts && round + 1 < starts.size(); ++round) {
      const auto body = steps.subspan(starts[round], starts[round + 1] - starts[round]);
      std::uint64_t time = 0;
      for (const LineRun& step : body) time += step.depth == body.front().depth ? step.duration_ns : 0;
      if (round != 0 && round + 2 != starts.size() && time <= slow_ns) {
        ++folded;
        folded_ns += time;
        continue;
      }
      if (folded != 0)
        console.print(fmt::format("{:>8}  {:{}}      ... {}", duration_text(std::exchange(folded_ns, 0)), "",
                                  2 * body.front().depth, counted(std::exchange(folded, 0), "more round")),
                      Colour::dim);
      print(body.front());
      print_steps(console, body.subspan(1), slow_ns, previous);
    }
    steps = steps.subspan(starts.size() >= fewest_folded_starts ? starts.back() : 0);
    print(steps.front());
    steps = steps.subspan(1);
  }
}

}  // namespace

std::string task_text(const Task& task) { return fmt::format("{}/{}", printable(task.comm, ""), task.tid); }

std::vector<std::string> value_texts(const std::vector<Value>& values) {
  std::vector<std::string> texts;
  for (const Value& value : values) texts.push_back(value.name + "=" + value.shown());
  return texts;
}

std::string duration_text(std::uint64_t nanoseconds) {
  constexpr std::array<std::string_view, 4> units{"ns", "us", "ms", "s"};
  auto value = static_cast<double>(nanoseconds);
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, unit == 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2, units.at(unit));
}

std::string time_text(std::uint64_t duration_ns, std::uint64_t off_cpu_ns) {
  return duration_text(duration_ns) +
         (off_cpu_ns == 0 ? "" : fmt::format(", {} of it off the CPU", duration_text(off_cpu_ns)));
}

std::string call_text(std::string_view function, const std::vector<Value>& arguments,
                      const std::optional<Value>& returned) {
  return fmt::format("{}({}){}", function, join(value_texts(arguments), ", "),
                     returned ? " = " + returned->shown() : "");
}

void print_text(const Context& context, const Hit& hit) {
  std::string line = fmt::format("{:>22} [{:03}] {}.{:06}: {}", task_text(hit.task), hit.task.cpu,
                                 hit.task.time_ns / 1'000'000'000, hit.task.time_ns % 1'000'000'000 / 1000, hit.event);
  for (const Value& value : hit.arguments) line.append(" ").append(value.name).append("=").append(value.shown());
  if (hit.shares_event) line.append(" (").append(to_string(hit.point)).append(")");
  context.console.print(line);
  print_stack(context.console, hit.stack, hit.stack_problem);
}

void print_text(const Context& context, const HitCounts& counts) {
  FoldedStacks folded;
  for (const HitGroup& group : counts.groups) {
    // Folded groups go by `comm` and stack. Those that differ only in their lines become one.
    context.command.format == Format::folded
        ? folded.add(group.keys.empty() ? "" : group.keys.front().bytes, group.stack, group.count)
        : print_group(context.console, counts, group);
  }
  folded.print(context.console);
}

void print_counts(const Context& context, const HitCounts& counts) {
  print(context, counts);
  if (counts.unmeasured != 0)
    context.console.insist(compose("{} was no integer in {}, which the histogram leaves out.", counts.measure,
                                   counted(counts.unmeasured, "hit")));
}

void print_text(const Context& context, const Timings& timings) {
  for (const Timing& timing : timings.timings) {
    print_timing(context.console, timing);
    if (&timing == &timings.timings.back() || (&timing)[1].range != timing.range) print_limits(context.console, timing);
  }
}

void print_text(const Context& context, const SteppedCall& call) {
  Console& console = context.console;
  console.print(fmt::format("{}  {}   {}", task_text(call.task),
                            call_text(call.function, call.arguments, call.returned),
                            time_text(call.duration_ns, call.off_cpu_ns)));
  const LineRun* previous = nullptr;
  print_steps(console, call.steps, call.duration_ns / 3, previous);
  for (const std::string& caveat : call.caveats) console.print("  " + caveat, Colour::red);
}

}  // namespace probeline::cli
