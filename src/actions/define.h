// The steps that -D, --add and --apply share.
#pragma once

#include <set>

#include "actions/workspace.h"
#include "probeline/probes.h"
#include "resolve/site.h"

namespace probeline {

enum class Purpose { print, install };

/// The probes of one request. Their events have the names that they would like, which may be taken.
struct Draft {
  std::vector<Probe> probes;
  std::optional<Error> error;
};

std::string wanted_event_name(const Spec& spec, const ResolvedSite& site, Style style);

Draft draft_probes(Workspace& workspace, const Request& request, const ProbeOptions& options, Purpose purpose);

/// Event names in use, whatever their group, among kprobes and among uprobes.
using TakenNames = std::set<std::pair<ProbeKind, std::string>>;

/// Gives the events of one request free names, and adds those to `taken`.
Result<void> name_events(std::vector<Probe>& probes, TakenNames& taken, bool force, const Features& features);

/// All of several errors as one, with the code of the first.
Error combine(const std::vector<Error>& errors);

}  // namespace probeline
