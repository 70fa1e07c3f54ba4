// The steps that --trace, --why and --time share.
#pragma once

#include "actions/places.h"
#include "code/flow_graph.h"
#include "probeline/trace.h"
#include "trace/tracer.h"

namespace probeline {

/// The sites of a spec in what really runs. With one process in scope, a name that its images lack is looked for in the
/// kernel, and the other way round.
Result<std::vector<ImageSites>> resolve_live(Workspace& workspace, const Target& target, const Spec& spec,
                                             const TraceScope& scope, const SiteFilter& filter);

/// The same without the sites that the kernel would refuse, and within the limit.
Result<std::vector<ImageSites>> probeable_live_sites(Workspace& workspace, const Target& target, const Spec& spec,
                                                     const TraceScope& scope, const ProbeOptions& options);

/// The entry of each out-of-line copy of `FUNC[@FILE]`. If none can be probed, the error names what it is inlined in.
Result<std::vector<ImageSites>> whole_functions(Workspace& workspace, const Request& request, const TraceScope& scope,
                                                const ProbeOptions& options);

Result<bpf::Hook> hook_at(const Resolver& resolver, const Position& position, bool is_return = false);
/// One of the probes that see a function return.
struct ReturnHook {
  bpf::Hook hook;
  Expression frame_address;
  std::optional<std::uint32_t> step;  ///< If it is on a return instruction.
};

/// A return probe swaps the return address, and a program dies if an exception then unwinds through it. So in programs
/// the return instructions are probed where that will do.
Result<std::vector<ReturnHook>> return_hooks(Resolver& resolver, const Position& entry, const FlowGraph& graph);

/// Without an address, for a return.
bpf::SiteProgram program_at(Workspace& workspace, const Resolver& resolver, std::optional<LinkAddress> address);

}  // namespace probeline
