#include "calls/stopwatch.h"

#include <array>
#include <bit>

#include "base/bits.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_open_starts = 16384;
// Each power of two has 32 buckets, so the middle of one is within 2% of all that is in it.
constexpr unsigned fine_bits = 5;
constexpr std::uint64_t fine_buckets = 1U << fine_bits;
constexpr std::uint32_t bucket_count = (64 - fine_bits + 1) * fine_buckets;

/// One CPU's.
struct Sums {
  std::uint64_t unpaired_ends, total, max;
  std::uint64_t inverted_min;  ///< So that zero means none.
  std::array<std::uint64_t, bucket_count> buckets;
};

std::uint64_t lowest_of(std::uint64_t bucket) {
  return bucket < 2 * fine_buckets ? bucket : (fine_buckets + bucket % fine_buckets) << (bucket / fine_buckets - 1);
}

/// From the time in r0 to its bucket in r1.
void emit_bucket(Assembler& program) {
  program.set(r1, 0);
  for (std::int32_t shift = 32; shift > 0; shift /= 2) {
    const Label is_small = program.label();
    program.move(r2, r0);
    program.compute_with(BPF_RSH, r2, shift);
    program.jump_if(BPF_JLT, r2, fine_buckets, is_small);
    program.move(r0, r2);
    program.compute_with(BPF_ADD, r1, shift * static_cast<std::int32_t>(fine_buckets));
    program.place(is_small);
  }
  program.compute(BPF_ADD, r1, r0);
}

void emit_maximum(Assembler& program, std::int64_t offset, Register value) {
  const Label is_smaller = program.label();
  program.load(r1, record, offset);
  program.jump_if_register(BPF_JGE, r1, value, is_smaller);
  program.store(record, offset, value);
  program.place(is_smaller);
}

}  // namespace

Result<Stopwatch> Stopwatch::create(const Tracer& tracer) {
  CallTable calls = TRY(CallTable::create(tracer, 0, most_open_starts));
  return Stopwatch(std::move(calls), TRY(create_map(BPF_MAP_TYPE_PERCPU_ARRAY, 4, sizeof(Sums), 1)));
}

void Stopwatch::emit_sums(SiteProgram& program, Label otherwise) const {
  const StackSlot only_key = program.reserve(4);
  program.store_number(frame, only_key, 0);
  program.call_on_map(BPF_FUNC_map_lookup_elem, sums_.get(), only_key);
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
  program.move(record, r0);
}

void Stopwatch::emit_stop(SiteProgram& program, const CallKey& key, Label done) const {
  emit_pairing(
      program, [&](Label otherwise) { return calls_.emit_find(program, key, otherwise); }, true, done);
}

void Stopwatch::emit_stop(SiteProgram& program, const Exit& exit, Label done) const {
  emit_pairing(
      program, [&](Label otherwise) { return calls_.emit_find_ending(program, exit, otherwise); }, !exit.is_shared,
      done);
}

void Stopwatch::emit_pairing(SiteProgram& program, const std::function<std::int64_t(Label)>& emit_find,
                             bool counts_unpaired, Label done) const {
  const Label is_unpaired = program.label();
  const Label is_paired = program.label();
  program.call(BPF_FUNC_ktime_get_ns);
  program.move(saved, r0);
  const std::int64_t key = emit_find(counts_unpaired ? is_unpaired : done);
  program.jump(is_paired);

  program.place(is_unpaired);
  emit_sums(program, done);
  program.increment(record, offsetof(Sums, unpaired_ends));
  program.jump(done);

  program.place(is_paired);
  CallTable::emit_entry_time(program, r1);
  program.compute(BPF_SUB, saved, r1);
  calls_.emit_forget(program, key);
  emit_sums(program, done);
  program.add_atomically(record, offsetof(Sums, total), saved);
  emit_maximum(program, offsetof(Sums, max), saved);
  program.move(r0, saved);
  program.compute_with(BPF_XOR, r0, -1);
  emit_maximum(program, offsetof(Sums, inverted_min), r0);
  program.move(r0, saved);
  emit_bucket(program);
  program.jump_if(BPF_JGE, r1, bucket_count, done);
  program.compute_with(BPF_LSH, r1, 3);
  program.compute(BPF_ADD, record, r1);
  program.increment(record, offsetof(Sums, buckets));
}

Result<Timing> Stopwatch::read() const {
  std::vector<Sums> by_cpu(possible_cpus());
  TRY(read_variable(sums_, by_cpu.data()));
  Timing timing{.min_ns = UINT64_MAX};
  std::uint64_t& count = timing.summary.hits;
  std::array<std::uint64_t, bucket_count> buckets{};
  for (const Sums& sums : by_cpu) {
    timing.unpaired_ends += sums.unpaired_ends;
    timing.total_ns += sums.total;
    timing.max_ns = std::max(timing.max_ns, sums.max);
    timing.min_ns = std::min(timing.min_ns, ~sums.inverted_min);
    for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
      buckets[bucket] += sums.buckets[bucket];
      count += sums.buckets[bucket];
    }
  }
  timing.min_ns = std::min(timing.min_ns, timing.max_ns);
  for (std::uint64_t bucket = 0, below = 0; below < count; below += buckets[bucket++]) {
    const std::uint64_t low = lowest_of(bucket);
    const bool is_highest_alone = below + 1 == count;
    const std::uint64_t middle =
        is_highest_alone ? timing.max_ns
                         : std::clamp(low + (lowest_of(bucket + 1) - low) / 2, timing.min_ns, timing.max_ns);
    if (below * 2 < count) timing.median_ns = middle;
    if (below * 100 < count * 99) timing.p99_ns = middle;
    if (below + buckets[bucket] == 0) continue;
    if (timing.histogram.empty() || low > timing.histogram.back().high)
      timing.histogram.push_back({std::bit_floor(low), low_mask(static_cast<unsigned>(std::bit_width(low)))});
    timing.histogram.back().count += buckets[bucket];
  }
  return timing;
}

Result<std::unique_ptr<ExitWatch>> time_function(Tracer& tracer, const Stopwatch& stopwatch, const Hook& entry,
                                                 ExitPlan plan) {
  const auto write_stop = [&tracer, &stopwatch](SiteProgram& program, const Exit& exit, Label done) {
    tracer.emit_filter(program, done);
    stopwatch.emit_stop(program, exit, done);
    return Result<void>();
  };
  auto watch = TRY(ExitWatch::start(tracer, std::move(plan), &stopwatch.calls(), {}, write_stop));
  SiteProgram program(entry.is_user);
  const Label done = program.label();
  tracer.emit_filter(program, done);
  watch->emit_entry(program, stopwatch.calls(), done);
  program.place(done);
  program.leave();
  TRY(tracer.attach(entry, program));
  return watch;
}

}  // namespace probeline
