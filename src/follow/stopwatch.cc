#include "follow/stopwatch.h"

#include "bpf/objects.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_open_starts = 16384;

}  // namespace

Result<Stopwatch> Stopwatch::create(const Tracer& tracer, Records records, std::uint32_t record_size,
                                    std::uint64_t slower_than_ns) {
  Stopwatch stopwatch(tracer, TRY(CallTable::create(tracer, record_size, most_open_starts)));
  stopwatch.sums_ = TRY(create_map(BPF_MAP_TYPE_PERCPU_ARRAY, 4, sizeof(TimeSums), 1));
  stopwatch.records_ = records;
  stopwatch.record_size_ = record_size;
  stopwatch.slower_than_ns_ = slower_than_ns;
  return stopwatch;
}

void Stopwatch::emit_stop(SiteProgram& program, const CallKey& key, bool counts_unpaired, Label done) const {
  emit_pairing(
      program, [&](Label otherwise) { return calls_.emit_find(program, key, otherwise); }, counts_unpaired, {}, done);
}

void Stopwatch::emit_stop(SiteProgram& program, const Exit& exit, bool counts_unpaired, const Test& emit_test,
                          Label done, std::span<const Reading> readings) const {
  emit_pairing(
      program, [&](Label otherwise) { return calls_.emit_find_ending(program, exit, otherwise); },
      counts_unpaired && !exit.is_shared, emit_test, done, readings);
}

/// Falls through if the time in `saved` is among this CPU's slowest, which it then joins.
void Stopwatch::emit_ranking(SiteProgram& program, Label is_quick) const {
  constexpr std::int64_t first = offsetof(TimeSums, slowest);
  constexpr std::int64_t last = first + std::int64_t{sizeof TimeSums::slowest} - 8;
  program.load(r1, record, last);
  program.jump_if_register(BPF_JLE, saved, r1, is_quick);
  program.move(r0, saved);
  for (std::int64_t place = first; place <= last; place += 8) {
    const Label stays = program.label();
    program.load(r1, record, place);
    program.jump_if_register(BPF_JGE, r1, r0, stays);
    program.store(record, place, r0);
    program.move(r0, r1);
    program.place(stays);
  }
}

void Stopwatch::emit_pairing(SiteProgram& program, const std::function<std::int64_t(Label)>& emit_find,
                             bool counts_unpaired, const Test& emit_test, Label done,
                             std::span<const Reading> readings) const {
  const Label is_unpaired = program.label();
  const Label is_paired = program.label();
  const Label forget = program.label();
  program.call(BPF_FUNC_ktime_get_ns);
  program.move(saved, r0);
  const std::int64_t key = emit_find(counts_unpaired ? is_unpaired : done);
  program.jump(is_paired);

  program.place(is_unpaired);
  program.find_per_cpu(record, sums_.get(), done);
  program.increment(record, offsetof(TimeSums, unpaired_ends));
  program.jump(done);

  program.place(is_paired);
  program.move(also_saved, record);
  CallTable::emit_entry_time(program, r1);
  program.compute(BPF_SUB, saved, r1);
  program.set(r1, slower_than_ns_);
  program.jump_if_register(BPF_JLT, saved, r1, forget);
  if (emit_test) emit_test(forget);
  program.find_per_cpu(record, sums_.get(), forget);
  TimeSums::emit_add(program, forget);
  if (records_ == Records::slowest) {
    program.find_per_cpu(record, sums_.get(), forget);
    emit_ranking(program, forget);
  }
  if (records_ != Records::none) {
    program.move(record, also_saved);
    program.store(record, sizeof(RecordHeader) + offsetof(Ending, duration_ns), saved);
    program.evaluate(read_register(host_arch().return_register), forget);
    program.store(record, sizeof(RecordHeader) + offsetof(Ending, returned), r0);
    for (const Reading& reading : readings) {
      if (is_output(reading)) emit_output_reading(program, reading);
    }
    tracer_->emit_output(program, record_size_);
  }
  program.place(forget);
  calls_.emit_forget(program, key);
}

Result<TimeSums> Stopwatch::read() const {
  std::vector<TimeSums> by_cpu(possible_cpus());
  TRY(read_variable(sums_, by_cpu.data()));
  TimeSums all;
  for (const TimeSums& sums : by_cpu) all.add(sums);
  return all;
}

}  // namespace probeline
