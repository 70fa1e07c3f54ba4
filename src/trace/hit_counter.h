// Reading a hit costs more than recording it, so a hot function outruns the ring buffer. Where only sums are wanted, a
// record is the key of a count in the kernel instead.
#pragma once

#include <functional>

#include "trace/ring_record.h"
#include "trace/tracer.h"
#include "values/reading.h"

namespace probeline {

/// Whether the sums need a value: as a key, or as the measure.
bool is_used_by(const Grouping& grouping, std::string_view name);

class HitCounter {
 public:
  /// Records are built on the program's stack: one in a per-CPU map could be overwritten while a uprobe sleeps.
  static constexpr std::uint32_t largest_record = 160;

  static Result<HitCounter> create(const Tracer& tracer, const Grouping& grouping);

  /// A record that the map has no room for goes to the ring buffer.
  void emit(bpf::SiteProgram& program, std::uint32_t site, const std::vector<Reading>& readings) const;

  void read(const std::function<void(Bytes record, std::uint64_t count)>& take) const;

 private:
  HitCounter(const Tracer& tracer, const Grouping& grouping, Descriptor counts)
      : tracer_(&tracer), grouping_(&grouping), counts_(std::move(counts)) {}

  bool is_key(std::string_view name) const { return std::ranges::count(grouping_->keys, name) != 0; }
  HeaderParts header_parts(const std::vector<Reading>& readings) const;
  void emit_increment(bpf::Assembler& program, bpf::Label done) const;

  const Tracer* tracer_;
  const Grouping* grouping_;
  Descriptor counts_;
};

}  // namespace probeline
