// From a target and a spec to sites that can be probed: the part of the way that every action takes.
#pragma once

#include "actions/workspace.h"
#include "probeline/point.h"
#include "resolve/markers.h"
#include "resolve/sites.h"

namespace probeline {

struct ImageSites {
  Resolver* resolver;
  Sites sites;
};

/// The sites in each image of the target that has any. An address is a run-time one, or an offset in a program's file.
Result<std::vector<ImageSites>> resolve_in_target(Workspace& workspace, const Target& target, const Spec& spec,
                                                  const SiteFilter& filter);

/// The markers that a spec names, each with its image; never none.
Result<std::vector<std::pair<Resolver*, Marker>>> find_markers(Workspace& workspace, const Target& target,
                                                               const Spec& spec);

struct SkippedSite {
  ResolvedSite site;
  Refusal refusal;
};

/// Takes out the sites that the kernel is certain to refuse, and warns once for each reason.
std::vector<SkippedSite> skip_refused(Resolver& resolver, const Spec& spec, Sites& sites);

/// For a spec whose sites were all skipped.
Failure nothing_left(Resolver& resolver, const Spec& spec, const std::vector<SkippedSite>& skipped);

Failure too_many_sites(const Spec& spec, std::size_t count, std::size_t allowed);

Site to_public(const ResolvedSite& site);

}  // namespace probeline
