#include "trace/hit_counter.h"

#include <array>
#include <cstddef>

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_counted_records = 16384;

/// Sets all bits below the highest. That keeps a number's sign and power of two, and leaves few different ones.
void emit_rounding(Assembler& program, const Reading& reading) {
  using Shape = Reading::Shape;
  if (reading.shape != Shape::signed_integer && reading.shape != Shape::unsigned_integer && reading.shape != Shape::hex)
    return;
  const std::int64_t number_at = reading.offset + std::int64_t{offsetof(Slot, number)};
  program.load(r0, record, number_at);
  for (std::int32_t shift = 1; shift < 64; shift *= 2) {
    program.move(r1, r0);
    program.compute_with(BPF_RSH, r1, shift);
    program.compute(BPF_OR, r0, r1);
  }
  program.store(record, number_at, r0);
}

}  // namespace

bool is_used_by(const Grouping& grouping, std::string_view name) {
  return grouping.measure == name || std::ranges::count(grouping.keys, name) != 0;
}

Result<HitCounter> HitCounter::create(const Tracer& tracer, const Grouping& grouping) {
  return HitCounter(tracer, grouping, TRY(create_map(BPF_MAP_TYPE_HASH, largest_record, 8, most_counted_records)));
}

HeaderParts HitCounter::header_parts(const std::vector<Reading>& readings) const {
  const auto is_used = [&](std::string_view name) { return is_used_by(*grouping_, name); };
  return {.cpu = is_used("cpu"),
          .time = false,
          .tid = is_used("tid"),
          .pid = is_used("pid"),
          .comm = is_used("comm") || std::ranges::count(readings, Reading::Shape::comm, &Reading::shape) != 0};
}

/// Falls through if the record has no count yet.
void HitCounter::emit_increment(Assembler& program, Label done) const {
  const Label is_new = program.label();
  program.set_map(r1, counts_.get());
  program.move(r2, record);
  program.call(BPF_FUNC_map_lookup_elem);
  program.jump_if(BPF_JEQ, r0, 0, is_new);
  program.increment(r0, 0);
  program.jump(done);
  program.place(is_new);
}

void HitCounter::emit(SiteProgram& program, std::uint32_t site, const std::vector<Reading>& readings) const {
  const StackSlot key = program.reserve(largest_record);
  program.point(record, frame, key);
  for (std::uint32_t at = 0; at < largest_record; at += 8) program.store_number(record, at, 0);
  emit_header(program, site, header_parts(readings));
  for (const Reading& reading : readings) {
    emit_reading(program, reading);
    if (!is_key(reading.name)) emit_rounding(program, reading);
  }

  const Label done = program.label();
  emit_increment(program, done);
  const StackSlot one = program.reserve(8);
  program.store_number(frame, one, 1);
  program.set_map(r1, counts_.get());
  program.move(r2, record);
  program.point(r3, frame, one);
  program.set(r4, BPF_NOEXIST);
  program.call(BPF_FUNC_map_update_elem);
  program.jump_if(BPF_JEQ, r0, 0, done);
  tracer_->emit_output(program, largest_record);  // The map is full, or another CPU has just added the same.
  program.place(done);
}

void HitCounter::read(const std::function<void(Bytes, std::uint64_t)>& take) const {
  std::array<std::uint8_t, largest_record> key{};
  std::uint64_t count = 0;
  each_entry(counts_, key.data(), &count, [&] { take(key, count); });
}

}  // namespace probeline
