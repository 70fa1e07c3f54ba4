// Definitions kept by build-id, so that a spec still works after its debug information is gone.
#pragma once

#include "probeline/probes.h"
#include "session/workspace.h"
#include "spec/filter.h"
#include "tracefs/definitions.h"

namespace probeline {

/// Keeps the probes of one request, in place of any earlier ones of the same spec.
Result<void> cache_probes(const std::vector<DraftProbe>& probes);

/// For `%EVENT`, or for the very same spec while its image has no debug information. Else none, so that an entry can
/// never stand in for a fresh answer.
std::vector<DraftProbe> find_cached_probes(Workspace& workspace, const Target& target, const Spec& spec);

/// Gives the specs that were removed.
Result<std::vector<std::string>> remove_cached_probes(const Filter& filter, bool dry_run);

Result<std::vector<CachedSpecs>> read_cached_specs(const Filter& filter);

}  // namespace probeline
