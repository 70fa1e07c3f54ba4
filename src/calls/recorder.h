// Keeps a record for each call that is under way, in the kernel. Only those whose return value is wanted leave it.
#pragma once

#include "calls/exit_watch.h"
#include "spec/condition.h"
#include "trace/reading.h"
#include "trace/record.h"

namespace probeline {

struct WantedReturn {
  Relation relation = Relation::greater_or_equal;
  std::int64_t value = 0;
  bool is_any_error = false;
};

class CallRecorder {
 public:
  static constexpr std::uint32_t most_steps = 256;  ///< Of a longer call, the last ones are kept.
  /// Where the room for readings starts.
  static constexpr std::uint32_t fixed_size = sizeof(RecordHeader) + 16 + 4 * most_steps;

  /// Records have `size` bytes, and carry `number` as their site.
  static Result<CallRecorder> create(Tracer& tracer, std::uint32_t number, std::uint32_t size);

  const CallTable& calls() const { return calls_; }

  void write_entry(bpf::SiteProgram& program, const ExitWatch& exits, const std::vector<Reading>& arguments) const;
  void write_step(bpf::SiteProgram& program, const CallKey& key, std::uint32_t step,
                  const std::vector<Reading>& variables) const;
  void emit_return(bpf::SiteProgram& program, const Exit& exit, const Reading& result, const WantedReturn& wanted,
                   bpf::Label done) const;

  struct Recorded {
    std::uint64_t returned = 0;
    std::vector<std::uint32_t> steps;
    bool is_whole = true;
  };
  static Recorded read(Bytes record);

 private:
  CallRecorder(Tracer& tracer, std::uint32_t number, std::uint32_t size, CallTable calls)
      : tracer_(&tracer), number_(number), size_(size), calls_(std::move(calls)) {}

  Tracer* tracer_;
  std::uint32_t number_;
  std::uint32_t size_;
  CallTable calls_;
};

}  // namespace probeline
