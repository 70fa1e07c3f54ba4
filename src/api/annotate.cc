#include "base/report.h"
#include "probeline/probes.h"
#include "session/anchors.h"
#include "session/target_sites.h"
#include "symbolize/annotation.h"
#include "symbolize/samples.h"
#include "tracefs/tracefs.h"

namespace probeline {
namespace {

/// Whoever may not read tracefs still gets the rest.
std::vector<InstalledProbe> installed_probes(Session& session, const Target& target, const Image& image) {
  const auto lines =
      Tracefs(workspace_of(session).options().tracefs).read(image.is_in_kernel() ? ProbeKind::kernel : ProbeKind::user);
  if (!lines || lines->empty()) return {};
  const ListOptions options{.module = target.kind == Target::Kind::module ? target.name : ""};
  return list_probes(session, "*", options).value_or(std::vector<InstalledProbe>());
}

}  // namespace

Result<std::vector<Annotation>> annotate(Session& session, const Target& target, std::string_view function,
                                         std::span<const Sample> samples) {
  Workspace& workspace = workspace_of(session);
  const Spec spec = TRY(parse_spec(function));
  if (spec.place.kind != Place::Kind::entry || spec.place.is_return || !spec.arguments.empty())
    return fail(ErrorKind::invalid, "--annotate takes FUNC or FUNC@FILE, not '{}'.", function);
  TRY(check_function_count(workspace, target, spec, {}));
  std::vector<Annotation> annotations;
  for (const auto& [image, sites] : TRY(resolve_in_target(workspace, target, spec, {.no_inlines = true}))) {
    if (const auto debug = image->dwarf(); !debug) image->warn_once(debug.error());
    const std::vector<InstalledProbe> installed = installed_probes(session, target, *image);
    for (const ResolvedSite& site : sites) {
      Annotation& annotation = annotations.emplace_back(TRY(annotate_function(*image, site.position)));
      if (!samples.empty()) TRY(count_samples(workspace, target, *image, samples, annotation));
      for (const InstalledProbe& probe : installed) {
        const auto marked = std::ranges::find_if(annotation.instructions,
                                                 [&](const auto& one) { return one.site.address == probe.address; });
        if (marked != annotation.instructions.end() && probe.image == image_label(*image))
          marked->probes.push_back(probe.group + ":" + probe.event);
      }
    }
  }
  if (!samples.empty() &&
      std::ranges::all_of(annotations, [](const Annotation& annotation) { return annotation.samples == 0; })) {
    warn(workspace.options(), "None of the {} is in {}.", counted(samples.size(), "sample"), function,
         target.kind == Target::Kind::program
             ? Advice{"If they are run-time addresses, give the process with", Control::process}
             : Advice{"If they are run-time addresses, give that boot's", Control::kallsyms});
  }
  return annotations;
}

}  // namespace probeline
