#include "cli/print_waits.h"

#include "base/text.h"
#include "cli/html.h"

namespace probeline::cli {
namespace {

std::string line_text(const Frame& frame) {
  return frame.file.empty() ? frame.function : fmt::format("{} at {}:{}", frame.function, frame.file, frame.line);
}

std::string whereabouts_of(const Party& party) {
  std::vector<std::string> parts;
  if (party.cgroup.size() > 1) parts.push_back("cgroup " + party.cgroup);
  if (party.task && party.own_pid != 0 && party.own_pid != party.task->pid)
    parts.push_back(fmt::format("PID {} in its namespace", party.own_pid));
  return parts.empty() ? "" : " (" + join(parts, ", ") + ")";
}

void print_frames(Console& console, std::span<const Frame> frames, std::size_t most, std::size_t indent) {
  for (const Frame& frame : frames.first(std::min(frames.size(), most)))
    console.print(std::string(indent, ' ') + line_text(frame), Colour::dim);
}

std::string cause_text(const Wait& wait) {
  using enum Wait::Kind;
  const Party party = wait.party.value_or(Party());
  const std::string who = party.task ? task_text(*party.task) + whereabouts_of(party) : "";
  switch (wait.kind) {
    case task:
      return fmt::format("waiting for {}, which {}", who, party.how);
    case timer:
      return "waiting for a timer";
    case block_io:
      return "waiting for a disk";
    case network:
      return "waiting for the network";
    case interrupt:
      return "waiting for an interrupt";
    case signal:
      return "waiting, until a signal came";
    case run_queue:
      return fmt::format("waiting for {}{}", wait.access, who.empty() ? "" : ", where " + who + " ran");
    case throttled:
      return "waiting for a CPU, throttled by cpu.max of " + (wait.cgroup.empty() ? "its cgroup" : wait.cgroup);
    case running:
      return "running";
    case unknown:
      return "waiting";
    case other:
      break;
  }
  return "in shorter pieces, or not seen";
}

JsonObject& add_line(JsonObject& object, const std::vector<Frame>& frames, std::string_view access) {
  object.raw("waits_at", frames.empty() ? "null" : JsonObject().frame(frames.front()).finish());
  return object.frames(frames).text_or_null("access", access);
}

std::string stuck_json(const StuckTask& stuck) {
  JsonObject object;
  object.number("pid", stuck.task.pid).number("tid", stuck.task.tid).text("comm", stuck.task.comm);
  object.text_or_null("system_call", stuck.system_call).values("args", stuck.arguments);
  add_line(object.number("waited_ns", stuck.waited_ns), stuck.frames, stuck.access);
  object.text_or_null("reason", stuck.reason).objects("parties", stuck.parties, add_party);
  return object.flag("deadlock", stuck.deadlock).number("wait_number", stuck.wait_number).line();
}

void print_stuck(Console& console, const StuckTask& stuck, const std::vector<std::string>& alike, bool shows_all) {
  const std::string call = stuck.system_call.empty() ? "" : "  " + call_text(stuck.system_call, stuck.arguments, {});
  console.print(task_text(stuck.task) + call +
                (stuck.waited_ns ? "   for at least " + duration_text(*stuck.waited_ns) : ""));
  if (!alike.empty())
    console.print(fmt::format("  {} for the same: {}", counted(alike.size(), "other task waits", "other tasks wait"),
                              list_some(alike, shows_all ? SIZE_MAX : 4)));
  if (stuck.frames.empty()) {
    console.print("  Its line is not known: its stack could not be read.", Colour::red);
  } else {
    console.print(
        fmt::format("> {}{}", line_text(stuck.frames.front()), stuck.access.empty() ? "" : ", on " + stuck.access),
        Colour::green);
    print_frames(console, std::span(stuck.frames).subspan(1), shows_all ? SIZE_MAX : 3, 4);
  }
  console.print("  " + (stuck.reason.empty() ? "No owner is known for what it waits on." : stuck.reason));
  print_parties(console, stuck.parties, shows_all);
}

}  // namespace

void print_parties(Console& console, const std::vector<Party>& parties, bool shows_all, std::size_t indent) {
  constexpr std::size_t most_parties = 8, most_frames = 6;
  const std::size_t shown = shows_all ? parties.size() : std::min(parties.size(), most_parties);
  for (const Party& party : std::span(parties).first(shown)) {
    console.print(fmt::format("{:{}}{}{} {}", "", indent, party.task ? task_text(*party.task) : "An interrupt",
                              whereabouts_of(party), party.how));
    print_frames(console, party.frames,
                 shows_all                          ? SIZE_MAX
                 : party.role == Party::Role::holds ? 2
                                                    : most_frames,
                 indent + 2);
    print_parties(console, party.parties, shows_all, indent + 2);
  }
  if (shown != parties.size())
    console.print(fmt::format("{:{}}({} more; --long shows all)", "", indent, parties.size() - shown), Colour::dim);
}

void print_waits(Console& console, const std::vector<Wait>& waits, bool shows_all, std::size_t indent) {
  for (const Wait& wait : waits) {
    const bool is_running = wait.kind == Wait::Kind::running;
    // Nearly every list ends with a trifle of this kind.
    if (wait.kind == Wait::Kind::other && !shows_all && wait.duration_ns < waits.front().duration_ns / 10) continue;
    std::string text = fmt::format("{:{}}{} {}", "", indent, duration_text(wait.duration_ns), cause_text(wait));
    if (!wait.frames.empty()) text += (is_running ? ", most often in " : "; in ") + line_text(wait.frames.front());
    if (!wait.access.empty() && wait.kind != Wait::Kind::run_queue) text += ", on " + wait.access;
    console.print(text + (wait.remark.empty() ? "" : ". " + wait.remark));
    if (shows_all && !wait.frames.empty())
      print_frames(console, std::span(wait.frames).subspan(1), SIZE_MAX, indent + 4);
    print_waits(console, wait.waits, shows_all, indent + 2);
  }
}

void add_party(JsonObject& object, const Party& party) {
  constexpr std::array<std::string_view, 4> roles{"holds", "set", "woke", "sent"};
  const auto id = [](int number) { return number != 0 ? std::optional<std::uint64_t>(number) : std::nullopt; };
  const Task task = party.task.value_or(Task());
  object.text("role", roles.at(static_cast<std::size_t>(party.role))).text("object", party.object);
  object.number("pid", id(task.pid)).number("tid", id(task.tid)).text_or_null("comm", task.comm);
  object.number("own_pid", id(party.own_pid)).text_or_null("cgroup", party.cgroup).text("how", party.how);
  object.frames(party.frames).objects("parties", party.parties, add_party);
}

void add_wait(JsonObject& object, const Wait& wait) {
  constexpr auto kinds = std::to_array<std::string_view>({"task", "timer", "block_io", "network", "interrupt", "signal",
                                                          "run_queue", "throttled", "running", "unknown", "other"});
  object.text("kind", kinds.at(static_cast<std::size_t>(wait.kind))).number("duration_ns", wait.duration_ns);
  add_line(object, wait.frames, wait.access).text_or_null("cgroup", wait.cgroup).text_or_null("remark", wait.remark);
  JsonObject party;
  if (wait.party) add_party(party, *wait.party);
  object.raw("party", wait.party ? party.finish() : "null").objects("waits", wait.waits, add_wait);
}

void print(const Context& context, const StuckTasks& stuck) {
  std::map<std::size_t, std::vector<std::string>> by_wait;
  for (const StuckTask& one : stuck.tasks) by_wait[one.wait_number].push_back(task_text(one.task));
  if (!stuck.tasks.empty())
    print_html_heading(context,
                       fmt::format("{}: {}", task_text(stuck.tasks.front().task),
                                   stuck.tasks.front().reason.empty() ? "No owner is known for what it waits on."
                                                                      : stuck.tasks.front().reason));
  print_html_time_line(context, stuck.tasks);
  for (const StuckTask& one : stuck.tasks) {
    if (context.is_json()) {
      context.console.write(stuck_json(one));
    } else if (auto alike = by_wait.extract(one.wait_number)) {
      print_stuck(context.console, one, {alike.mapped().begin() + 1, alike.mapped().end()}, context.command.long_list);
    }
  }
  context.console.say(fmt::format("{} now. {} left out.",
                                  counted(stuck.tasks.size(), "task is stuck", "tasks are stuck"),
                                  counted(stuck.other_sleepers, "other sleeper was", "other sleepers were")));
}

}  // namespace probeline::cli
