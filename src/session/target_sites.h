// From a target and a spec to sites that can be probed: the part of the way that every action takes.
#pragma once

#include "probeline/point.h"
#include "resolve/markers.h"
#include "resolve/sites.h"
#include "session/workspace.h"
#include "statements/statement_sites.h"

namespace probeline {

struct ImageSites {
  OpenImage* image;
  Sites sites;
};

/// `main.scale:3` reads as a line of a file, unless the program has a function of that name and no such file.
bool is_function_with_dots(Workspace& workspace, const Target& target, const std::string& name);

/// The sites in each image of the target that has any. An address is a run-time one, or an offset in a program's file.
Result<std::vector<ImageSites>> resolve_in_target(Workspace& workspace, const Target& target, const Spec& spec,
                                                  const SiteFilter& filter, Prober prober = Prober::plain);

/// The markers that a spec names, each with its image; never none.
Result<std::vector<std::pair<OpenImage*, Marker>>> find_markers(Workspace& workspace, const Target& target,
                                                                const Spec& spec);

struct SkippedSite {
  const OpenImage* image;
  ResolvedSite site;
  Refusal refusal;
};

/// Moves the sites that the kernel is certain to refuse to `skipped`, and warns once for each reason. Images that are
/// left without sites go too. Fails if all do, unless `force` keeps sites that the kernel takes at a risk.
Result<void> keep_probeable(const Spec& spec, std::vector<ImageSites>& found, std::vector<SkippedSite>& skipped,
                            bool force);

Result<void> check_site_count(const Spec& spec, const std::vector<ImageSites>& found, std::size_t allowed);

/// Some actions describe each site at length. It looks at symbols only, so it answers at once for `*`.
Result<void> check_function_count(Workspace& workspace, const Target& target, const Spec& spec,
                                  const SiteFilter& filter);

Site to_public(const ResolvedSite& site);

}  // namespace probeline
