// Times pairs of hits. It sums them up in the kernel, and sends only the slowest, unless all are asked for.
#pragma once

#include "follow/exit_watch.h"
#include "follow/time_sums.h"
#include "follow/wanted_calls.h"

namespace probeline {

class Stopwatch {
 public:
  /// What a start may record, with its header.
  static constexpr std::uint32_t largest_record = 768;
  /// Behind the header of each record.
  struct Ending {
    std::uint64_t duration_ns;
    std::uint64_t returned;
  };
  static constexpr std::uint32_t fixed_size = sizeof(RecordHeader) + sizeof(Ending);

  enum class Records { none, slowest, all };
  static Result<Stopwatch> create(const Tracer& tracer, Records records, std::uint32_t record_size,
                                  std::uint64_t slower_than_ns);

  /// A call that is entered there has started. Its payload is its record.
  const CallTable& calls() const { return calls_; }

  /// `emit_test` falls through if the call is wanted. Where starts are chosen, an end without one is no surprise.
  void emit_stop(bpf::SiteProgram& program, const CallKey& key, bool counts_unpaired, bpf::Label done) const;
  using Test = std::function<void(bpf::Label otherwise)>;
  /// `readings` are those of the start. The buffers among them that the call has filled are read here.
  void emit_stop(bpf::SiteProgram& program, const Exit& exit, bool counts_unpaired, const Test& emit_test,
                 bpf::Label done, std::span<const Reading> readings = {}) const;

  Result<TimeSums> read() const;

 private:
  Stopwatch(const Tracer& tracer, CallTable calls) : tracer_(&tracer), calls_(std::move(calls)) {}
  void emit_ranking(bpf::SiteProgram& program, bpf::Label is_quick) const;
  void emit_pairing(bpf::SiteProgram& program, const std::function<std::int64_t(bpf::Label)>& emit_find,
                    bool counts_unpaired, const Test& emit_test, bpf::Label done,
                    std::span<const Reading> readings = {}) const;

  const Tracer* tracer_;
  CallTable calls_;
  Descriptor sums_;
  Records records_ = Records::none;
  std::uint32_t record_size_ = 0;
  std::uint64_t slower_than_ns_ = 0;
};

}  // namespace probeline
