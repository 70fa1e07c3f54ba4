#include "cli/live.h"

#include <algorithm>

#include "base/text.h"
#include "cli/ending.h"

namespace probeline::cli {

TraceScope scope_of(const Context& context) {
  TraceScope scope = context.command.scope;
  scope.may_raise_file_limit = true;
  scope.on_ready = [&context](std::size_t probes) {
    if (const auto duration = context.command.scope.duration) expect_end_in(*duration);
    context.console.set_waits_for_readers(false);
    context.console.say(fmt::format("Tracing with {}{}.", counted(probes, "probe"),
                                    context.command.scope.command.empty() ? "; Ctrl-C ends it" : ""));
  };
  scope.on_idle = [&context] { context.console.flush(); };
  scope.is_busy = [&context] { return !context.console.catch_up(); };
  return scope;
}

Result<void> report_end(const Context& context, const TraceSummary& summary, std::string_view noun) {
  context.console.set_waits_for_readers(true);
  // The warnings were silent with --quiet, or have long scrolled away.
  if (context.command.verbosity < 0) {
    for (const std::string& blind_spot : summary.blind_spots) context.console.insist(blind_spot);
  }
  for (const Loss& loss : summary.losses) context.console.insist(fmt::format("{} lost: {}.", loss.count, loss.cause));
  const std::uint64_t pending = summary.calls ? summary.calls->pending : 0;
  const std::string text =
      summary.lacks_end
          ? fmt::format("{} before the recording ends.", counted(summary.hits, noun))
          : fmt::format("{}, {} lost, {}.{}{}", counted(summary.hits, noun), summary.lost,
                        summary.missed ? fmt::format("{} missed by the kernel", *summary.missed)
                                       : "and the kernel gave no count of the probes that it missed",
                        pending == 0 ? "" : fmt::format(" {} pending.", counted(pending, "call")),
                        summary.blind_spots.empty() ? "" : " Others were out of sight, as was said above.");
  const bool is_short = summary.lost != 0 || summary.missed.value_or(0) != 0 || !summary.blind_spots.empty();
  is_short ? context.console.insist(text) : context.console.say(text);
  context.exit_status = summary.exit_status.value_or(0);
  if (summary.recording_error)
    return fail(*summary.recording_error, "The recording is cut short. {}", *summary.recording_error);
  return {};
}

std::string task_text(const Task& task) { return fmt::format("{}/{}", printable(task.comm, ""), task.tid); }

JsonObject& add_task(JsonObject& object, const Task& task) {
  object.number("pid", task.pid).number("tid", task.tid).text("comm", task.comm);
  return object.number("cpu", task.cpu).number("time_ns", task.time_ns);
}

std::vector<std::string> value_texts(const std::vector<Value>& values) {
  std::vector<std::string> texts;
  for (const Value& value : values) texts.push_back(value.name + "=" + value.shown());
  return texts;
}

std::string to_json(const Value& value) {
  switch (value.kind) {
    case Value::Kind::signed_integer:
      return std::to_string(static_cast<std::int64_t>(value.number));
    case Value::Kind::unsigned_integer:
      return std::to_string(value.number);
    case Value::Kind::boolean:
      return value.text;
    default:
      return json_string(value.kind == Value::Kind::string ? value.bytes : value.text);
  }
}

JsonObject& JsonObject::values(std::string_view key, const std::vector<Value>& values) {
  std::vector<std::string> plain, readable;
  for (const Value& value : values) {
    plain.push_back(json_string(value.name) + ":" + to_json(value));
    if (!value.readable.empty()) readable.push_back(json_string(value.name) + ":" + json_string(value.readable));
  }
  raw(key, "{" + join(plain, ",") + "}");
  return readable.empty() ? *this : raw(fmt::format("{}_text", key), "{" + join(readable, ",") + "}");
}

void print_histogram(Console& console, const std::vector<std::pair<std::string, std::uint64_t>>& buckets) {
  constexpr std::uint64_t longest_bar = 40;
  std::uint64_t most = 1;
  std::size_t width = 0;
  for (const auto& [label, count] : buckets)
    std::tie(most, width) = std::pair(std::max(most, count), std::max(width, label.size()));
  for (const auto& [label, count] : buckets) {
    const std::string bar((count * longest_bar + most - 1) / most, '#');
    console.print(fmt::format("  {:>{}} {:9}{}{}", label, width, count, bar.empty() ? "" : " ", bar));
  }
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

JsonObject& add_returned(JsonObject& object, const std::optional<Value>& returned) {
  return object.raw("returned", returned ? to_json(*returned) : "null")
      .text_or_null("returned_text", returned ? returned->text : "");
}

std::string condition_of(const Command& command) {
  if (command.conditions.size() < 2) return join(command.conditions, "");
  return "(" + join(command.conditions, ") && (") + ")";
}

CallOptions call_options_of(const Command& command) {
  return {condition_of(command), command.returns, command.slower_than, command.depth};
}

}  // namespace probeline::cli
