#include "trace/overhead.h"

#include <unistd.h>

namespace probeline {
namespace {

using namespace bpf;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t slots_of_batch = 4096;

/// The quickest of a few rounds is the one that nothing has interrupted.
double seconds_for_call() {
  constexpr int rounds = 8, calls = 16;
  Seconds least = Seconds::max();
  for (int round = 0; round < rounds; ++round) {
    const Overhead::Clock::time_point start = Overhead::Clock::now();
    for (int call = 0; call < calls; ++call) getppid();
    least = std::min<Seconds>(least, Overhead::Clock::now() - start);
  }
  return least.count() / calls;
}

// Most probes are traps inside a function. The first bytes are ftrace's, which is cheaper, and the kernel refuses an
// offset at which no instruction starts.
Result<double> measure_hit(Attacher& attacher) {
  constexpr std::uint64_t first_offset = 9, last_offset = 24;
  Assembler nothing;
  nothing.leave();
  Hook hook{.name = fmt::format("{}sys_getppid", host_arch().kernel.system_calls->native.entry_prefix)};
  const double plain = seconds_for_call();
  for (hook.offset = first_offset;; ++hook.offset) {
    auto attachment = attacher.attach(hook, nothing, {});
    if (!attachment && hook.offset != last_offset) continue;
    const double probed = seconds_for_call();
    attacher.detach(TRY(std::move(attachment)));
    return std::max(probed - plain, 0.0);
  }
}

}  // namespace

Result<HitMeter> HitMeter::create(std::span<const SiteProbe> probes, const Batch& batch) {
  HitMeter meter;
  meter.counts_.resize(batch.size() == 1 ? 2 : slots_of_batch);
  meter.map_ = TRY(create_variable(meter.counts_.size() * sizeof(std::uint32_t)));
  for (const std::size_t index : batch)
    meter.probes.push_back(
        {probes[index].owner, batch.size() == 1 ? std::vector<std::uint64_t>{0} : keys_of(probes[index])});
  return meter;
}

// Two CPUs may lose each other's count, which is cheaper than a lock and does not matter here.
void HitMeter::emit_count(SiteProgram& program) const {
  program.set_map_value(r1, map_.get());
  if (counts_.size() == slots_of_batch) {
    program.load(r0, context, host_arch().saved_instruction_pointer);
    program.compute_with(BPF_AND, r0, slots_of_batch - 1);
    program.compute_with(BPF_LSH, r0, 2);
    program.compute(BPF_ADD, r1, r0);
  }
  program.load(r0, r1, 0, BPF_W);
  program.compute_with(BPF_ADD, r0, 1);
  program.store(r1, 0, r0, BPF_W);
}

void HitMeter::read() {
  std::vector<std::uint32_t> now(counts_.size());
  if (!read_variable(map_, now.data())) return;
  for (Probe& probe : probes) {
    probe.hits = 0;
    for (const std::uint64_t slot : probe.slots) probe.hits += now[slot] - counts_[slot];
  }
  counts_ = std::move(now);
}

std::vector<const void*> Overhead::hottest_owners(std::uint64_t surplus_hits) const {
  struct Load {
    std::uint64_t hits = 0, probes = 0;
  };
  std::map<const void*, Load> loads;
  for (const auto& [attachment, meter] : meters) {
    for (const HitMeter::Probe& probe : meter.probes) {
      if (probe.owner == nullptr) continue;
      loads[probe.owner].hits += probe.hits;
      ++loads[probe.owner].probes;
    }
  }
  std::vector<std::pair<const void*, Load>> ranked(loads.begin(), loads.end());
  std::ranges::stable_sort(ranked, std::greater<>(), [](const auto& one) { return one.second.hits; });
  std::vector<const void*> hottest;
  // If it is the probes that were named that cost too much, dropping rarely hit ones would gain nothing.
  const std::uint64_t least_hits = std::max<std::uint64_t>(surplus_hits / 20'000, 2);
  for (std::uint64_t saved = 0; const auto& [owner, load] : ranked) {
    if (saved >= surplus_hits || load.hits < least_hits) break;
    hottest.push_back(owner);
    saved += load.hits;
  }
  return hottest;
}

void Overhead::excuse_for(Clock::duration time) {
  const Clock::time_point now = Clock::now(), from = std::max(now, excused_until_);
  const Clock::duration more = std::clamp(now + time - from, Clock::duration::zero(), credit_);
  credit_ -= more;
  excused_until_ = from + more;
}

std::optional<Overhead::Excess> Overhead::look(Attacher& attacher) {
  constexpr std::chrono::milliseconds interval(400);
  constexpr std::chrono::seconds most_credit(30);
  constexpr double longest_hit = 100e-6;
  const Clock::time_point now = Clock::now();
  if (last_look_ && now - *last_look_ < interval) return std::nullopt;
  std::uint64_t hits = 0;
  for (auto& [attachment, meter] : meters) {
    meter.read();
    for (const HitMeter::Probe& probe : meter.probes) hits += probe.hits;
  }
  const std::optional<Clock::time_point> before = std::exchange(last_look_, now);
  if (!before) return std::nullopt;
  credit_ = std::min<Clock::duration>(credit_ + (now - *before) / 10, most_credit);
  const double rate = static_cast<double>(hits) / Seconds(now - *before).count();
  // Measuring takes a probe of its own, which few traces ever need.
  if (!seconds_for_hit_ && rate * longest_hit > bound_) seconds_for_hit_ = measure_hit(attacher);
  if (!seconds_for_hit_ || !*seconds_for_hit_) return std::nullopt;
  const double share = rate * **seconds_for_hit_;
  highest_share_ = std::max(highest_share_.value_or(0), share);
  if (share <= bound_ || now < excused_until_) return std::nullopt;
  // What is left will be hit more often, once the machine is faster again. So it is measured against the other work.
  const double aim = bound_ / 2, rest = std::max(1 - share, 0.01);
  const double kept = aim / (1 - aim) * rest / share;
  return Excess{share, hottest_owners(static_cast<std::uint64_t>(static_cast<double>(hits) * (1 - kept)))};
}

}  // namespace probeline
