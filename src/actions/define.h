// The steps that -D, --add and --apply share.
#pragma once

#include "actions/workspace.h"
#include "probeline/probes.h"

namespace probeline {

enum class Purpose { print, install };

/// The probes of one request. Their events have the names that they would like, which may be taken.
struct Draft {
  std::vector<Probe> probes;
  std::optional<Error> error;
};

Draft draft_probes(Workspace& workspace, const Request& request, const ProbeOptions& options, Purpose purpose);

/// All of several errors as one, with the code of the first.
Error combine(const std::vector<Error>& errors);

}  // namespace probeline
