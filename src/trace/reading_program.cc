#include "trace/reading_program.h"

namespace probeline {
namespace {

constexpr std::int64_t number_at = offsetof(Slot, number);
constexpr std::int64_t length_at = offsetof(CountedSlot, length);
constexpr std::int64_t length_address_at = offsetof(CountedSlot, length_address);

/// Reads the text whose address and length are in its slot.
void emit_counted_text(bpf::SiteProgram& program, const Reading& reading, bpf::Label done) {
  using namespace bpf;
  const std::int64_t slot = reading.offset;
  const Label fits = program.label();
  program.load(r2, record, slot + length_at);
  program.jump_if(BPF_JSLT, r2, 0, done);
  // One more character shows whether a string was cut.
  const bool is_string = reading.extent.kind == Extent::Kind::string;
  const std::uint32_t most = reading.size + (is_string && !reading.is_bounded ? 1 : 0);
  program.jump_if(BPF_JLE, r2, static_cast<std::int32_t>(most), fits);
  program.set(r2, most);
  program.place(fits);
  program.store_number(record, slot, Slot::fault);
  program.load(r0, record, slot + number_at);
  program.read_counted(record, slot + std::int64_t{sizeof(CountedSlot)}, is_string, done);
  program.store_number(record, slot, Slot::whole);
}

/// The text's address is in its slot already.
void emit_length(bpf::SiteProgram& program, const Reading& reading, bpf::Label done) {
  using namespace bpf;
  const std::int64_t slot = reading.offset;
  const Extent& extent = reading.extent;
  program.store_number(record, slot, Slot::only_address);
  program.evaluate(extent.length, done);
  if (extent.is_length_in_memory) {
    program.store(record, slot + length_address_at, r0);
    program.load_int_from_r0(done);
  }
  program.store(record, slot + length_at, r0);
}

}  // namespace

void lay_out(Reading& reading, const bpf::SiteProgram& program, std::uint32_t& size) {
  for (Reading& part : reading.parts) lay_out(part, program, size);
  for (Reading& extra : reading.extras) lay_out(extra, program, size);
  if (const auto possible = program.check(reading.expression); !possible)
    reading = missing_reading(reading.name, possible.error());
  if (!reading.expression) return;
  if (!program.check(reading.extent.length)) show_only_address(reading);
  reading.offset = size;
  size += size_in_record(reading);
}

std::uint32_t size_in_record(const Reading& reading) {
  const std::uint32_t slot = reading.extent.length ? sizeof(CountedSlot) : sizeof(Slot);
  // A text gets room for one more character, which shows whether it was cut, and for its NUL.
  return slot + (reading.shape == Reading::Shape::text ? (reading.size + 2 + 7) / 8 * 8 : 0);
}

void lay_out_within(std::uint32_t largest, Reading& reading, const bpf::SiteProgram& program, std::uint32_t& size) {
  const std::uint32_t before = size;
  const std::uint32_t tag = reading.tag;
  lay_out(reading, program, size);
  if (size > largest && !reading.extras.empty()) {
    reading.extras.clear();
    lay_out(reading, program, size = before);
  }
  if (size > largest) {
    reading = missing_reading(reading.name, make_error(ErrorKind::too_large, "there is no room for it"));
    size = before;
  }
  reading.tag = tag;
}

void emit_reading(bpf::SiteProgram& program, const Reading& reading) {
  using namespace bpf;
  for (const Reading& part : reading.parts) emit_reading(program, part);
  for (const Reading& extra : reading.extras) emit_reading(program, extra);
  if (!reading.expression) return;
  const Label done = program.label();
  const std::int64_t slot = reading.offset;
  program.store_number(record, slot, Slot::fault);
  program.store_number(record, slot + number_at,
                       1);  // Neither NULL nor an error, should the pointer itself be unreadable.
  if (reading.extent.length) program.store_number(record, slot + length_at, -1);
  program.evaluate(reading.expression, done);
  program.store(record, slot + number_at, r0);
  if (reading.extent.length) {
    emit_length(program, reading, done);
    if (!is_output(reading)) emit_counted_text(program, reading, done);
  } else {
    if (reading.shape == Reading::Shape::text)
      program.read_text(record, slot + 16, reading.size + (reading.is_bounded ? 1 : 2), done);
    program.store_number(record, slot, Slot::whole);
  }
  program.place(done);
}

void emit_output_reading(bpf::SiteProgram& program, const Reading& reading, const Expression& result) {
  using namespace bpf;
  const Label done = program.label();
  const std::int64_t slot = reading.offset;
  program.load(r1, record, slot + length_at);
  program.jump_if(BPF_JSLT, r1, 0, done);
  program.evaluate(result, done);
  program.jump_if(BPF_JSLT, r0, 0, done);
  if (reading.extent.is_length_in_memory) {
    program.jump_if(BPF_JNE, r0, 0, done);
    program.load(r0, record, slot + length_address_at);
    program.load_int_from_r0(done);
  }
  // A call that returns more than there is room for says how much it would need, and may have filled nothing.
  program.load(r1, record, slot + length_at);
  program.jump_if_register(BPF_JGT, r0, r1, done);
  program.store(record, slot + length_at, r0);
  emit_counted_text(program, reading, done);
  program.place(done);
}

}  // namespace probeline
