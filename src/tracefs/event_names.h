// What the events of a request are called.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "resolve/site.h"
#include "spec/spec.h"
#include "tracefs/tracefs.h"

namespace probeline {

std::string wanted_event_name(const Spec& spec, const ResolvedSite& site, Style style);

/// Event names in use, whatever their group, among kprobes and among uprobes.
using TakenNames = std::set<std::pair<ProbeKind, std::string>>;

/// Gives the events of one request free names, and adds those to `taken`.
Result<void> name_events(std::vector<DraftProbe>& probes, TakenNames& taken, bool force, const Features& features);

}  // namespace probeline
