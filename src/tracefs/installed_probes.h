// From the lines in tracefs, whoever wrote them, back to source.
#pragma once

#include "session/workspace.h"
#include "spec/filter.h"
#include "tracefs/tracefs.h"

namespace probeline {

Result<std::vector<InstalledProbe>> read_installed_probes(Workspace& workspace, const Tracefs& tracefs,
                                                          const Filter& filter, const ListOptions& options);

}  // namespace probeline
