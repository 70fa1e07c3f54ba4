// One text file for each build-id; Documentation/formats.md describes it.
#include "tracefs/probe_cache.h"

#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "session/anchors.h"
#include "tracefs/event_line.h"

namespace probeline {
namespace {

constexpr std::string_view heading = "probeline-cache ";
constexpr std::string_view version = "1";
constexpr std::string_view kernel_label = "[kernel.kallsyms]";

struct Entry {
  std::string spec;
  std::vector<EventLine> lines;

  bool matches(const Filter& filter) const {
    return std::ranges::any_of(lines, [&](const EventLine& line) {
      return filter.matches({line.event, line.full_name(), spec});
    });
  }
};

struct Store {
  std::string image;
  std::vector<Entry> entries;
};

std::string directory() { return environment("HOME") + "/.debug/probeline"; }

Result<Store> read_store(const std::string& path) {
  Store store;
  const auto status = file_status(path);
  if (!status) return store;
  if (!is_trusted(*status) || !is_our_place(directory()))
    return fail(ErrorKind::forbidden, "{} is not used: another user can write it.", path);
  const std::string text = TRY(read_file(path));
  bool has_heading = false;
  for (std::string_view line : split_lines(text)) {
    line = trim(line);
    if (consume(line, heading)) {
      if (line != version)
        return fail(ErrorKind::unsupported, "{} has format version {}, which takes a newer probe.", path, line);
      has_heading = true;
    } else if (consume(line, "image ")) {
      store.image = line;
    } else if (consume(line, "spec ")) {
      store.entries.push_back({std::string(line)});
    } else if (const auto parsed = parse_event_line(line);
               parsed && !store.entries.empty() && (!parsed->is_user() || parse_user_location(parsed->location))) {
      store.entries.back().lines.push_back(*parsed);
    } else if (!line.empty()) {
      return fail(ErrorKind::damaged, "{} is damaged at '{}'.", path, line);
    }
  }
  if (!has_heading) return fail(ErrorKind::damaged, "{} lacks its first line, '{}{}'.", path, heading, version);
  return store;
}

Result<void> write_store(const std::string& path, const Store& store) {
  if (store.entries.empty()) return unlink(path.c_str()) == 0 ? Result<void>() : fail_errno("remove", path);
  std::string text = fmt::format("{}{}\nimage {}\n", heading, version, store.image);
  for (const Entry& entry : store.entries) {
    text += fmt::format("spec {}\n", entry.spec);
    for (const EventLine& line : entry.lines) text += TRY(format_event_line(line)) + "\n";
  }
  if (!is_our_place(directory())) return fail(ErrorKind::forbidden, "Another user can write to {}.", directory());
  TRY(make_private_directories(directory()));
  return replace_file(path, text);
}

std::string one_line(std::string_view spec) {
  const auto words = split(spec);
  return join({words.begin(), words.end()}, " ");
}

std::vector<std::string> store_paths() {
  std::vector<std::string> paths = list_directory(directory());
  std::erase_if(paths, [](const std::string& path) { return !std::ranges::all_of(base_name(path), is_hex_digit); });
  return paths;
}

}  // namespace

Result<void> cache_probes(const std::vector<DraftProbe>& probes) {
  std::map<std::string, std::vector<const DraftProbe*>> by_build;
  for (const DraftProbe& probe : probes) {
    if (!probe.definition.empty()) by_build[probe.build_id].push_back(&probe);
  }
  for (const auto& [build_id, same_build] : by_build) {
    const DraftProbe& first = *same_build.front();
    if (build_id.empty())
      return fail(ErrorKind::no_data, "The image of '{}' has no build-id to keep it under.", first.spec);
    const std::string path = join_path(directory(), build_id);
    Store store = TRY(read_store(path));
    store.image = first.image.empty() ? kernel_label : first.image;
    Entry entry{one_line(first.spec)};
    for (const DraftProbe* probe : same_build) entry.lines.push_back(probe->line);
    std::erase_if(store.entries, [&](const Entry& old) { return old.spec == entry.spec; });
    store.entries.push_back(std::move(entry));
    TRY(write_store(path, store));
  }
  return {};
}

std::vector<DraftProbe> find_cached_probes(Workspace& workspace, const Target& target, const Spec& spec) {
  std::vector<DraftProbe> probes;
  const auto opened = workspace.open(target);
  if (!opened || (*opened)->build_id.empty()) return probes;
  const Image& image = **opened;
  const auto store = read_store(join_path(directory(), image.build_id));
  if (!store) warn(workspace.options(), "{}", store.error());
  const bool is_by_name = spec.place.kind == Place::Kind::marker;
  for (const Entry& entry : store.value_or(Store()).entries) {
    for (EventLine line : entry.lines) {
      const bool is_wanted =
          is_by_name ? glob_matches(spec.place.function, line.event) && glob_matches(spec.place.provider, line.group)
                     : !image.debug && entry.spec == one_line(spec.text);
      if (!is_wanted) continue;
      if (is_by_name && !spec.group.empty()) line.group = spec.group;
      if (is_by_name && !spec.event.empty()) line.event = spec.event;
      // The same build may be at another path by now.
      if (line.is_user()) line.location = image.name + line.location.substr(line.location.rfind(':'));
      probes.push_back({{.spec = spec.text,
                         .group = line.group,
                         .event = line.event,
                         .definition = format_event_line(line).value_or(""),
                         .build_id = image.build_id,
                         .image = image_label(image),
                         .requested_point = spec.place_text},
                        line});
      for (const Argument& argument : spec.arguments) probes.back().requested_arguments.push_back(argument.text);
    }
  }
  if (!probes.empty()) note(workspace.options(), "Using the cached definition of '{}'.", spec.text);
  return probes;
}

Result<std::vector<std::string>> remove_cached_probes(const Filter& filter, bool dry_run) {
  std::vector<std::string> removed;
  for (const std::string& path : store_paths()) {
    Store store = TRY(read_store(path));
    const auto count = std::erase_if(store.entries, [&](const Entry& entry) {
      if (entry.matches(filter)) removed.push_back(entry.spec);
      return entry.matches(filter);
    });
    if (count != 0 && !dry_run) TRY(write_store(path, store));
  }
  return removed;
}

Result<std::vector<CachedSpecs>> read_cached_specs(const Filter& filter) {
  std::vector<CachedSpecs> listed;
  for (const std::string& path : store_paths()) {
    const Store store = TRY(read_store(path));
    CachedSpecs specs{store.image == kernel_label ? "" : store.image, std::string(base_name(path))};
    for (const Entry& entry : store.entries) {
      if (entry.matches(filter)) specs.specs.push_back(entry.spec);
    }
    if (!specs.specs.empty()) listed.push_back(std::move(specs));
  }
  return listed;
}

}  // namespace probeline
