// What the probes cost the machine: how often each is hit, by any task, times what one hit takes here.
#pragma once

#include <map>

#include "bpf/batch.h"

namespace probeline {

/// It counts the hits of the probes that share a program.
class HitMeter {
 public:
  struct Probe {
    const void* owner = nullptr;
    std::vector<std::uint64_t> slots;
    std::uint64_t hits = 0;  ///< These came between the last two readings.
  };

  static Result<HitMeter> create(std::span<const bpf::SiteProbe> probes, const bpf::Batch& batch);
  /// This goes at the very start of the program.
  void emit_count(bpf::SiteProgram& program) const;
  void read();

  std::vector<Probe> probes;

 private:
  Descriptor map_;
  std::vector<std::uint32_t> counts_;
};

class Overhead {
 public:
  using Clock = std::chrono::steady_clock;

  /// The bound is a share of one CPU.
  explicit Overhead(double bound) : bound_(bound) {}

  struct Excess {
    double share = 0;
    std::vector<const void*> hottest;  ///< Without the probes of these owners, it would be well within the bound.
  };
  /// It reads the meters a few times a second, and gives nothing in between and while the cost is within the bound.
  std::optional<Excess> look(bpf::Attacher& attacher);
  /// The probes are earning their cost. All in all, that counts for a tenth of the time, and at first for half a
  /// minute.
  void excuse_for(Clock::duration time);
  void set_bound(double bound) { bound_ = bound; }
  /// It is missing if no cost could be measured.
  std::optional<double> highest_share() const { return highest_share_; }

  std::map<std::size_t, HitMeter> meters;  ///< The key is that of the attachment.

 private:
  std::vector<const void*> hottest_owners(std::uint64_t surplus_hits) const;

  double bound_;
  std::optional<Result<double>> seconds_for_hit_;
  std::optional<double> highest_share_;
  std::optional<Clock::time_point> last_look_;
  Clock::time_point excused_until_;
  Clock::duration credit_ = std::chrono::seconds(30);
};

}  // namespace probeline
