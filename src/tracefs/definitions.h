// From a request to the tracefs lines that define its probes.
#pragma once

#include "probeline/probes.h"
#include "session/workspace.h"
#include "tracefs/tracefs.h"

namespace probeline {

enum class Purpose { print, install };

/// The probes of one request. Their events have the names that they would like, which may be taken.
struct Draft {
  std::vector<DraftProbe> probes;
  std::optional<Error> error;
};

Draft draft_probes(Workspace& workspace, const Tracefs& tracefs, const Request& request, const ProbeOptions& options,
                   Purpose purpose);

}  // namespace probeline
