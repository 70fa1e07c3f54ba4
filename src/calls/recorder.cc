#include "calls/recorder.h"

#include "base/cursor.h"
#include "base/errno_names.h"
#include "trace/conditions.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_open_calls = 1024;
constexpr std::int64_t returned_at = sizeof(RecordHeader);
constexpr std::int64_t count_at = returned_at + 8;
constexpr std::int64_t steps_at = count_at + 8;

void emit_step(Assembler& program, std::uint32_t step) {
  program.load(r1, record, count_at);
  program.point(r2, r1, 1);
  program.store(record, count_at, r2);
  program.compute_with(BPF_AND, r1, CallRecorder::most_steps - 1);
  program.compute_with(BPF_LSH, r1, 2);
  program.move(r2, record);
  program.compute(BPF_ADD, r2, r1);
  program.store_number(r2, steps_at, static_cast<std::int32_t>(step), BPF_W);
}

}  // namespace

Result<CallRecorder> CallRecorder::create(Tracer& tracer, std::uint32_t number, std::uint32_t size) {
  return CallRecorder(tracer, number, size, TRY(CallTable::create(tracer, size, most_open_calls)));
}

void CallRecorder::write_entry(SiteProgram& program, const ExitWatch& exits,
                               const std::vector<Reading>& arguments) const {
  const Label done = program.label();
  tracer_->emit_filter(program, done);
  exits.emit_entry(program, calls_, done);
  emit_header(program, number_);
  for (const Reading& argument : arguments) emit_reading(program, argument);
  program.place(done);
  program.leave();
}

void CallRecorder::write_step(SiteProgram& program, const CallKey& key, std::uint32_t step,
                              const std::vector<Reading>& variables) const {
  const Label done = program.label();
  calls_.emit_find(program, key, done);
  emit_step(program, step);
  for (const Reading& variable : variables) emit_reading(program, variable);
  program.place(done);
  program.leave();
}

void CallRecorder::emit_return(SiteProgram& program, const Exit& exit, const Reading& result,
                               const WantedReturn& wanted, Label done) const {
  const Label forget = program.label();
  const std::int64_t key = calls_.emit_find_ending(program, exit, done);
  if (exit.step.value_or(0) != 0) emit_step(program, *exit.step);
  program.evaluate(result.expression, forget);
  program.store(record, returned_at, r0);
  // An error is one whatever the type says: `unsigned int` and pointers carry them too.
  const bool is_about_errors =
      wanted.is_any_error || wanted.value < 0 || (wanted.value == 0 && wanted.relation == Relation::less);
  if (is_about_errors && result.size == 4) program.evaluate(extract(result.expression, 0, 32, true), forget);
  // Every kernel pointer is negative, so there `< 0` means an error.
  const bool is_pointer_error =
      result.size == 8 && !result.type.is_signed() && wanted.value == 0 && wanted.relation == Relation::less;
  const bool is_any_error = wanted.is_any_error || is_pointer_error;
  program.set(r1, static_cast<std::uint64_t>(is_any_error ? -largest_errno : wanted.value));
  emit_relation(program, is_any_error ? Relation::greater_or_equal : wanted.relation,
                !is_any_error && (is_about_errors || result.type.is_signed()), forget);
  tracer_->emit_output(program, size_);
  program.place(forget);
  calls_.emit_forget(program, key);
}

CallRecorder::Recorded CallRecorder::read(Bytes record) {
  Recorded recorded{Cursor(record, returned_at).u64()};
  const std::uint64_t count = Cursor(record, count_at).u64();
  recorded.is_whole = count <= most_steps;
  for (std::uint64_t index = recorded.is_whole ? 0 : count - most_steps; index < count; ++index)
    recorded.steps.push_back(Cursor(record, steps_at + index % most_steps * 4).u32());
  return recorded;
}

}  // namespace probeline
