// Writing definitions to tracefs: all of them, or none.
#pragma once

#include "tracefs/definitions.h"
#include "tracefs/event_names.h"

namespace probeline {

/// The probes of each request; an event never spans two.
using Batches = std::vector<std::vector<DraftProbe>>;

Result<TakenNames> installed_names(const Tracefs& tracefs);

/// Gives each event a name that is free.
Result<std::vector<Probe>> install(Workspace& workspace, Tracefs& tracefs, Batches batches,
                                   const ProbeOptions& options);

}  // namespace probeline
