#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "cli/live.h"
#include "probeline/calls.h"

namespace probeline::cli {
namespace {

std::string to_json_line(const SteppedCall& call) {
  std::vector<std::string> steps;
  for (const LineRun& step : call.steps) {
    std::vector<std::string> results;
    for (const Value& result : step.results)
      results.push_back(add_returned(JsonObject().text("function", result.name), result).finish());
    JsonObject object;
    object.frame(step.frame)
        .text("point", to_string(step.point))
        .text_or_null("source", step.source)
        .number("depth", step.depth);
    object.number("duration_ns", step.duration_ns).number("off_cpu_ns", step.off_cpu_ns);
    steps.push_back(object.values("variables", step.variables).array("calls", results).finish());
  }
  JsonObject object;
  add_returned(add_task(object.text("function", call.function), call.task).values("args", call.arguments),
               call.returned);
  object.number("duration_ns", call.duration_ns).number("off_cpu_ns", call.off_cpu_ns);
  return object.array("steps", steps).texts("caveats", call.caveats).line();
}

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

/// Where the line of the first step runs, in the same call.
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
        std::tie(folded, folded_ns) = std::pair(folded + 1, folded_ns + time);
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

void print_call(Console& console, const SteppedCall& call) {
  console.print(fmt::format("{}  {}   {}", task_text(call.task),
                            call_text(call.function, call.arguments, call.returned),
                            time_text(call.duration_ns, call.off_cpu_ns)));
  const LineRun* previous = nullptr;
  print_steps(console, call.steps, call.duration_ns / 3, previous);
  for (const std::string& caveat : call.caveats) console.print("  " + caveat, Colour::red);
}

}  // namespace

void print_stepped_call(const Context& context, const SteppedCall& call) {
  context.is_json() ? context.console.write(to_json_line(call)) : print_call(context.console, call);
}

Result<void> run_steps(const Context& context) {
  const Command& command = context.command;
  const auto on_call = [&](const SteppedCall& call) { print_stepped_call(context, call); };
  const Request request{target_for(command), command.requests.front().spec};
  return report_end(
      context,
      TRY(step_through(context.session, request, scope_of(context), on_call, call_options_of(command), command.probe)),
      "matching call");
}

}  // namespace probeline::cli
