#include "tracefs/definitions.h"

#include "base/report.h"
#include "session/return_probes.h"
#include "session/target_sites.h"
#include "spec/event_name.h"
#include "tracefs/arguments.h"
#include "tracefs/event_names.h"
#include "tracefs/probe_cache.h"
#include "tracefs/site_text.h"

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

/// The kernel finds those by the name of the probe's symbol.
bool is_looked_up_in_btf(const Argument& argument) {
  return argument.kind == Argument::Kind::raw &&
         (argument.expression == "$arg*" || contains(argument.expression, "->"));
}

class Drafter {
 public:
  Drafter(Workspace& workspace, const Tracefs& tracefs, const Spec& spec, const ProbeOptions& options, Purpose purpose,
          std::vector<DraftProbe>& probes)
      : workspace_(workspace),
        spec_(spec),
        options_(options),
        purpose_(purpose),
        probes_(probes),
        features_(features_for(tracefs, options.style)),
        is_live_(purpose == Purpose::install && !tracefs.is_plain_folder()) {}

  Result<void> draft(const Target& target) {
    if (spec_.place.kind == Place::Kind::marker) return draft_markers(target);
    auto found = resolve_in_target(workspace_, target, spec_, {options_.inside, options_.no_inlines},
                                   options_.style == Style::perf ? Prober::rows_only : Prober::plain);
    const bool is_kernel_address = spec_.place.kind == Place::Kind::address && target.kind == Target::Kind::kernel;
    if (!found && is_kernel_address && found.error().kind != ErrorKind::bad_instruction)
      return draft_unplaced_address(found.error());
    if (!found) return fail(found.error());

    for (const ImageSites& one : *found) {
      if (is_live_) TRY(workspace_.kernel().require_same_build(*one.image));
    }

    std::vector<SkippedSite> skipped;
    const auto kept = keep_probeable(spec_, *found, skipped, options_.force);
    for (const SkippedSite& one : skipped) add(*one.image, one.site).skipped = name_of(one.refusal);
    if (!kept) return fail(kept.error());
    TRY(check_site_count(spec_, *found, options_.max_probes));
    for (auto& [image, sites] : *found) TRY(draft_sites(*image, sites));
    return {};
  }

 private:
  Anchor anchor() const {
    if (std::ranges::any_of(spec_.arguments, is_looked_up_in_btf)) return Anchor::symbol;
    // perf leaves symbols to return probes where tracefs is too old for an offset, and else uses none for them.
    const bool is_offline = purpose_ == Purpose::print && !workspace_.options().vmlinux.empty();
    if (spec_.place.is_return && (features_.has_readme || options_.style == Style::perf) && !features_.return_offsets)
      return Anchor::symbol;
    if (spec_.place.is_return && options_.style == Style::perf) return Anchor::text;
    return is_offline ? Anchor::symbol : Anchor::text;
  }

  ArgumentContext context_for(OpenImage& image) const {
    return {workspace_, image, features_, anchor(), options_.allow_missing};
  }

  DraftProbe& add(const OpenImage& image, const ResolvedSite& site) {
    DraftProbe& probe = add(image.is_in_kernel() ? "probe" : program_group_name(image.installed_path),
                            wanted_event_name(spec_, site, options_.style));
    probe.build_id = image.build_id;
    probe.image = image_label(image);
    probe.site = to_public(site);
    return probe;
  }

  DraftProbe& add(const std::string& default_group, std::string event) {
    DraftProbe& probe =
        probes_.emplace_back(DraftProbe{{.spec = spec_.text,
                                         .group = spec_.group.empty() ? default_group : event_name(spec_.group),
                                         .event = std::move(event)}});
    probe.requested_point = requested_point(spec_, options_.style);
    for (const Argument& argument : spec_.arguments) probe.requested_arguments.push_back(requested_argument(argument));
    return probe;
  }

  Result<void> define(DraftProbe& probe, std::string location, std::vector<std::string> arguments) const {
    probe.line = {spec_.place.is_return, probe.group, probe.event, std::move(location), std::move(arguments)};
    probe.definition = TRY(format_event_line(probe.line));
    return {};
  }

  Result<void> draft_sites(OpenImage& image, Sites& sites) {
    std::vector<std::vector<std::string>> arguments = TRY(tracefs_arguments(context_for(image), spec_, sites));
    for (std::size_t index = 0; index < sites.size(); ++index) {
      const Position& position = sites[index].position;
      if (spec_.place.is_return && !position.is_at_entry()) {
        return fail(ErrorKind::invalid, "A return probe has to be at a function's entry, which '{}' is not.",
                    spec_.place_text);
      }
      if (spec_.place.is_return) TRY(check_return_probe(workspace_, image, position.address, is_live_, options_.force));
      // tracefs reads a bare address back hashed, so one that is installed is written as an offset.
      const bool stays_absolute = spec_.place.kind == Place::Kind::address && image.is_in_kernel() &&
                                  purpose_ == Purpose::print && !options_.portable;
      std::string location =
          stays_absolute ? fmt::format("{:#x}", spec_.place.number) : TRY(location_of(image, position, anchor()));
      TRY(define(add(image, sites[index]), std::move(location), std::move(arguments[index])));
    }
    return {};
  }

  Result<void> draft_unplaced_address(const Error& why) {
    if (purpose_ == Purpose::print && options_.portable) return fail(why);
    if (is_live_) TRY(workspace_.kernel().require_running());
    note(workspace_.options(), "{} It is passed to the kernel unchecked.", why);
    DraftProbe& probe = add("probe", wanted_event_name(spec_, {}, options_.style));
    probe.build_id = workspace_.kernel().build_id().value_or("");
    probe.site.address = {spec_.place.number};
    return define(probe, fmt::format("{:#x}", spec_.place.number), probe.requested_arguments);
  }

  Result<void> draft_markers(const Target& given) {
    for (const auto& [image, marker] : TRY(find_markers(workspace_, given, spec_))) {
      std::string location = TRY(location_of(*image, marker.site.position, Anchor::symbol));
      if (marker.semaphore) {
        if (!features_.semaphores)
          return fail(ErrorKind::unsupported,
                      "The marker {} has a semaphore, which this kernel's uprobes cannot raise.", marker.name);
        location += fmt::format("({:#x})", marker.semaphore->value);
      }
      DraftProbe& probe = add(*image, marker.site);
      if (spec_.group.empty()) probe.group = event_name("sdt_" + marker.provider);
      if (spec_.event.empty()) probe.event = event_name(marker.name);
      TRY(define(probe, std::move(location), TRY(marker_arguments(context_for(*image), spec_, marker))));
    }
    return {};
  }

  Workspace& workspace_;
  const Spec& spec_;
  const ProbeOptions& options_;
  Purpose purpose_;
  std::vector<DraftProbe>& probes_;
  Features features_;
  bool is_live_;
};

}  // namespace

Draft draft_probes(Workspace& workspace, const Tracefs& tracefs, const Request& request, const ProbeOptions& options,
                   Purpose purpose) {
  Draft draft;
  const auto spec = parse_spec(request.spec);
  if (!spec) return {.error = spec.error()};
  const auto drafted = Drafter(workspace, tracefs, *spec, options, purpose, draft.probes).draft(request.target);
  if (drafted) {
    std::ranges::stable_sort(draft.probes, {},
                             [](const DraftProbe& probe) { return std::tie(probe.image, probe.site.address); });
    return draft;
  }
  // The cache stands in for missing debug information. It does not make a refused probe safe.
  if (drafted.error().kind != ErrorKind::all_sites_refused) {
    if (auto cached = find_cached_probes(workspace, request.target, *spec); !cached.empty()) return {std::move(cached)};
  }
  std::erase_if(draft.probes, [](const DraftProbe& probe) { return probe.skipped.empty(); });
  draft.error = drafted.error();
  if (!contains(draft.error->message, spec->place_text)) add_advice(*draft.error, "In the spec '{}'.", spec->text);
  return draft;
}

}  // namespace probeline
