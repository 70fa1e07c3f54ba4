#include "follow/time_sums.h"

#include <algorithm>
#include <bit>

#include "base/bits.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::uint64_t fine_buckets = TimeSums::fine_buckets;

std::uint64_t lowest_of(std::uint64_t bucket) {
  return bucket < 2 * fine_buckets ? bucket : (fine_buckets + bucket % fine_buckets) << (bucket / fine_buckets - 1);
}

/// Puts the bucket of the time in r0 into r1.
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

void TimeSums::emit_add(Assembler& program, Label done) {
  program.add_atomically(record, offsetof(TimeSums, total), saved);
  emit_maximum(program, offsetof(TimeSums, max), saved);
  program.move(r0, saved);
  program.compute_with(BPF_XOR, r0, -1);
  emit_maximum(program, offsetof(TimeSums, inverted_min), r0);
  program.move(r0, saved);
  emit_bucket(program);
  program.jump_if(BPF_JGE, r1, bucket_count, done);
  program.compute_with(BPF_LSH, r1, 3);
  program.compute(BPF_ADD, record, r1);
  program.increment(record, offsetof(TimeSums, buckets));
}

void TimeSums::add(std::uint64_t time_ns) {
  std::tie(total, max, inverted_min) =
      std::tuple(total + time_ns, std::max(max, time_ns), std::max(inverted_min, ~time_ns));
  const auto shift = static_cast<std::uint64_t>(std::bit_width(time_ns >> (fine_bits + 1)));
  ++buckets.at(shift * fine_buckets + (time_ns >> shift));
}

void TimeSums::add(const TimeSums& other) {
  unpaired_ends += other.unpaired_ends;
  std::tie(total, max, inverted_min) =
      std::tuple(total + other.total, std::max(max, other.max), std::max(inverted_min, other.inverted_min));
  std::ranges::transform(buckets, other.buckets, buckets.begin(), std::plus());
}

Timing TimeSums::to_timing() const {
  Timing timing{.min_ns = ~inverted_min, .max_ns = max, .total_ns = total, .unpaired_ends = unpaired_ends};
  std::uint64_t& count = timing.summary.hits;
  for (const std::uint64_t bucket : buckets) count += bucket;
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

}  // namespace probeline
