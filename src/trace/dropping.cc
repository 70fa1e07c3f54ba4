// Takes probes away while a trace runs, since they cost too much or have told all that they can.
#include <set>

#include "base/report.h"
#include "trace/tracer.h"

namespace probeline {

void Tracer::drop(const std::vector<const void*>& owners) {
  const std::set<const void*> wanted(owners.begin(), owners.end());
  const auto is_wanted = [&](const HitMeter::Probe& probe) { return wanted.contains(probe.owner); };
  std::vector<ProbeId> emptied;
  for (auto& [id, meter] : overhead_.meters) {
    std::vector<HitMeter::Probe>& probes = meter.probes;
    if (std::ranges::none_of(probes, is_wanted)) continue;
    // The kernel takes a single kprobe out of an event that is in use, but no uprobe.
    const bool is_user = probes.front().hook.is_user;
    if (is_user && std::ranges::count(probes, nullptr, &HitMeter::Probe::owner) != 0) continue;
    for (const HitMeter::Probe& probe : probes) {
      if ((is_user || is_wanted(probe)) && on_drop_) on_drop_(probe.owner);
    }
    if (is_user || std::ranges::all_of(probes, is_wanted)) {
      emptied.push_back(id);
      continue;
    }
    std::erase_if(probes, [&, &attachment = attachments_.at(id)](const HitMeter::Probe& probe) {
      return is_wanted(probe) && !must_stop() && attacher_.detach_one(attachment, probe.hook);
    });
  }
  for (const ProbeId id : emptied) detach(id);
}

void Tracer::bound_overhead() {
  // Each takes the kernel a grace period, and the ring buffer has to be read in between.
  constexpr std::size_t most_at_once = 128;
  auto excess = scope_.max_overhead < 1 ? overhead_.look(attacher_) : std::nullopt;
  summary_.overhead = overhead_.highest_share();
  if (!excess) return;
  const std::string cost = fmt::format("The probes cost about {:.0f}% of a CPU, and the bound is {:g}%.",
                                       100 * excess->share, 100 * scope_.max_overhead);
  const bool is_past_bound = excess->share > scope_.max_overhead;
  if (excess->hottest.empty()) {
    if (is_past_bound && !std::exchange(has_said_cost_, true))
      note(options_, "{} Those that were named stay all the same.", cost);
    return;
  }
  if (is_past_bound && !std::exchange(has_dropped_, true))
    warn(options_, "{} The hottest that were not named are dropped.", cost,
         Advice{"Allow more with", Control::max_overhead, "PERCENT"});
  excess->hottest.resize(std::min(excess->hottest.size(), most_at_once));
  drop(excess->hottest);
}

}  // namespace probeline
