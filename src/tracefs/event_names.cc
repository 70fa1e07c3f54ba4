#include "tracefs/event_names.h"

#include <map>

#include "spec/event_name.h"

namespace probeline {
namespace {

/// Counts `number` up from where the last search for this name ended.
Result<std::string> free_name(const std::string& wanted, ProbeKind kind, const TakenNames& taken, unsigned& number) {
  constexpr unsigned most_numbers = 1 << 16;
  if (!taken.contains({kind, wanted})) return wanted;
  while (++number < most_numbers) {
    if (std::string name = numbered_event_name(wanted, number); !taken.contains({kind, name})) return name;
  }
  return fail(ErrorKind::too_many, "Too many events are on the same function {}.", wanted);
}

}  // namespace

std::string wanted_event_name(const Spec& spec, const ResolvedSite& site, Style style) {
  const Place& place = spec.place;
  const std::string_view return_suffix = place.is_return ? "__return" : "";
  if (!spec.event.empty()) return event_name(spec.event, return_suffix);
  if (place.kind == Place::Kind::address) return event_name(fmt::format("abs_{:x}", place.number), return_suffix);
  const bool is_typed = !place.function.empty() && (!is_glob(place.function) || contains(place.function, "operator"));
  const bool is_symbol_entry =
      site.is_entry && site.scope == site.position.real && glob_matches(place.function, site.position.symbol_name);
  const std::string function = is_typed          ? place.function
                               : is_symbol_entry ? site.position.symbol_name
                                                 : site.function_name();
  if (place.kind != Place::Kind::line || site.scope == none || (place.function.empty() && style == Style::perf))
    return event_name(function, return_suffix);
  const Function& definition = site.position.unit->function_of(site.scope);
  return event_name(function, definition.owns(site.source)
                                  ? fmt::format("_L{}", site.source.line - definition.declaration.line)
                                  : "");
}

Result<void> name_events(std::vector<DraftProbe>& probes, TakenNames& taken, bool force, const Features& features) {
  std::map<std::tuple<std::string, std::string, std::string>, std::string> shared;
  std::map<std::string, unsigned> last_numbers;
  bool is_first = true;
  for (DraftProbe& probe : probes) {
    if (probe.definition.empty()) continue;
    EventLine& line = probe.line;
    const auto key = std::tuple(line.group, line.event, signature_of(line));
    if (!features.multi_probe_events || !shared.contains(key)) {
      if (is_first && !force && taken.contains({kind_of(line), line.event})) {
        return fail(ErrorKind::name_taken, "Error: event \"{}\" already exists.", line.event,
                    Advice{compose("Name the new one, as in NAME={}, or have it numbered with", probe.requested_point),
                           Control::force},
                    Advice{"If the other one is installed, remove it with", Control::remove, line.event});
      }
      shared[key] = TRY(free_name(line.event, kind_of(line), taken, last_numbers[line.event]));
      taken.emplace(kind_of(line), shared[key]);
    }
    is_first = false;
    probe.event = line.event = shared[key];
    probe.definition = TRY(format_event_line(line));
  }
  return {};
}

}  // namespace probeline
