// The sites of a spec in what is running now.
#pragma once

#include "probeline/trace.h"
#include "session/target_sites.h"

namespace probeline {

/// The sites of a spec in what really runs. With one process in scope, a name that its images lack is looked for in the
/// kernel, and the other way round.
Result<std::vector<ImageSites>> resolve_live(Workspace& workspace, const Target& target, const Spec& spec,
                                             const TraceScope& scope, const SiteFilter& filter);

/// This leaves out the sites that the kernel would refuse, and checks the limit. `is_partial` is set if the spec may
/// also run where it has no site.
Result<std::vector<ImageSites>> probeable_live_sites(Workspace& workspace, const Target& target, const Spec& spec,
                                                     const TraceScope& scope, const ProbeOptions& options,
                                                     bool* is_partial = nullptr);

/// All copies of `FUNC[@FILE]` that take probes, inlined or not, by their function in the source.
Result<std::vector<SourceFunction>> live_source_functions(Workspace& workspace, const Request& request,
                                                          const TraceScope& scope, const ProbeOptions& options,
                                                          MappedFunctions& functions);

/// An action that watches every branch of a function may take this many probes for each site that is allowed.
inline constexpr std::size_t probes_per_allowed_site = 4;
Result<void> check_probe_count(std::string_view subject, std::size_t probes, const ProbeOptions& options);

/// The entry of each out-of-line copy of `FUNC[@FILE]`. If none can be probed, the error names what it is inlined in.
Result<std::vector<ImageSites>> whole_functions(Workspace& workspace, const Request& request, const TraceScope& scope,
                                                const ProbeOptions& options, bool* is_partial = nullptr);

}  // namespace probeline
