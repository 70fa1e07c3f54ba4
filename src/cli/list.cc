#include "base/text.h"
#include "cli/actions.h"
#include "cli/json.h"

namespace probeline::cli {
namespace {

std::string point_text(const InstalledProbe& probe, Style style) {
  if (probe.kind != "kprobe" && probe.kind != "uprobe") return std::string(trim(probe.kind + " " + probe.location));
  return probe.point ? to_string(*probe.point, style) : probe.location + (probe.is_return ? "%return" : "");
}

std::string to_json_line(const InstalledProbe& probe) {
  JsonObject object;
  object.text("group", probe.group).text("event", probe.event);
  object.address("address", probe.address ? std::optional(probe.address->value) : std::nullopt);
  object.text("point", point_text(probe, Style::native)).frames(probe.frames).text_or_null("image", probe.image);
  object.text("kind", probe.kind)
      .text("location", probe.location)
      .flag("return", probe.is_return)
      .texts("fetches", probe.arguments);
  if (const auto& state = probe.state) {
    object.flag("enabled", state->enabled).number("hits", state->hits).number("misses", state->misses);
    object.flag("awaits_module", state->awaits_module)
        .text_or_null("filter", state->filter)
        .texts("triggers", state->triggers);
  }
  return object.line();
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

Result<void> list_cache(const Context& context, const std::string& filter) {
  for (const CachedSpecs& cached : TRY(list_cached(filter))) {
    if (!context.is_json())
      context.console.print(
          fmt::format("{} ({}):", cached.image.empty() ? "[kernel.kallsyms]" : cached.image, cached.build_id));
    for (const std::string& spec : cached.specs) {
      if (!context.is_json()) context.console.print(spec);
      if (context.is_json())
        context.console.write(JsonObject()
                                  .text_or_null("image", cached.image)
                                  .text("build_id", cached.build_id)
                                  .text("spec", spec)
                                  .line());
    }
  }
  return {};
}

}  // namespace

Result<void> run_list(const Context& context) {
  const Command& command = context.command;
  const std::string filter = either_filter(values_of(command.requests), "*");
  if (command.probe.cache) return list_cache(context, filter);
  const std::vector<InstalledProbe> probes =
      TRY(list_probes(context.session, filter, {.with_state = command.long_list, .module = command.target.name}));
  if (!probes.empty()) context.console.start_pager();
  for (const InstalledProbe& probe : probes) {
    if (context.is_json()) {
      context.console.write(to_json_line(probe));
      continue;
    }
    std::vector<std::string> names;
    for (const std::string& argument : probe.arguments) names.emplace_back(before_any(argument, "="));
    context.console.print(
        event_row(probe.group, probe.event, point_text(probe, command.probe.style), probe.image, names));
    if (probe.state) print_details(context.console, probe, *probe.state);
  }
  return {};
}

}  // namespace probeline::cli
