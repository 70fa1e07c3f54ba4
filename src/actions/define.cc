#include "actions/define.h"

#include "actions/arguments.h"
#include "actions/locations.h"
#include "actions/places.h"
#include "actions/probe_cache.h"
#include "base/report.h"
#include "resolve/markers.h"
#include "spec/event_name.h"

namespace probeline {
namespace {

/// The spec's place in perf's order, which `--add` echoes.
std::string requested_point(const Spec& spec, Style style) {
  const Place& place = spec.place;
  if (place.kind == Place::Kind::address || place.kind == Place::Kind::marker) return spec.place_text;
  const std::string file = place.file.empty() ? "" : "@" + place.file;
  std::string suffix = place.is_return ? "%return" : "";
  if (place.kind == Place::Kind::offset) suffix = fmt::format("+{}", place.number);
  if (place.kind == Place::Kind::line) {
    const bool keeps_plus = contains(spec.place_text, ":+") && (style == Style::native || place.number == 0);
    suffix = fmt::format(":{}{}", keeps_plus ? "+" : "", place.number);
  }
  return place.function.empty() ? file + suffix : place.function + suffix + file;
}

class Drafter {
 public:
  Drafter(Workspace& workspace, const Spec& spec, const ProbeOptions& options, Purpose purpose,
          std::vector<Probe>& probes)
      : workspace_(workspace),
        spec_(spec),
        options_(options),
        purpose_(purpose),
        probes_(probes),
        features_(features_for(workspace, options.style)) {}

  Result<void> draft(const Target& target) {
    if (spec_.place.kind == Place::Kind::marker) return draft_markers(target);
    auto found = resolve_in_target(workspace_, target, spec_, {options_.inside, options_.no_inlines});
    const bool is_kernel_address = spec_.place.kind == Place::Kind::address && target.kind == Target::Kind::kernel;
    if (!found && is_kernel_address && found.error().code != EILSEQ) return draft_unplaced_address(found.error());
    if (!found) return fail(found.error());

    std::size_t total = 0;
    std::vector<SkippedSite> skipped;
    for (auto& [resolver, sites] : *found) {
      TRY(check_is_live(resolver->image()));
      for (SkippedSite& one : skip_refused(*resolver, spec_, sites)) {
        add(*resolver, one.site).skipped = name_of(one.refusal);
        skipped.push_back(std::move(one));
      }
      total += sites.size();
    }
    if (total == 0) return nothing_left(*found->front().resolver, spec_, skipped);
    if (total > options_.max_probes) return too_many_sites(spec_, total, options_.max_probes);
    for (auto& [resolver, sites] : *found) TRY(draft_sites(*resolver, sites));
    return {};
  }

 private:
  bool is_live() const { return purpose_ == Purpose::install && !workspace_.tracefs().is_plain_folder(); }

  Result<void> check_is_live(const Image& image) {
    if (!is_live() || !image.is_in_kernel()) return {};
    TRY(workspace_.kernel().require_running());
    return image.kind == Image::Kind::module ? workspace_.kernel().require_loaded_build(image) : Result<void>();
  }

  Anchor anchor() const {
    // perf leaves symbols to return probes where tracefs is too old for an offset, and else uses none for them.
    const bool is_offline = purpose_ == Purpose::print && !workspace_.options().vmlinux.empty();
    if (spec_.place.is_return && (features_.has_readme || options_.style == Style::perf) && !features_.return_offsets)
      return Anchor::symbol;
    if (spec_.place.is_return && options_.style == Style::perf) return Anchor::text;
    return is_offline ? Anchor::symbol : Anchor::text;
  }

  ArgumentContext context_for(Resolver& resolver) const {
    return {workspace_, resolver, features_, anchor(), options_.allow_missing};
  }

  Probe& add(const Resolver& resolver, const ResolvedSite& site) {
    const Image& image = resolver.image();
    Probe& probe = add(image.is_in_kernel() ? "probe" : program_group_name(image.installed_path),
                       wanted_event_name(spec_, site, options_.style));
    probe.build_id = image.build_id;
    probe.image = image_label(image);
    probe.site = to_public(site);
    return probe;
  }

  Probe& add(const std::string& default_group, std::string event) {
    Probe& probe = probes_.emplace_back(Probe{.spec = spec_.text,
                                              .group = spec_.group.empty() ? default_group : event_name(spec_.group),
                                              .event = std::move(event)});
    probe.requested_point = requested_point(spec_, options_.style);
    for (const Argument& argument : spec_.arguments) probe.requested_arguments.push_back(requested_argument(argument));
    return probe;
  }

  Result<void> define(Probe& probe, std::string location, std::vector<std::string> arguments) const {
    probe.definition = TRY(format_event_line(
        {spec_.place.is_return, probe.group, probe.event, std::move(location), std::move(arguments)}));
    return {};
  }

  Result<void> draft_sites(Resolver& resolver, Sites& sites) {
    std::vector<std::vector<std::string>> arguments = TRY(tracefs_arguments(context_for(resolver), spec_, sites));
    for (std::size_t index = 0; index < sites.size(); ++index) {
      const Position& position = sites[index].position;
      if (spec_.place.is_return && !position.is_at_entry()) {
        return fail(EINVAL, "A return probe has to be at a function's entry, which '{}' is not.", spec_.place_text);
      }
      // tracefs reads a bare address back hashed, so one that is installed is written as an offset.
      const bool stays_absolute = spec_.place.kind == Place::Kind::address && resolver.image().is_in_kernel() &&
                                  purpose_ == Purpose::print && !options_.portable;
      std::string location =
          stays_absolute ? fmt::format("{:#x}", spec_.place.number) : TRY(location_of(resolver, position, anchor()));
      TRY(define(add(resolver, sites[index]), std::move(location), std::move(arguments[index])));
    }
    return {};
  }

  Result<void> draft_unplaced_address(const Error& why) {
    if (purpose_ == Purpose::print && options_.portable) return fail(why);
    if (is_live()) TRY(workspace_.kernel().require_running());
    note(workspace_.options(), "{} It is passed to the kernel unchecked.", why.message);
    Probe& probe = add("probe", wanted_event_name(spec_, {}, options_.style));
    probe.build_id = workspace_.kernel().build_id().value_or("");
    probe.site.address = {spec_.place.number};
    return define(probe, fmt::format("{:#x}", spec_.place.number), probe.requested_arguments);
  }

  Result<void> draft_markers(const Target& given) {
    for (const auto& [resolver, marker] : TRY(find_markers(workspace_, given, spec_))) {
      std::string location = TRY(location_of(*resolver, marker.site.position, Anchor::symbol));
      if (marker.semaphore) {
        if (!features_.semaphores)
          return fail(ENOTSUP, "The marker {} has a semaphore, which this kernel's uprobes cannot raise.", marker.name);
        location += fmt::format("({:#x})", marker.semaphore->value);
      }
      Probe& probe = add(*resolver, marker.site);
      if (spec_.group.empty()) probe.group = event_name("sdt_" + marker.provider);
      if (spec_.event.empty()) probe.event = event_name(marker.name);
      TRY(define(probe, std::move(location), TRY(marker_arguments(context_for(*resolver), spec_, marker))));
    }
    return {};
  }

  Workspace& workspace_;
  const Spec& spec_;
  const ProbeOptions& options_;
  Purpose purpose_;
  std::vector<Probe>& probes_;
  Features features_;
};

Result<std::string> free_name(const std::string& wanted, ProbeKind kind, const TakenNames& taken) {
  constexpr unsigned most_numbers = 1 << 16;
  if (!taken.contains({kind, wanted})) return wanted;
  for (unsigned number = 1; number < most_numbers; ++number) {
    if (std::string name = numbered_event_name(wanted, number); !taken.contains({kind, name})) return name;
  }
  return fail(ERANGE, "Too many events are on the same function {}.", wanted);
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

Draft draft_probes(Workspace& workspace, const Request& request, const ProbeOptions& options, Purpose purpose) {
  Draft draft;
  const auto spec = parse_spec(request.spec);
  if (!spec) return {.error = spec.error()};
  const auto drafted = Drafter(workspace, *spec, options, purpose, draft.probes).draft(request.target);
  if (drafted) {
    std::ranges::stable_sort(draft.probes, {},
                             [](const Probe& probe) { return std::tie(probe.image, probe.site.address); });
    return draft;
  }
  if (auto cached = find_cached_probes(workspace, request.target, *spec); !cached.empty()) return {std::move(cached)};
  std::erase_if(draft.probes, [](const Probe& probe) { return probe.skipped.empty(); });
  draft.error = drafted.error();
  if (!contains(draft.error->message, spec->place_text))
    draft.error->message += fmt::format("\n  In the spec '{}'.", spec->text);
  return draft;
}

Result<void> name_events(std::vector<Probe>& probes, TakenNames& taken, bool force, const Features& features) {
  std::map<std::tuple<std::string, std::string, std::string>, std::string> shared;
  bool is_first = true;
  for (Probe& probe : probes) {
    auto line = parse_event_line(probe.definition);
    if (!line) continue;
    const auto key = std::tuple(line->group, line->event, signature_of(*line));
    if (!features.multi_probe_events || !shared.contains(key)) {
      if (is_first && !force && taken.contains({kind_of(*line), line->event})) {
        return fail(EEXIST,
                    "Error: event \"{0}\" already exists.\n Hint: Force a numbered name with -f, or name the new one: "
                    "NAME={1}\n"
                    " If the other one is installed, 'probe -d {0}' removes it.",
                    line->event, probe.requested_point);
      }
      shared[key] = TRY(free_name(line->event, kind_of(*line), taken));
      taken.emplace(kind_of(*line), shared[key]);
    }
    is_first = false;
    probe.event = line->event = shared[key];
    probe.definition = TRY(format_event_line(*line));
  }
  return {};
}

Error combine(const std::vector<Error>& errors) {
  std::vector<std::string> messages;
  std::ranges::transform(errors, std::back_inserter(messages), &Error::message);
  return {errors.front().code, join(messages, "\n")};
}

Definitions define_probes(Session& session, const std::vector<Request>& requests, const ProbeOptions& options) {
  Workspace& workspace = session.workspace();
  const Features features = workspace.tracefs().features();
  Definitions definitions;
  TakenNames taken;
  for (const Request& request : requests) {
    Draft draft = draft_probes(workspace, request, options, Purpose::print);
    if (const auto named = name_events(draft.probes, taken, options.force, features); !named) {
      draft = {.error = named.error()};
    }
    if (draft.error) definitions.errors.push_back(*draft.error);
    std::ranges::move(draft.probes, std::back_inserter(definitions.probes));
  }
  return definitions;
}

}  // namespace probeline
