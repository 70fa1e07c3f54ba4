#include "tracefs/installed_probes.h"

#include <set>

#include "base/report.h"
#include "resolve/frames.h"
#include "resolve/points.h"

namespace probeline {
namespace {

Result<ImageAddress> place_in_program(Workspace& workspace, const UserLocation& location) {
  OpenImage* program = TRY(workspace.open({Target::Kind::program, location.path}));
  const auto address = program->from_file_offset(location.offset);
  if (!address)
    return fail(ErrorKind::not_found, "The offset {:#x} is outside {}.", location.offset.value, location.path);
  return ImageAddress{program, *address};
}

Result<ImageAddress> place_in_kernel(Workspace& workspace, KernelLocation location, const ListOptions& options) {
  if (location.symbol.empty()) {
    // The kernel reads an address back hashed to 32 bits.
    if (location.offset <= UINT32_MAX)
      return fail(ErrorKind::not_found, "The kernel hides the address of a probe that was given as one.");
    if (workspace.options().kallsyms.empty() && !workspace.kernel().is_running())
      return ImageAddress{TRY(workspace.open({})), {location.offset}};
    return workspace.from_runtime({location.offset});
  }
  if (location.module.empty() && TRY(workspace.open({}))->symbols().named(location.symbol).empty() &&
      workspace.kernel().kallsyms()) {
    if (const auto found = workspace.kernel().kallsyms()->named(location.symbol); found.size() == 1)
      location.module = found.front().module;
  }
  if (!options.module.empty() && TRY(workspace.open({Target::Kind::module, options.module}))->name == location.module) {
    location.module = options.module;
  }
  OpenImage* image =
      TRY(workspace.open(location.module.empty() ? Target{} : Target{Target::Kind::module, location.module}));
  const auto symbols = image->symbols().named(location.symbol);
  if (symbols.size() != 1)
    return fail(ErrorKind::not_found, "{} is the name of {} in {}.", location.symbol,
                symbols.empty() ? "no symbol" : "several symbols", image->name);
  if (image->has_made_up_addresses) return fail(ErrorKind::needs_root, "kallsyms hides its addresses.");
  return ImageAddress{image, symbols.front()->address + location.offset};
}

Result<ImageAddress> place(Workspace& workspace, const EventLine& line, const ListOptions& options) {
  if (const auto user = line.is_user() ? parse_user_location(line.location) : std::nullopt)
    return place_in_program(workspace, *user);
  if (const auto kernel = line.is_user() ? std::nullopt : parse_kernel_location(line.location))
    return place_in_kernel(workspace, *kernel, options);
  return fail(ErrorKind::invalid, "'{}' is no location that the kernel would print.", line.location);
}

InstalledProbe as_the_kernel_has_it(const EventLine& line) {
  InstalledProbe probe{.kind = line.is_user() ? "uprobe" : "kprobe",
                       .group = line.group,
                       .event = line.event,
                       .location = line.location,
                       .is_return = line.is_return,
                       .arguments = line.arguments};
  // The kernel names what was written without a name; a plain folder does not.
  for (std::size_t index = 0; index < probe.arguments.size(); ++index) {
    if (!contains(before_any(probe.arguments[index], "\""), "="))
      probe.arguments[index].insert(0, fmt::format("arg{}=", index + 1));
  }
  return probe;
}

EventState state_of(Workspace& workspace, const Tracefs& tracefs, const EventLine& line,
                    std::string_view profile_line) {
  EventState state = tracefs.state_of(line, profile_line);
  const auto location =
      line.is_user() || tracefs.is_plain_folder() ? std::nullopt : parse_kernel_location(line.location);
  state.awaits_module = location && !location->module.empty() &&
                        std::ranges::count(workspace.kernel().loaded_modules(), location->module) == 0;
  return state;
}

/// Reads the units that the probes are in on all cores, so that resolving them one by one finds each ready.
void read_units_ahead(const std::vector<Result<ImageAddress>>& places) {
  std::map<OpenImage*, std::vector<std::uint64_t>> units;
  for (const Result<ImageAddress>& placed : places) {
    if (const auto offset = placed ? placed->image->unit_offset_for(placed->address) : std::nullopt)
      units[placed->image].push_back(*offset);
  }
  for (auto& [image, offsets] : units) {
    sort_unique(offsets);
    (*image->dwarf())->units(offsets);
  }
}

void resolve_all(Workspace& workspace, const std::vector<Result<ImageAddress>>& places,
                 std::vector<InstalledProbe>& probes) {
  std::set<std::string> said;
  const auto say_once = [&](const Error& error) {
    if (said.insert(error.message).second) note(workspace.options(), "{}", error);
  };
  read_units_ahead(places);
  for (std::size_t index = 0; InstalledProbe & probe : probes) {
    const Result<ImageAddress>& placed = places[index++];
    const auto position = placed ? placed->image->locate(placed->address) : fail(placed.error());
    if (!position) {
      say_once(position.error());
      continue;
    }
    const Image& image = *placed->image;
    if (const auto debug = placed->image->dwarf(); !debug && (image.is_in_kernel() || image.debug))
      say_once(debug.error());
    if (image.kind == Image::Kind::module) probe.image = image.name;
    if (image.kind == Image::Kind::program) probe.image = parse_user_location(probe.location)->path;
    probe.address = position->address;
    probe.point = point_of(*position, probe.is_return ? "" : probe.event);
    probe.point->is_return = probe.is_return;
    probe.frames = frames_of(*position);
  }
}

}  // namespace

Result<std::vector<InstalledProbe>> read_installed_probes(Workspace& workspace, const Tracefs& tracefs,
                                                          const Filter& filter, const ListOptions& options) {
  // A folder may be a copy from any machine, whose offsets mean nothing in this one's kernel.
  const bool knows_kernel =
      !tracefs.is_plain_folder() || !workspace.options().vmlinux.empty() || !workspace.options().kallsyms.empty();

  std::vector<InstalledProbe> probes;
  std::vector<Result<ImageAddress>> places;
  for (const ProbeKind kind : {ProbeKind::kernel, ProbeKind::user}) {
    const std::vector<Installed> installed = TRY(tracefs.read(kind, [&](const std::string& text) {
      note(workspace.options(), "This line of the {}probe_events defines no named probe: {}",
           kind == ProbeKind::user ? 'u' : 'k', text);
    }));
    std::vector<std::string> profile = options.with_state ? tracefs.profile(kind) : std::vector<std::string>();
    profile.resize(installed.size());
    std::vector<std::pair<std::string_view, std::size_t>> order;
    for (const Installed& entry : installed) order.emplace_back(entry.text, order.size());
    std::ranges::sort(order);
    for (const auto& [text, index] : order) {
      const EventLine& line = installed[index].line;
      if (!filter.matches({line.event, line.full_name()})) continue;
      probes.push_back(as_the_kernel_has_it(line));
      if (options.with_state) probes.back().state = state_of(workspace, tracefs, line, profile[index]);
      places.push_back(knows_kernel || line.is_user() || (!options.module.empty() && contains(line.location, ":"))
                           ? place(workspace, line, options)
                           : fail(ErrorKind::no_data, "{} is a saved folder.", tracefs.path(),
                                  Advice{"To see source lines, name its kernel with", Control::vmlinux}));
    }
  }
  resolve_all(workspace, places, probes);
  if (!options.with_state) return probes;
  for (const auto& [kind, line] : tracefs.other_events()) {
    if (!filter.matches({line.event, line.full_name()})) continue;
    probes.push_back({.kind = kind,
                      .group = line.group,
                      .event = line.event,
                      .location = line.location,
                      .arguments = line.arguments,
                      .state = tracefs.state_of(line)});
  }
  return probes;
}

}  // namespace probeline
