#include "bpf/assembler.h"

#include <algorithm>
#include <utility>

#include "base/bits.h"

namespace probeline::bpf {

namespace {

std::size_t words_in(std::size_t size) { return (size + 7) / 8; }

}  // namespace

StackSlot::StackSlot(Assembler& program, std::size_t size)
    : program_(program), size_(size), offset_(program.reserve_for_good(size)) {}

StackSlot::~StackSlot() {
  if (offset_ != 0)
    program_.taken_words_ &= ~(low_mask(words_in(size_)) << (static_cast<std::size_t>(-offset_) / 8 - words_in(size_)));
}

std::int64_t Assembler::reserve_for_good(std::size_t size) {
  const std::size_t words = words_in(size);
  for (std::size_t first = 0; first + words <= 64; ++first) {
    if ((taken_words_ & low_mask(words) << first) != 0) continue;
    taken_words_ |= low_mask(words) << first;
    return -8 * static_cast<std::int64_t>(first + words);
  }
  is_out_of_range_ = true;
  return 0;
}

void Assembler::emit(int code, Register to, Register from, std::int64_t offset, std::int32_t number) {
  if (!is_reachable_) return;
  is_out_of_range_ |= !std::in_range<std::int16_t>(offset);
  code_.push_back({static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(to & 0xfU),
                   static_cast<std::uint8_t>(from & 0xfU), static_cast<std::int16_t>(offset), number});
}

void Assembler::set_wide(Register to, Register kind, std::uint64_t number) {
  emit(BPF_LD | BPF_DW, to, kind, 0, static_cast<std::int32_t>(number));
  emit(0, r0, r0, 0, static_cast<std::int32_t>(number >> 32));
}

void Assembler::set(Register to, std::uint64_t number) {
  if (std::in_range<std::int32_t>(static_cast<std::int64_t>(number)))
    return compute_with(BPF_MOV, to, static_cast<std::int32_t>(number));
  set_wide(to, r0, number);
}

void Assembler::point(Register to, Register base, std::int64_t offset) {
  move(to, base);
  compute_with(BPF_ADD, to, static_cast<std::int32_t>(offset));
}

void Assembler::set_map(Register to, int map) {
  set_wide(to, Register{BPF_PSEUDO_MAP_FD}, static_cast<std::uint32_t>(map));
}
void Assembler::set_map_value(Register to, int map, std::uint32_t offset) {
  set_wide(to, Register{BPF_PSEUDO_MAP_VALUE}, std::uint64_t{offset} << 32 | static_cast<std::uint32_t>(map));
}

void Assembler::extend_int(Register value) {
  compute_with(BPF_LSH, value, 32);
  compute_with(BPF_ARSH, value, 32);
}

void Assembler::copy(Register to, std::int64_t to_offset, Register from, std::int64_t from_offset, std::size_t size) {
  for (std::int64_t word = 0; std::cmp_less(word, size); word += 8) {
    load(r1, from, from_offset + word);
    store(to, to_offset + word, r1);
  }
}

void Assembler::increment(Register base, std::int64_t offset) {
  set(r2, 1);
  add_atomically(base, offset, r2);
}

void Assembler::call_on_map(bpf_func_id helper, int map, std::int64_t key) {
  set_map(r1, map);
  point(r2, frame, key);
  call(helper);
}

void Assembler::call_for_task(bpf_func_id helper, int map) {
  const StackSlot task = reserve(8);
  call(BPF_FUNC_get_current_task);
  store(frame, task, r0);
  call_on_map(helper, map, task);
}

void Assembler::find_per_cpu(Register to, int map, Label otherwise) {
  const StackSlot only_key = reserve(8);
  store_number(frame, only_key, 0);
  call_on_map(BPF_FUNC_map_lookup_elem, map, only_key);
  jump_if(BPF_JEQ, r0, 0, otherwise);
  move(to, r0);
}

void Assembler::read_kernel(Register base, std::int64_t offset, std::uint64_t size) {
  const StackSlot loaded = reserve(8);
  point(r3, base, offset);
  store_number(frame, loaded, 0);
  point(r1, frame, loaded);
  set(r2, size);
  call(BPF_FUNC_probe_read_kernel);
  load(r0, frame, loaded);
}

void Assembler::leave(std::int32_t result) {
  set(r0, static_cast<std::uint64_t>(result));
  emit(BPF_JMP | BPF_EXIT, r0, r0, 0, 0);
  is_reachable_ = false;
}

Label Assembler::label() {
  places_.push_back(0);
  is_jumped_to_.push_back(false);
  return {places_.size() - 1};
}

// All jumps go forward, so by now it is known whether any leads here.
void Assembler::place(Label target) {
  places_[target.number] = code_.size();
  is_reachable_ = is_reachable_ || is_jumped_to_[target.number];
}

void Assembler::note_jump(Label to) {
  if (!is_reachable_) return;
  jumps_.emplace_back(code_.size(), to);
  is_jumped_to_[to.number] = true;
}

void Assembler::jump_if(std::uint8_t test, Register left, std::int32_t right, Label to) {
  note_jump(to);
  emit(BPF_JMP | test | BPF_K, left, r0, 0, right);
  if (test == BPF_JA) is_reachable_ = false;
}

void Assembler::jump_if_register(std::uint8_t test, Register left, Register right, Label to) {
  note_jump(to);
  emit(BPF_JMP | test | BPF_X, left, right, 0, 0);
}

void Assembler::append(const Assembler& other) {
  if (!is_reachable_) return;
  const auto code = other.finish();
  if (code) code_.insert(code_.end(), code->begin(), code->end());
  is_out_of_range_ |= !code;
  is_reachable_ = other.is_reachable_;
  may_sleep |= other.may_sleep;
}

Result<std::vector<bpf_insn>> Assembler::finish() const {
  if (is_out_of_range_ || code_.size() > INT16_MAX)
    return fail(ErrorKind::too_large, "That is too much for one BPF program. Record fewer or smaller values.");
  std::vector<bpf_insn> code = code_;
  for (const auto& [at, target] : jumps_) code[at].off = static_cast<std::int16_t>(places_[target.number] - at - 1);
  return code;
}

}  // namespace probeline::bpf
