// What the files under events/GROUP/EVENT say of an event's use.
#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "tracefs/tracefs.h"

namespace probeline {
namespace {

std::vector<std::string> triggers_in(const std::string& text) {
  std::vector<std::string> triggers;
  for (const std::string_view line : split_lines(text)) {
    if (!trim(line).empty() && !line.starts_with('#')) triggers.emplace_back(trim(line));
  }
  return triggers;
}

/// What removes each trigger, latest first: a later one may use an earlier one's variables. The kernel lists a
/// histogram with its state, and does not take that back.
std::vector<std::string> removals_of_triggers(const std::string& folder) {
  std::vector<std::string> removals;
  for (const std::string& trigger : triggers_in(read_file(folder + "/trigger").value_or(""))) {
    const bool has_state = trigger.ends_with(" [active]") || trigger.ends_with(" [paused]");
    removals.insert(removals.begin(), "!" + trigger.substr(0, has_state ? trigger.rfind(' ') : trigger.size()));
  }
  return removals;
}

// Never O_TRUNC: that removes the triggers in an order of the kernel's own, and hides its errors.
Result<void> append_line(const std::string& path, const std::string& line) {
  const Descriptor file = TRY(open_file(path, O_WRONLY | O_APPEND));
  if (write(file.get(), (line + "\n").c_str(), line.size() + 1) < 0)
    return fail_errno(fmt::format("write '{}' to", line), path);
  return {};
}

/// Which event a descriptor counts cannot be read from outside, so these are suspects.
std::vector<std::string> processes_with_perf_events() {
  std::vector<std::string> processes;
  for (const std::string& process : list_directory("/proc")) {
    if (!parse_decimal(base_name(process))) continue;
    const auto holds_event = [](const std::string& descriptor) {
      const std::string target = link_target(descriptor);
      return contains(target, "[perf_event]") || contains(target, "bpf_link");
    };
    if (std::ranges::any_of(list_directory(process + "/fd"), holds_event)) {
      processes.push_back(fmt::format("{}/{}", trim(read_file(process + "/comm").value_or("")), base_name(process)));
    }
  }
  return processes;
}

}  // namespace

std::vector<std::string> Tracefs::profile(ProbeKind kind) const {
  const std::string text = read_or_empty(kind == ProbeKind::user ? "uprobe_profile" : "kprobe_profile");
  const auto lines = split(text, "\r\n");
  return {lines.begin(), lines.end()};
}

EventState Tracefs::state_of(const EventLine& line, std::string_view profile_line) const {
  const std::string folder = fmt::format("events/{}/{}/", line.group, line.event);
  EventState state{.enabled = read_or_empty(folder + "enable").starts_with('1'),
                   .filter = std::string(trim(read_or_empty(folder + "filter"))),
                   .triggers = triggers_in(read_or_empty(folder + "trigger"))};
  if (state.filter == "none") state.filter.clear();

  // `EVENT HITS MISSES`, or `PATH EVENT HITS`.
  const auto words = split(profile_line);
  if (words.size() == 3 && words[line.is_user() ? 1 : 0] == line.event) {
    state.hits = parse_decimal(words[line.is_user() ? 2 : 1]);
    if (!line.is_user()) state.misses = parse_decimal(words[2]);
  }
  return state;
}

std::vector<std::string> Tracefs::instances() const {
  std::vector<std::string> instances = list_directory(path_ + "/instances");
  instances.insert(instances.begin(), path_);
  return instances;
}

Result<void> Tracefs::release(const EventLine& line) const {
  for (const std::string& instance : instances()) {
    const std::string folder = fmt::format("{}/events/{}/{}", instance, line.group, line.event);
    for (const std::string& removal : removals_of_triggers(folder)) TRY(append_line(folder + "/trigger", removal));
    if (read_file(folder + "/enable").value_or("").starts_with('1')) TRY(append_line(folder + "/enable", "0"));
  }
  return {};
}

std::vector<Advice> Tracefs::describe_holders(const EventLine& line) const {
  std::vector<Advice> holders;
  for (const std::string& instance : instances()) {
    const std::string folder = fmt::format("{}/events/{}/{}", instance, line.group, line.event);
    const std::string enable = read_file(folder + "/enable").value_or("");
    const auto triggers = removals_of_triggers(folder);
    if (enable.starts_with('1'))
      holders.push_back(advice("It is enabled: echo 0 > {}", shell_word(folder + "/enable")));
    for (const std::string& removal : triggers)
      holders.push_back(
          advice("It has a trigger: echo {} >> {}", shell_word(removal), shell_word(folder + "/trigger")));
    if (contains(enable, "*") && triggers.empty()) {
      holders.push_back(advice("A trigger of another event switches it: grep -r {} {}/events/*/*/trigger",
                               line.full_name(), instance));
    }
  }
  if (!holders.empty())
    holders.push_back({"To disable the event and remove its own triggers first, use", Control::force});
  const std::string dynamic_events = read_or_empty("dynamic_events");
  for (const std::string_view other : split_lines(dynamic_events)) {
    const auto words = split(other);
    if (other.starts_with("e:") && words.size() > 1 && words[1] == line.group + "." + line.event) {
      holders.push_back(advice("The event probe {} is attached to it.", words[0].substr(2)));
    }
  }
  if (holders.empty()) {
    const auto suspects = processes_with_perf_events();
    holders.push_back(
        advice("perf or a BPF program has it open{}.", suspects.empty() ? "" : ", perhaps " + list_some(suspects, 5)));
  }
  return holders;
}

}  // namespace probeline
