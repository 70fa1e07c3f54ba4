#include "trace/hit_programs.h"

#include "base/report.h"
#include "session/target_sites.h"
#include "trace/conditions.h"
#include "trace/hooks.h"

namespace probeline {

Result<bpf::SiteProgram> ProgramWriter::write(TracedSite& traced, std::uint32_t number) const {
  bpf::SiteProgram program = traced.hook.is_return || traced.is_tracepoint()
                                 ? bpf::SiteProgram(traced.hook.is_user, nullptr, {}, placer_of(workspace))
                                 : program_at(workspace, *traced.image, traced.site.address());
  const bpf::Label done = program.label();
  if (const auto& passage = traced.site.passage) TRY(edges.emit_test(program, *traced.image, *passage, done));
  TRY(emit_hit(program, traced, number, done));
  program.place(done);
  program.leave();
  return program;
}

Result<void> ProgramWriter::emit_hit(bpf::SiteProgram& program, TracedSite& traced, std::uint32_t number,
                                     bpf::Label done) const {
  entries.offer(program, *traced.image, traced.site.position);
  const TermReader read = [&](const Argument& term) { return read_term(traced, term); };
  if (condition) TRY(emit_condition(program, *condition, read, done));

  if (grouping != nullptr)
    std::erase_if(traced.readings, [&](const Reading& reading) { return !is_used_by(*grouping, reading.name); });
  std::uint32_t size = sizeof(RecordHeader);
  for (Reading& reading : traced.readings) lay_out(reading, program, size);
  if (stack) traced.stack.emplace(*stack, traced.hook.is_user, size);

  if (counter && size <= HitCounter::largest_record) {
    counter->emit(program, number, traced.readings);
  } else {
    tracer.emit_reserve(program, size, done);
    emit_header(program, number);
    for (const Reading& reading : traced.readings) {
      emit_reading(program, reading);
      if (traced.hook.is_return && is_output(reading)) emit_output_reading(program, reading);
    }
    if (traced.stack) traced.stack->emit(program, !traced.is_tracepoint());
    Tracer::emit_submit(program);
  }
  return entries.note_use(program, traced.site.position);
}

Result<Programs> write_programs(const ProgramWriter& writer, std::vector<TracedSite>& traced, bool allow_missing) {
  Programs programs;
  for (std::uint32_t number = 0; TracedSite & one : traced) {
    auto program = writer.write(one, number++);
    if (program) {
      programs.emplace(number - 1, std::move(*program));
      continue;
    }
    const Site site = to_public(one.site);
    Error why = make_error(program.error(), "The condition cannot be tested at {}+{}. {}", site.symbol, site.offset,
                           program.error());
    const bool is_missing = why.kind == ErrorKind::no_data || why.kind == ErrorKind::not_found;
    if (!is_missing || !allow_missing || (number == traced.size() && programs.empty())) {
      if (is_missing && traced.size() > 1) add_advice(why, Advice{"Leave such sites out with", Control::allow_missing});
      return fail(why);
    }
    warn(writer.workspace.options(), "{} That site is left out.", why);
  }
  return programs;
}

}  // namespace probeline
