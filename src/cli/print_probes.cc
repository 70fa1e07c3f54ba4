// Probes, lines and variables as text, in perf's layout.
#include <algorithm>

#include "base/text.h"
#include "cli/printers.h"

namespace probeline::cli {
namespace {

/// `  GROUP:EVENT (on POINT in IMAGE with ARGUMENT...)`
std::string event_row(std::string_view group, std::string_view event, std::string_view point, std::string_view image,
                      const std::vector<std::string>& arguments) {
  return fmt::format("  {:20} (on {}{}{}{}{})", fmt::format("{}:{}", group, event), point, image.empty() ? "" : " in ",
                     image, arguments.empty() ? "" : " with ", join(arguments, " "));
}

void print_details(Console& console, const InstalledProbe& probe, const EventState& state) {
  const auto row = [&](std::string_view label, std::string_view text) {
    console.print(fmt::format("      {:9} {}", label, text));
  };
  if (!probe.location.empty()) row("location", probe.location);
  for (const Frame& frame : probe.frames) row(&frame == probe.frames.data() ? "frames" : "", describe(frame));
  for (const std::string& argument : probe.arguments)
    row(&argument == probe.arguments.data() ? "records" : "", argument);
  std::vector<std::string> facts{state.enabled ? "enabled" : "disabled"};
  if (state.awaits_module) facts.emplace_back("its module is not loaded");
  if (state.hits) facts.push_back(counted(*state.hits, "hit"));
  if (state.misses) facts.push_back(counted(*state.misses, "miss", "misses"));
  row("state", join(facts, ", "));
  if (!state.filter.empty()) row("filter", state.filter);
  for (const std::string& trigger : state.triggers) row("trigger", trigger);
}

void print_variables(const Context& context, const SiteVariables& found) {
  std::vector<std::string> rows;
  for (const ListedVariable& variable : found.variables) {
    std::string row = fmt::format("{}\t{}", variable.type, variable.name);
    if (context.command.range && variable.external) row.insert(0, "[EXT]\t");
    if (context.command.range && !variable.external) {
      std::vector<std::string> ranges;
      for (const auto& [low, high] : variable.ranges) ranges.push_back(fmt::format("{}-{}", low, high));
      row = fmt::format("[{}]\t{}\t@<{}+[{}]>", variable.available ? "VAL" : "INV", row, found.site.symbol,
                        join(ranges, ","));
    }
    if (variable.available || (context.command.range && !variable.external && !variable.ranges.empty()))
      rows.push_back(std::move(row));
  }
  std::ranges::sort(rows);
  if (rows.empty()) rows.emplace_back("(No matched variables)");
  context.console.print(fmt::format("\t@<{}+{}>", found.site.symbol, found.site.offset));
  for (const std::string& row : rows) context.console.print("\t\t" + row);
}

}  // namespace

std::string point_text(const InstalledProbe& probe, Style style) {
  if (probe.kind != "kprobe" && probe.kind != "uprobe") return std::string(trim(probe.kind + " " + probe.location));
  return probe.point ? to_string(*probe.point, style) : probe.location + (probe.is_return ? "%return" : "");
}

void print_added(const Context& context, const std::vector<Probe>& probes) {
  if (context.is_json()) {
    for (const Probe& probe : probes) print_json(context, probe);
    return;
  }
  std::string text = probes.size() > 1 ? "Added new events:\n" : "Added new event:\n";
  for (const Probe& probe : probes) {
    text +=
        printable(event_row(probe.group, probe.event, probe.requested_point, probe.image, probe.requested_arguments)) +
        "\n";
  }
  context.console.say(
      fmt::format("{}\nYou can now use it in all perf tools, such as:\n\n\tperf record -e {}:{} -aR sleep 1\n", text,
                  probes.back().group, probes.back().event));
  if (context.command.probe.dry_run) context.console.notice({.cause = "This was a dry run: nothing was written."});
}

Result<void> print_bootconfig(const Context& context, const std::vector<Probe>& probes) {
  std::vector<std::pair<std::string, std::vector<std::string>>> events;
  for (const Probe& probe : probes) {
    if (probe.definition.empty()) continue;
    if (contains(probe.location, "/")) return fail(EINVAL, "Error: --bootconfig doesn't support uprobes.");
    std::string body = probe.location + (probe.is_return ? "%return" : "");
    for (const std::string& argument : probe.arguments) body += " " + argument;
    if (contains(body, "'")) return fail(EINVAL, "bootconfig cannot quote the ' in {}.", probe.spec);
    if (events.empty() || events.back().first != probe.event)
      events.emplace_back(probe.event, std::vector<std::string>());
    events.back().second.push_back(fmt::format("'{}'", body));
  }
  for (const auto& [event, bodies] : events)
    context.console.print(fmt::format("ftrace.event.kprobes.{}.probe = {}", event, join(bodies, ", ")));
  return {};
}

void print_word(const Context& context, std::string_view key, std::string_view word) {
  context.console.write(context.is_json() ? JsonObject().text(key, word).line() : printable(word) + "\n");
}

void print_text(const Context& context, const Probe& probe) {
  if (probe.skipped.empty()) context.console.print(probe.definition);
}

void print_text(const Context& context, const InstalledProbe& probe) {
  std::vector<std::string> names;
  for (const std::string& argument : probe.arguments) names.emplace_back(before_any(argument, "="));
  context.console.print(
      event_row(probe.group, probe.event, point_text(probe, context.command.probe.style), probe.image, names));
  if (probe.state) print_details(context.console, probe, *probe.state);
}

void print_text(const Context& context, const CachedSpecs& cached) {
  context.console.print(
      fmt::format("{} ({}):", cached.image.empty() ? "[kernel.kallsyms]" : cached.image, cached.build_id));
  for (const std::string& spec : cached.specs) context.console.print(spec);
}

void print_text(const Context& context, const Deletion& deletion) {
  const ProbeOptions& options = context.command.probe;
  const std::string_view verb = options.dry_run && options.style != Style::perf ? "Would remove" : "Removed";
  for (const std::string& name : deletion.removed)
    context.console.say(compose("{} {}event: {}", verb, options.cache ? "cached " : "", name));
}

void print_text(const Context& context, const std::vector<Listing>& listings) {
  Console& console = context.console;
  bool has_marks = false;
  for (const Listing& listing : listings) {
    const std::string& path = listing.path.empty() ? listing.file : listing.path;
    console.print(
        fmt::format("<{}{}{}:{}>", listing.function, listing.function.empty() ? "" : "@", path, listing.start));
    for (const ListedLine& line : listing.lines) {
      has_marks |= line.traceable && !line.probeable;
      const std::string number = line.traceable ? fmt::format("{:7}{}", line.number, line.probeable ? "" : "*") : "";
      console.print(fmt::format("{:8} {}", number, line.source.value_or("")),
                    line.traceable ? Colour::plain : Colour::blue);
    }
  }
  if (has_marks) console.print("* Only --trace takes this line.", Colour::dim);
}

void print_text(const Context& context, const std::string& spec, const std::vector<SiteVariables>& sites) {
  context.console.print("Available variables at " + spec);
  for (const SiteVariables& found : sites) print_variables(context, found);
}

void print_text(const Context& context, const MappedImage& image) {
  context.console.print(fmt::format("{} {}", image.build_id.empty() ? "-" : image.build_id, image.path));
}

}  // namespace probeline::cli
