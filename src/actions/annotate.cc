#include "actions/addresses.h"
#include "actions/locations.h"
#include "actions/places.h"
#include "annotate/listing.h"
#include "base/report.h"
#include "probeline/probes.h"

namespace probeline {
namespace {

/// Whoever may not read tracefs still gets the rest.
std::vector<InstalledProbe> installed_probes(Session& session, const Target& target, const Image& image) {
  const auto lines = workspace_of(session).tracefs().read(image.is_in_kernel() ? ProbeKind::kernel : ProbeKind::user);
  if (!lines || lines->empty()) return {};
  const ListOptions options{.module = target.kind == Target::Kind::module ? target.name : ""};
  return list_probes(session, "*", options).value_or(std::vector<InstalledProbe>());
}

Result<void> count_samples(Workspace& workspace, const Target& target, Resolver& resolver,
                           std::span<const Sample> samples, Annotation& annotation) {
  // Each part may have been moved by another distance, since a module's sections are loaded apart.
  std::map<std::uint64_t, AnnotatedInstruction*> by_address;
  std::uint64_t moved = 0;
  for (AnnotatedInstruction& instruction : annotation.instructions) {
    const LinkAddress address = instruction.site.address;
    if (instruction.site.offset == 0) {
      if (takes_runtime_addresses(workspace, target))
        moved = TRY(workspace.to_runtime(resolver.image(), address, target.pid)).value - address.value;
      by_address.emplace(address.value + moved + resolver.symbols().function_at(address)->size, nullptr);
    }
    by_address[address.value + moved] = &instruction;
  }
  for (const Sample& sample : samples) {
    const auto above = by_address.upper_bound(sample.address);
    if (above == by_address.begin() || std::prev(above)->second == nullptr) continue;
    std::prev(above)->second->samples += sample.count;
    annotation.samples += sample.count;
  }
  return {};
}

}  // namespace

Result<std::vector<Annotation>> annotate(Session& session, const Target& target, std::string_view function,
                                         std::span<const Sample> samples) {
  Workspace& workspace = workspace_of(session);
  const Spec spec = TRY(parse_spec(function));
  if (spec.place.kind != Place::Kind::entry || spec.place.is_return || !spec.arguments.empty())
    return fail(EINVAL, "--annotate takes FUNC or FUNC@FILE, not '{}'.", function);
  TRY(check_function_count(workspace, target, spec, {}));
  std::vector<Annotation> annotations;
  for (const auto& [resolver, sites] : TRY(resolve_in_target(workspace, target, spec, {.no_inlines = true}))) {
    if (const auto debug = resolver->debug(); !debug) resolver->warn_once(debug.error());
    const std::vector<InstalledProbe> installed = installed_probes(session, target, resolver->image());
    for (const ResolvedSite& site : sites) {
      Annotation& annotation = annotations.emplace_back(TRY(annotate_function(*resolver, site.position)));
      if (!samples.empty()) TRY(count_samples(workspace, target, *resolver, samples, annotation));
      for (const InstalledProbe& probe : installed) {
        const auto marked = std::ranges::find_if(annotation.instructions,
                                                 [&](const auto& one) { return one.site.address == probe.address; });
        if (marked != annotation.instructions.end() && probe.image == image_label(resolver->image()))
          marked->probes.push_back(probe.group + ":" + probe.event);
      }
    }
  }
  if (!samples.empty() &&
      std::ranges::all_of(annotations, [](const Annotation& annotation) { return annotation.samples == 0; })) {
    warn(workspace.options(), "None of the {} is in {}. If they are run-time addresses, give {}.",
         counted(samples.size(), "sample"), function,
         target.kind == Target::Kind::program ? "the process with -p" : "that boot's --kallsyms");
  }
  return annotations;
}

}  // namespace probeline
