// Durations in buckets so fine that the percentiles follow from them.
#pragma once

#include <array>

#include "bpf/assembler.h"
#include "probeline/calls.h"

namespace probeline {

struct TimeSums {
  /// Each power of two has 32 buckets, so the middle of one is within 2% of all that is in it.
  static constexpr unsigned fine_bits = 5;
  static constexpr std::uint64_t fine_buckets = 1U << fine_bits;
  static constexpr std::uint32_t bucket_count = (64 - fine_bits + 1) * fine_buckets;

  /// Adds the time in `saved` to the sums at `record`, which it moves.
  static void emit_add(bpf::Assembler& program, bpf::Label done);
  void add(std::uint64_t time_ns);
  void add(const TimeSums& other);
  /// Its count, times and histogram.
  Timing to_timing() const;

  std::uint64_t unpaired_ends = 0, total = 0, max = 0;
  std::uint64_t inverted_min = 0;          ///< So that zero means none.
  std::array<std::uint64_t, 5> slowest{};  ///< The slowest first. Only BPF keeps these.
  std::array<std::uint64_t, bucket_count> buckets{};
};

}  // namespace probeline
