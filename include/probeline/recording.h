// Reading what a live action has recorded, perhaps on a machine with no debug information.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "probeline/calls.h"
#include "probeline/cover.h"
#include "probeline/stuck.h"
#include "probeline/trace.h"

namespace probeline {

/// Each hears what the live action gave to its own callback, or returned. Any may be left empty.
struct Reporter {
  std::function<Result<void>(const std::vector<std::string>&)> on_description;  ///< First of all.
  std::function<void(const Hit&)> on_hit;
  std::function<void(const HitCounts&)> on_counts;
  std::function<void(const std::vector<FailedCalls>&)> on_failures;
  std::function<void(const Call&)> on_call;
  std::function<void(const SteppedCall&)> on_stepped_call;
  std::function<void(const Timings&)> on_timings;
  std::function<void(const Coverage&)> on_coverage;
  std::function<void(const StuckTasks&)> on_stuck_tasks;
};

/// Gives the results of a recording again, with the debug information that the session finds by its build-ids; without
/// any, as the host had them. Of one that was cut short, it gives the whole records, and says so in `blind_spots`.
Result<TraceSummary> report(Session& session, const std::string& path, const Reporter& reporter);

}  // namespace probeline
