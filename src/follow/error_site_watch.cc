#include "follow/error_site_watch.h"

#include "base/cursor.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

struct ErrorSiteRecord {
  RecordHeader header;
  std::uint64_t number;
  std::uint64_t stack_size;  ///< It counts bytes, or is the helper's error.
  std::array<std::uint64_t, 40> stack;
  StackTop top;
  SavedRegisters registers;
};

}  // namespace

ErrorSiteWatch::ErrorSiteWatch(Workspace& workspace, OpenImage& kernel, std::vector<ErrorSite> sites)
    : workspace_(workspace), kernel_(kernel), skipped_callers_(workspace) {
  for (ErrorSite& one : sites) sites_.push_back({std::move(one)});
}

/// The site's number is in `saved`.
void ErrorSiteWatch::emit_hit(Tracer& tracer, const Ledger& ledger, bpf::SiteProgram& program) const {
  using namespace bpf;
  const Label is_lost = program.label(), done = program.label();
  const StackSlot number = program.reserve(8);
  program.store(frame, number, saved);
  ledger.emit_call_test(program, done);
  tracer.emit_headroom_test(program, is_lost);
  tracer.emit_reserve(program, sizeof(ErrorSiteRecord), is_lost, LossCause::path_only);
  emit_header(program, site);
  program.load(r0, frame, number);
  program.store(record, offsetof(ErrorSiteRecord, number), r0);
  program.move(r1, context);
  program.point(r2, record, offsetof(ErrorSiteRecord, stack));
  program.set(r3, sizeof ErrorSiteRecord::stack);
  program.set(r4, 0);
  program.call(BPF_FUNC_get_stack);
  program.store(record, offsetof(ErrorSiteRecord, stack_size), r0);
  emit_stack_top(program, offsetof(ErrorSiteRecord, top));
  program.copy_registers(offsetof(ErrorSiteRecord, registers),
                         std::max(size_of_registers(host_arch()), host_arch().saved_flags + 8U));
  Tracer::emit_submit(program);
  program.jump(done);
  program.place(is_lost);
  program.call(BPF_FUNC_ktime_get_ns);
  program.set_map_value(r1, last_loss_.get());
  program.store(r1, 0, r0);
  program.place(done);
}

Result<void> ErrorSiteWatch::attach(Tracer& tracer, const Ledger& ledger) {
  last_loss_ = TRY(bpf::create_variable(8));
  std::erase_if(sites_, [&](const Watched& one) { return !hook_at(kernel_, one.site.position); });
  std::vector<bpf::SiteProbe> probes;
  for (const Watched& one : sites_) {
    bpf::SiteProgram body = program_at(workspace_, kernel_, one.site.position.address);
    body.set(bpf::saved, probes.size());
    probes.push_back({*hook_at(kernel_, one.site.position), std::move(body), &one});
  }
  const auto refusals = TRY(tracer.attach_what_is_taken(probes, [this, &tracer, &ledger](bpf::SiteProgram& program) {
                          emit_hit(tracer, ledger, program);
                        })).refusals;
  for (Watched& one : sites_) one.since_ns = monotonic_ns();
  for (const auto& [number, why] : refusals) sites_[number].since_ns = UINT64_MAX;
  return {};
}

std::optional<std::string> ErrorSiteWatch::note_drop(const void* owner) {
  const auto dropped = std::ranges::find_if(sites_, [&](const Watched& one) { return &one == owner; });
  if (dropped == sites_.end()) return std::nullopt;
  dropped->since_ns = UINT64_MAX;
  return std::string(kernel_.symbols().name(*dropped->site.function));
}

void ErrorSiteWatch::take(const Record& record) {
  constexpr std::size_t most_hits = 2048;
  const auto sent = Cursor(record.bytes).read<ErrorSiteRecord>();
  if (hits_.size() == most_hits) forget_older_half();
  Hit& hit = hits_[{record.task.tid, static_cast<std::uint32_t>(sent.number)}];
  hit = {record.task.time_ns, hit.time_ns, sites_.at(sent.number).site.position.address};
  const Arch& arch = host_arch();
  for (std::size_t number = 0; number < std::min<std::size_t>(arch.saved_registers.size(), flags_location); ++number)
    hit.registers.registers.at(number) = KnownBits::of(sent.registers.at(arch.saved_registers[number] / 8));
  hit.flags = sent.registers.at(arch.saved_flags / 8);
  for (std::size_t index = 0; sent.stack_size <= sizeof sent.stack && index < sent.stack_size / 8; ++index)
    hit.stack.push_back({sent.stack.at(index)});
  if (hit.stack.empty() || !skipped_callers_.restore(hit.stack, hit.stack.front(), sent.top)) return hit.stack.clear();
  hit.stack.erase(hit.stack.begin());
}

void ErrorSiteWatch::forget_older_half() {
  std::vector<std::uint64_t> times;
  for (const auto& [key, hit] : hits_) times.push_back(hit.time_ns);
  std::ranges::sort(times);
  blind_until_ns_ = std::max(blind_until_ns_, times[times.size() / 2]);
  std::erase_if(hits_, [&](const auto& one) { return one.second.time_ns <= blind_until_ns_; });
}

std::optional<ErrorSiteWatch::Evidence> ErrorSiteWatch::evidence_of(const CallOutcome& outcome) const {
  const int thread = outcome.task.tid;
  std::uint64_t last_loss_ns = 0;
  if (thread == 0 || !bpf::read_variable(last_loss_, &last_loss_ns) ||
      std::max(last_loss_ns, blind_until_ns_) >= outcome.part_start_ns)
    return std::nullopt;
  Evidence evidence;
  for (std::uint32_t number = 0; number < sites_.size(); ++number) {
    const auto hit = hits_.find({thread, number});
    const std::uint64_t time_ns = hit == hits_.end() ? 0 : hit->second.time_ns;
    if (sites_[number].since_ns >= outcome.part_start_ns) continue;
    if (time_ns > outcome.end_ns) return std::nullopt;
    time_ns < outcome.part_start_ns ? void(evidence.unreached.insert(sites_[number].site.position.address))
                                    : evidence.hits.push_back(hit->second);
  }
  std::ranges::sort(evidence.hits, std::greater(), &Hit::time_ns);
  return evidence;
}

}  // namespace probeline
