#include "bpf/miss_audit.h"

#include "bpf/objects.h"

namespace probeline::bpf {

bool MissAudit::is_needed() { return is_kernel_older_than("6.7"); }

Result<MissAudit> MissAudit::create() {
  MissAudit audit;
  audit.runs_ = TRY(create_variable(8));
  return audit;
}

void MissAudit::emit_count(Assembler& program) const {
  program.set_map_value(r1, runs_.get());
  program.increment(r1, 0);
}

MissAudit::Sample MissAudit::take_sample(const TemporaryEvents& events, std::string_view event) const {
  constexpr int most_attempts = 6;
  Sample best;
  for (int attempt = 0; attempt < most_attempts && best.slack != 0; ++attempt) {
    std::uint64_t before = 0, after = 0;
    if (!read_variable(runs_, &before)) break;
    const std::uint64_t hits = events.profile_of(event).hits;
    if (!read_variable(runs_, &after)) break;
    if (after - before < best.slack) best = {after - before, static_cast<std::int64_t>(hits - before)};
  }
  return best;
}

// A probe in vfs_read fires when the hits are read. That adds the same to both samples, which then have equal slack.
std::optional<std::uint64_t> MissAudit::skipped(const TemporaryEvents& events, std::string_view event) const {
  const Sample last = take_sample(events, event);
  const std::int64_t growth = last.surplus - first_.surplus;
  if (growth < 0 || last.slack == Sample().slack) return std::nullopt;
  const auto count = static_cast<std::uint64_t>(growth);
  if (last.slack == first_.slack && (count == 0 || last.slack == 0)) return count;
  return count > last.slack ? std::optional(count - last.slack) : std::nullopt;
}

}  // namespace probeline::bpf
