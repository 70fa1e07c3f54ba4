#include "cli/option_table.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "base/result.h"
#include "base/text.h"
#include "spec/condition.h"
#include "spec/filter.h"
#include "spec/spec.h"

namespace probeline::cli {
namespace {

Result<void> take_value(Command& command, const std::string& value, bool /*is_on*/) {
  command.requests.push_back({command.target, value});
  command.is_target_unused = false;
  return {};
}

/// Takes a value that `parse` accepts.
template <auto parse, auto... more>
Result<void> take(Command& command, const std::string& value, bool is_on) {
  TRY(parse(value, more...));
  return take_value(command, value, is_on);
}

template <Option::Apply take_given>
Result<void> take_optional(Command& command, const std::string& value, bool is_on) {
  return value.empty() ? Result<void>() : take_given(command, value, is_on);
}

Result<void> parse_point(const std::string& value) {
  if (!TRY(parse_spec(value)).arguments.empty()) return fail(EINVAL, "  Error: '--vars' doesn't accept arguments.");
  return {};
}

Result<void> add_filter(Command& command, const std::string& value, bool /*is_on*/) {
  command.filters.push_back(value);
  return Filter::parse(value).map([](const Filter& /*filter*/) {});
}

Result<int> parse_pid(const std::string& value) {
  const auto pid = parse_decimal(value);
  if (!pid || *pid == 0 || *pid > INT32_MAX) return fail(EINVAL, "  Error: '{}' is not a process id.", value);
  return static_cast<int>(*pid);
}

Result<void> set_module(Command& command, const std::string& value, bool /*is_on*/) {
  command.target = {Target::Kind::module, value};
  command.modules.push_back(value);
  command.is_target_unused = true;
  return {};
}

Result<void> add_source(Command& command, const std::string& value, bool /*is_on*/) {
  Options& options = command.session;
  (options.source_dir.empty() ? options.source_dir : options.more_sources.emplace_back()) = value;
  return {};
}

Result<void> set_program(Command& command, const std::string& value, bool /*is_on*/) {
  if (command.target.kind != Target::Kind::process) command.target.kind = Target::Kind::program;
  command.target.name = value;
  command.is_target_unused = true;
  return {};
}

Result<void> set_process(Command& command, const std::string& value, bool /*is_on*/) {
  const bool narrows = command.target.kind == Target::Kind::program && command.is_target_unused;
  command.target = {Target::Kind::process, narrows ? command.target.name : "", TRY(parse_pid(value))};
  command.scope.pid = command.target.pid;
  command.is_target_unused = true;
  return {};
}

/// A number with its unit; without one, seconds if `may_lack_unit`.
std::optional<std::chrono::nanoseconds> parse_time(const std::string& text, bool may_lack_unit) {
  static const std::map<std::string, double> units{{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  constexpr double longest_ns = 1e18;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const auto unit = units.find(*end == '\0' && may_lack_unit ? "s" : to_lower(trim(end)));
  if (error != std::errc() || unit == units.end() || !(number > 0 && number * unit->second < longest_ns))
    return std::nullopt;
  return std::chrono::nanoseconds(static_cast<std::int64_t>(number * unit->second));
}

Result<void> set_duration(Command& command, const std::string& value, bool /*is_on*/) {
  command.scope.duration = parse_time(value, true);
  if (!command.scope.duration)
    return fail(EINVAL, "  Error: --duration takes seconds, such as 5 or 0.5, not '{}'.", value);
  return {};
}

Result<void> set_slower_than(Command& command, const std::string& value, bool /*is_on*/) {
  command.slower_than = parse_time(value, false);
  if (!command.slower_than)
    return fail(EINVAL, "  Error: --slower-than takes a time with its unit, such as 300us, 50ms or 2s, not '{}'.",
                value);
  return {};
}

Result<void> set_depth(Command& command, const std::string& value, bool /*is_on*/) {
  constexpr std::uint64_t deepest = 64;
  const auto depth = parse_decimal(value);
  if (!depth || *depth > deepest)
    return fail(EINVAL, "  Error: --depth takes a number from 0 to {}, not '{}'.", deepest, value);
  command.depth = static_cast<unsigned>(*depth);
  return {};
}

Result<void> set_comm(Command& command, const std::string& value, bool /*is_on*/) {
  if (!std::exchange(command.scope.comm, value).empty())
    return fail(EINVAL, "  Error: --comm takes one name. For several, use --if 'comm == \"a\" || comm == \"b\"'.");
  return {};
}

Result<void> set_cgroup(Command& command, const std::string& value, bool /*is_on*/) {
  if (trim(value).empty() || !std::exchange(command.scope.cgroup, value).empty())
    return fail(EINVAL, "  Error: --cgroup takes one path, unit or container. That includes the cgroups below it.");
  return {};
}

Result<void> set_recording(Command& command, const std::string& value, bool /*is_on*/) {
  if (value.empty() || value == "-") return fail(EINVAL, "  Error: --record takes the name of a file.");
  command.scope.record_to = value;
  return {};
}

Result<void> set_max_overhead(Command& command, const std::string& value, bool /*is_on*/) {
  double percent = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), percent);
  if (error != std::errc() || (!trim(end).empty() && trim(end) != "%") || !(percent > 0 && percent <= 100))
    return fail(EINVAL, "  Error: --max-overhead takes a percentage of one CPU, above 0 and up to 100, not '{}'.",
                value);
  command.scope.max_overhead = percent / 100;
  return {};
}

Result<void> set_record_size(Command& command, const std::string& value, bool /*is_on*/) {
  static const std::map<std::string, unsigned> shifts{{"", 0},    {"k", 10},   {"kb", 10}, {"kib", 10}, {"m", 20},
                                                      {"mb", 20}, {"mib", 20}, {"g", 30},  {"gb", 30},  {"gib", 30}};
  constexpr std::uint64_t least_size = 16 << 10, largest_number = std::uint64_t{1} << 33;
  std::string_view rest = value;
  const std::uint64_t number = parse_decimal(consume_while(rest, is_digit)).value_or(0);
  const auto shift = shifts.find(to_lower(trim(rest)));
  if (shift == shifts.end() || number > largest_number || number << shift->second < least_size)
    return fail(EINVAL, "  Error: --record-size takes a size of 16K or more, such as 50M, not '{}'.", value);
  command.scope.record_size = number << shift->second;
  return {};
}

Result<void> set_patch(Command& command, const std::string& value, bool /*is_on*/) {
  if (value.empty() || !std::exchange(command.patch, value).empty())
    return fail(EINVAL, "  Error: --patch takes one file.");
  return {};
}

Result<void> set_max_hits(Command& command, const std::string& value, bool /*is_on*/) {
  command.scope.max_hits = parse_decimal(value).value_or(0);
  if (command.scope.max_hits == 0) return fail(EINVAL, "  Error: --max-hits takes a number above 0, not '{}'.", value);
  return {};
}

Result<void> add_condition(Command& command, const std::string& value, bool /*is_on*/) {
  command.conditions.push_back(value);
  return parse_condition(value).map([](const Condition& /*condition*/) {});
}

Result<void> set_returns(Command& command, const std::string& value, bool /*is_on*/) {
  command.returns = value;
  return parse_wanted_return(value).map([](const auto& /*wanted*/) {});
}

Result<void> set_namespace(Command& command, const std::string& value, bool /*is_on*/) {
  command.target.pid = TRY(parse_pid(value));
  return {};
}

Result<void> set_format(Command& command, const std::string& value, bool /*is_on*/) {
  constexpr std::array<std::string_view, 6> names{"text", "perf", "json", "folded", "lcov", "html"};
  const auto* const name = std::ranges::find(names, to_lower(value));
  if (name == names.end())
    return fail(EINVAL, "  Error: --format is text, perf, json, folded, lcov or html, not '{}'.", value);
  command.format = static_cast<Format>(name - names.begin());
  return {};
}

Result<void> set_max_probes(Command& command, const std::string& value, bool /*is_on*/) {
  const auto count = parse_decimal(value);
  if (!count) return fail(EINVAL, "  Error: option `max-probes' expects a numerical value");
  command.probe.max_probes = *count == 0 ? ProbeOptions().max_probes : *count;
  return {};
}

template <int step>
Result<void> change_verbosity(Command& command, const std::string& /*value*/, bool is_on) {
  if (is_on && command.verbosity * step < 0) return fail(EINVAL, "  Error: -v and -q are exclusive.");
  command.verbosity = is_on ? command.verbosity + step : 0;
  return {};
}

void assign(bool& member, const std::string& /*value*/, bool is_on) { member = is_on; }
void assign(std::string& member, const std::string& value, bool /*is_on*/) { member = value; }
void assign(std::vector<std::string>& member, const std::string& value, bool /*is_on*/) { member.push_back(value); }

/// Sets the member of Command that `path` leads to.
template <auto... path>
Result<void> set(Command& command, const std::string& value, bool is_on) {
  assign((command.*....*path), value, is_on);
  return {};
}

template <auto... path>
Result<void> clear(Command& command, const std::string& value, bool is_on) {
  return set<path...>(command, value, !is_on);
}

constexpr auto session = &Command::session;
constexpr auto probe = &Command::probe;
constexpr Action modifier = Action::none;
constexpr bool perfs = true;
constexpr bool ours = false;

template <Action... wanted>
bool is(Action action) {
  return ((action == wanted) || ...);
}

bool can_be_redacted(Action action) {
  return chooses_tasks(action) || action == Action::explain || action == Action::report;
}

// clang-format off
constexpr auto options = std::to_array<Option>({
  {'a', "add", "SPEC", "install probes", Action::add, take<parse_spec, Dialect::tracefs>, perfs},
  {'D', "definition", "SPEC", "print the tracefs lines, and install nothing", Action::define, take<parse_spec, Dialect::tracefs>, perfs},
  {'d', "del", "FILTER", "delete the matching events", Action::remove, take<Filter::parse>, perfs},
  {'l', "list", "[FILTER]", "list the probes in tracefs, whoever added them", Action::list, take_optional<take<Filter::parse>>, perfs},
  {'L', "line", "RANGE", "show source, numbering the lines that can be probed", Action::lines, take<parse_line_range>, perfs},
  {'V', "vars", "SPEC", "show the variables that can be recorded", Action::variables, take<parse_point>, perfs},
  {'F', "funcs", "[FILTER]", "list function symbols", Action::functions, take_optional<take<Filter::parse>>, perfs},
  {0, "apply", "FILE", "install what -D --format=json wrote, without debug information", Action::apply, take_value},
  {0, "resolve", "", "show the frames of each ADDRESS that follows, or of each line of input", Action::resolve},
  {0, "decode", "[FILE]", "copy a kernel log, adding source frames to its stack traces", Action::decode, take_optional<take_value>},
  {0, "explain", "[FILE]", "say what each oops, warning or sanitizer report in a kernel log shows", Action::explain, take_optional<take_value>},
  {0, "annotate", "FUNC", "show a function's instructions beside its source", Action::annotate, take_value},
  {0, "trace", "SPEC", "print live hits, and leave nothing behind; repeatable", Action::trace, take<parse_spec, Dialect::live>},
  {0, "why", "[SYSCALL|FUNC|LINE|drop]", "follow an error or a slow call to its line and its cause; alone, a command's failures", Action::why, take_optional<take_value>},
  {0, "stuck", "", "show the tasks that hang now, and who they wait for", Action::stuck},
  {0, "time", "FUNC[:A..B]", "time a function, or from one of its lines to another; repeatable", Action::time, take_value},
  {0, "cover", "[FUNC|FILE[:A-B]]", "show source with how often each line ran; repeatable", Action::cover, take_optional<take_value>},
  {0, "patch", "FILE", "cover the lines that a unified diff adds, and list those that never ran", Action::cover, set_patch},
  {0, "steps", "FUNC", "show each call line by line, with times and changed values", Action::steps, take_value},
  {0, "report", "FILE", "print a recording, with the debug information that is available here", Action::report, take_value},
  {0, "stacks", "PID", "show every thread's stack, now", Action::stacks, set_process},
  {0, "build-id", "", "print the target's build-id", Action::build_id},
  {0, "find-debug", "", "print the path of the target's debug file; -v explains", Action::find_debug},
  {0, "index", "", "build the target's whole index now", Action::index},
  {'h', "help", "", "show this help", Action::help},
  {0, "version", "", "show the version", Action::version},

  {'k', "vmlinux", "FILE", "the kernel image or its debug package (default: the running kernel's)", modifier, set<session, &Options::vmlinux>, perfs},
  {'m', "module", "NAME|PATH", "target a module; repeatable for logs", modifier, set_module, perfs},
  {'x', "exec", "NAME|PATH", "target a program or library", modifier, set_program, perfs},
  {'p', "pid", "PID", "target the images that a process has mapped", modifier, set_process},
  {0, "target-ns", "PID", "look paths up in that process's mount namespace", modifier, set_namespace, perfs},
  {'s', "source", "DIR", "the source tree, or its tarball or package; repeatable", modifier, add_source, perfs},
  {0, "fetch", "", "download the debug files and source that the kernel lacks here", modifier, set<session, &Options::fetch>},
  {0, "core", "FILE", "with --explain and --stuck: a kernel's crash dump, in the place of its log and memory", modifier, set<&Command::core>, ours, is<Action::explain, Action::stuck>},
  {0, "debug-dir", "DIR", "a root like /usr/lib/debug; repeatable", modifier, set<session, &Options::debug_dirs>},
  {0, "symfs", "DIR", "look for images and debug files under this root", modifier, set<session, &Options::symfs>, perfs},
  {0, "tracefs", "DIR", "tracefs, or a plain folder in its place", modifier, set<session, &Options::tracefs>},
  {0, "kallsyms", "FILE", "a saved kallsyms, for another boot's addresses", modifier, set<session, &Options::kallsyms>},
  {0, "in", "FUNC", "keep only the sites inside this function (a glob)", modifier, set<probe, &ProbeOptions::inside>, ours, is<Action::add, Action::define, Action::lines, Action::variables, Action::trace, Action::why, Action::time, Action::cover, Action::steps>},
  {0, "no-inlines", "", "leave out a function's inlined copies", modifier, set<probe, &ProbeOptions::no_inlines>, perfs},
  {0, "max-probes", "N", "allow this many sites for a spec (default 128)", modifier, set_max_probes, perfs},
  {0, "allow-missing", "", "record 0xdeade12d where an argument is unavailable", modifier, set<probe, &ProbeOptions::allow_missing>, ours, is<Action::add, Action::define, Action::trace, Action::cover>},
  {'f', "force", "", "number an event whose name is taken; delete one that is in use; place a risky probe", modifier, set<probe, &ProbeOptions::force>, perfs},
  {'n', "dry-run", "", "do everything but write", modifier, set<probe, &ProbeOptions::dry_run>, perfs},
  {0, "cache", "", "also keep what is added; list or delete what was kept", modifier, set<probe, &ProbeOptions::cache>, perfs},
  {0, "bootconfig", "", "with -D: print bootconfig syntax", modifier, set<&Command::bootconfig>, perfs},
  {0, "long", "", "with -l: frames, fetches, state and counts too; with --why: the whole path; with --explain and --stuck: every frame", modifier, set<&Command::long_list>, ours, is<Action::list, Action::why, Action::report, Action::explain, Action::stuck>},
  {0, "externs", "", "with -V: file-scope variables too", modifier, set<&Command::externs>, perfs},
  {0, "range", "", "with -V: where each variable has a value", modifier, set<&Command::range>, perfs},
  {0, "filter", "FILTER", "with -V and -F: which names to show", modifier, add_filter, perfs},
  {0, "samples", "FILE", "with --annotate: sampled addresses, one a line", modifier, set<&Command::samples>, ours, is<Action::annotate>},
  {0, "comm", "NAME", "trace only the tasks of this name", modifier, set_comm, ours, chooses_tasks},
  {0, "cgroup", "PATH", "trace only the tasks in this cgroup, systemd unit or container", modifier, set_cgroup, ours, chooses_tasks},
  {0, "duration", "SECONDS", "end the trace after this time", modifier, set_duration, ours, runs_probes},
  {0, "max-hits", "N", "end the trace after this many hits", modifier, set_max_hits, ours, runs_probes},
  {0, "if", "CONDITION", "only hits or calls such as 'count > 4096 && comm == \"dd\"'", modifier, add_condition, ours, runs_probes},
  {0, "record", "FILE", "also keep what is seen, for --report on this machine or another", modifier, set_recording, ours, chooses_tasks},
  {0, "record-size", "SIZE", "with --record: keep only the newest results that fit, such as 50M", modifier, set_record_size, ours, runs_probes},
  {0, "max-overhead", "PERCENT", "past this share of a CPU, drop the hottest probes that were not named (default 20; 100 for no bound)", modifier, set_max_overhead, ours, runs_probes},
  {0, "no-counts", "", "with --cover: only whether a line ran, so that its probes can go", modifier, clear<&Command::counts>, ours, is<Action::cover>},
  {0, "redact", "", "leave out buffers, paths, network addresses and kernel pointers", modifier, set<&Command::redact>, ours, can_be_redacted},
  {0, "stack", "", "with --trace and --why: the kernel and user stack", modifier, set<&Command::stack>, ours, is<Action::trace, Action::why>},
  {0, "count-by", "ARGUMENT", "with --trace and --time: group by a value, or comm, pid, tid, cpu, event or point", modifier, set<&Command::count_by>, ours, is<Action::trace, Action::time>},
  {0, "hist", "ARGUMENT", "with --trace: a histogram of a value", modifier, set<&Command::hist>, ours, is<Action::trace>},
  {0, "returns", "VALUE", "only calls that return EINVAL, -22, '<0' and so on (--why: any error)", modifier, set_returns, ours, is<Action::why, Action::steps, Action::time>},
  {0, "slower-than", "TIME", "only calls that take longer, such as 50ms", modifier, set_slower_than, ours, is<Action::why, Action::steps, Action::time>},
  {0, "rerun", "", "with --why: the command may be run again, to look deeper", modifier, set<&Command::rerun>, ours, is<Action::why>},
  {0, "depth", "N", "how many calls down --why and --steps go", modifier, set_depth, ours, is<Action::why, Action::steps>},
  {0, "privacy", "", "withhold the strings of labels that are not public (the default); --no-privacy shows them", modifier, set<&Command::privacy>, ours, is<Action::trace, Action::stacks, Action::why>},
  {0, "demangle", "", "demangle a program's symbols (the default)", modifier, set<session, &Options::demangle>, perfs},
  {0, "demangle-kernel", "", "demangle the kernel's symbols", modifier, set<session, &Options::demangle_kernel>, perfs},
  {0, "format", "FORMAT", "text, perf (perf's exact text), json (an object a line), folded (stacks), lcov (coverage) or html (one page)", modifier, set_format},
  {0, "no-index", "", "neither read nor write the index on disk", modifier, clear<session, &Options::use_index>},
  {'v', "verbose", "", "explain each step", modifier, change_verbosity<1>, perfs},
  {'q', "quiet", "", "print nothing but results, and that hits were lost", modifier, change_verbosity<-1>, perfs},
});
// clang-format on

}  // namespace

std::span<const Option> option_table() { return options; }

}  // namespace probeline::cli
