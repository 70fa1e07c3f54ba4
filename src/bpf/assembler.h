// BPF instructions, written one by one: the traced machine needs no compiler.
#pragma once

#include <linux/bpf.h>

#include <cstdint>
#include <vector>

#include "base/result.h"

namespace probeline::bpf {

/// Helpers take r1 to r5 and give r0; the others survive a call.
enum Register : std::uint8_t { r0, r1, r2, r3, r4, r5, context, record, saved, also_saved, frame };

struct Label {
  std::size_t number;
};

class Assembler;

/// Room on a program's stack, until this goes. It converts to its offset from `frame`.
class StackSlot {
 public:
  StackSlot(const StackSlot&) = delete;
  StackSlot& operator=(const StackSlot&) = delete;
  ~StackSlot();

  operator std::int64_t() const { return offset_; }  // NOLINT(google-explicit-constructor)

 private:
  friend Assembler;
  StackSlot(Assembler& program, std::size_t size);

  Assembler& program_;
  std::size_t size_;
  std::int64_t offset_;
};

class Assembler {
 public:
  /// `finish` fails if the 512 bytes ever ran out.
  StackSlot reserve(std::size_t size) { return {*this, size}; }
  /// Reserves room until the end of the program.
  std::int64_t reserve_for_good(std::size_t size);

  void move(Register to, Register from) { compute(BPF_MOV, to, from); }
  void set(Register to, std::uint64_t number);
  /// `to = base + offset`
  void point(Register to, Register base, std::int64_t offset);
  void set_map(Register to, int map);
  /// The address of the value of an array of one element.
  void set_map_value(Register to, int map, std::uint32_t offset = 0);
  /// The address of one of the kernel's variables, by its id in the kernel's BTF.
  void set_kernel_variable(Register to, std::uint32_t id) { set_wide(to, Register{BPF_PSEUDO_BTF_ID}, id); }

  /// `operation` is BPF_ADD and the like.
  void compute(std::uint8_t operation, Register to, Register from) {
    emit(BPF_ALU64 | operation | BPF_X, to, from, 0, 0);
  }
  void compute_with(std::uint8_t operation, Register to, std::int32_t number) {
    emit(BPF_ALU64 | operation | BPF_K, to, r0, 0, number);
  }

  /// Extends the sign of a register's low 32 bits.
  void extend_int(Register value);

  /// `size` is BPF_DW and the like.
  void load(Register to, Register base, std::int64_t offset, std::uint8_t size = BPF_DW) {
    emit(BPF_LDX | BPF_MEM | size, to, base, offset, 0);
  }
  void store(Register base, std::int64_t offset, Register from, std::uint8_t size = BPF_DW) {
    emit(BPF_STX | BPF_MEM | size, base, from, offset, 0);
  }
  void store_number(Register base, std::int64_t offset, std::int32_t number, std::uint8_t size = BPF_DW) {
    emit(BPF_ST | BPF_MEM | size, base, r0, offset, number);
  }
  void add_atomically(Register base, std::int64_t offset, Register value) {
    emit(BPF_STX | BPF_ATOMIC | BPF_DW, base, value, offset, BPF_ADD);
  }
  /// Copies whole words, through r1.
  void copy(Register to, std::int64_t to_offset, Register from, std::int64_t from_offset, std::size_t size);
  /// Atomically; it takes r2.
  void increment(Register base, std::int64_t offset);

  void call(bpf_func_id helper) { emit(BPF_JMP | BPF_CALL, r0, r0, 0, static_cast<std::int32_t>(helper)); }
  /// A helper that takes a map and the key at `frame + key`. An update takes its value in r3 and its flags in r4.
  void call_on_map(bpf_func_id helper, int map, std::int64_t key);
  /// A lookup or deletion whose key is the current task's address.
  void call_for_task(bpf_func_id helper, int map);
  /// Points a register at this CPU's value in a per-CPU array of one element, or jumps.
  void find_per_cpu(Register to, int map, Label otherwise);
  /// `r0 = *(base + offset)` in the kernel's memory, or 0 if that cannot be read. It takes r1 to r5.
  void read_kernel(Register base, std::int64_t offset, std::uint64_t size = 8);
  void leave(std::int32_t result = 0);

  Label label();
  void place(Label target);
  void jump(Label to) { jump_if(BPF_JA, r0, 0, to); }
  /// `test` is BPF_JEQ and the like.
  void jump_if(std::uint8_t test, Register left, std::int32_t right, Label to);
  void jump_if_register(std::uint8_t test, Register left, Register right, Label to);

  /// Goes on with another program, which expects its context in r1 and may use all of the stack.
  void append(const Assembler& other);
  std::size_t size() const { return code_.size(); }

  /// It leaves out the instructions that nothing reaches, which the verifier would refuse.
  Result<std::vector<bpf_insn>> finish() const;

  bool may_sleep = false;

 private:
  friend StackSlot;

  void emit(int code, Register to, Register from, std::int64_t offset, std::int32_t number);
  void note_jump(Label to);
  void set_wide(Register to, Register kind, std::uint64_t number);

  std::vector<bpf_insn> code_;
  std::vector<std::size_t> places_;
  std::vector<bool> is_jumped_to_;  ///< The index is a label's number.
  std::vector<std::pair<std::size_t, Label>> jumps_;
  std::uint64_t taken_words_ = 0;  ///< A bit for each 8 bytes of the stack, from its top.
  bool is_reachable_ = true;
  bool is_out_of_range_ = false;
};

}  // namespace probeline::bpf
