// Takes probes away while a trace runs, since they cost too much or have told all that they can.
#include <numeric>
#include <set>

#include "base/report.h"
#include "trace/tracer.h"

namespace probeline {

void Tracer::retire(ProbeId batch) {
  overhead_.meters.erase(batch);
  relays_.erase(batch);
  auto attachment = attachments_.extract(batch);
  count_misses(attachment.mapped());
  attacher_.retire(std::move(attachment.mapped()));
}

void Tracer::replace(ProbeId batch, std::vector<bpf::SiteProbe> kept) {
  bpf::Batch all(kept.size());
  std::iota(all.begin(), all.end(), 0);
  Attached successor;
  const Relay& relay = relays_.at(batch);
  const bool is_whole = attach_batch(kept, all, relay.tail, successor, &relay) && successor.refusals.empty();
  for (const ProbeId id : is_whole ? std::vector{batch} : successor.probes) retire(id);
}

void Tracer::drop(const std::vector<const void*>& owners) {
  const std::set<const void*> wanted(owners.begin(), owners.end());
  const auto is_wanted = [&](const auto& probe) { return wanted.contains(probe.owner); };
  std::multimap<std::uint64_t, ProbeId, std::greater<>> by_hits;
  for (const auto& [id, meter] : overhead_.meters) {
    std::uint64_t hits = 0;
    for (const HitMeter::Probe& probe : meter.probes) hits += is_wanted(probe) ? probe.hits : 0;
    if (std::ranges::any_of(meter.probes, is_wanted)) by_hits.emplace(hits, id);
  }
  for (const auto& [hits, id] : by_hits) {
    const std::vector<HitMeter::Probe>& probes = overhead_.meters.at(id).probes;
    // A task may move to another CPU between two programs of a uprobe, so those go only with their whole batch.
    const bool goes_whole = !relays_.contains(id) || std::ranges::all_of(probes, is_wanted);
    if (must_stop() || (goes_whole && std::ranges::count(probes, nullptr, &HitMeter::Probe::owner) != 0)) continue;
    for (const HitMeter::Probe& probe : probes) {
      if ((goes_whole || is_wanted(probe)) && on_drop_) on_drop_(probe.owner);
    }
    std::vector<bpf::SiteProbe> kept = goes_whole ? std::vector<bpf::SiteProbe>() : relays_.at(id).probes;
    std::erase_if(kept, is_wanted);
    goes_whole ? retire(id) : replace(id, std::move(kept));
  }
}

void Tracer::bound_overhead() {
  auto excess = scope_.max_overhead < 1 ? overhead_.look(attacher_) : std::nullopt;
  summary_.overhead = overhead_.highest_share();
  if (!excess) return attacher_.tidy_up();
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
  drop(excess->hottest);
}

}  // namespace probeline
