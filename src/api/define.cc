#include "tracefs/definitions.h"
#include "tracefs/event_names.h"

namespace probeline {

Definitions define_probes(Session& session, const std::vector<Request>& requests, const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  const Tracefs tracefs(workspace.options().tracefs);
  const Features features = tracefs.features();
  Definitions definitions;
  TakenNames taken;
  for (const Request& request : requests) {
    Draft draft = draft_probes(workspace, tracefs, request, options, Purpose::print);
    if (const auto named = name_events(draft.probes, taken, options.force, features); !named) {
      draft = {.error = named.error()};
    }
    if (draft.error) definitions.errors.push_back(*draft.error);
    for (DraftProbe& probe : draft.probes) {
      probe.location = probe.line.location;
      probe.is_return = probe.line.is_return;
      probe.arguments = probe.line.arguments;
      definitions.probes.push_back(std::move(probe));
    }
  }
  return definitions;
}

}  // namespace probeline
