// The BPF back end of the fetch tree: the program of one site.
#pragma once

#include <functional>

#include "bpf/assembler.h"
#include "image/image.h"
#include "model/expression.h"

namespace probeline::bpf {

/// Finds the memory of an image that the site's own address does not lead to.
using Placer = std::function<Result<RuntimeAddress>(const Image&, LinkAddress)>;

class SiteProgram : public Assembler {
 public:
  /// `image` and `address` are what the instruction pointer will be at; at a return that is not known.
  explicit SiteProgram(bool is_user, const Image* image = nullptr, LinkAddress address = {}, Placer placer = {});

  bool is_user() const { return is_user_; }
  const Placer& placer() const { return placer_; }
  /// Where the task filter leaves the ids on the stack: 4 bytes each. It is the same place in every program.
  std::int64_t tid_slot() const { return task_ids_; }
  std::int64_t pid_slot() const { return task_ids_ + 4; }
  /// At a probe on a return instruction, makes the stack pointer read as it will after the return.
  void see_past_return() { is_on_return_instruction_ = true; }
  bool is_on_return_instruction() const { return is_on_return_instruction_; }
  /// At the two tracepoints of system calls, registers read as in the kernel's function for the call: the argument
  /// points to the task's saved registers, and only `after_system_call` has a result. The call's frame is that pointer.
  enum class Context { probe, breakpoint, system_call, after_system_call };
  void set_context(Context kind) { context_ = kind; }
  /// Copies the start of the saved registers to `record + offset`. At a system call they are the program's.
  void copy_registers(std::int64_t offset, std::uint32_t size);
  /// Writes 16 bytes that tell a call from all others under way: its task or process, which is also left in r0, and the
  /// address of its frame, which is taken from r0.
  void store_call_key(std::int64_t slot, bool is_of_process);
  /// `Operation::at_entry` needs the map that the entries fill, and the number that the function has in it.
  void share_entry_values(std::function<int()> map, std::uint32_t function) {
    entry_map_ = std::move(map);
    function_ = function;
  }
  bool takes_entry_values() const { return takes_entry_values_; }
  /// The program at the function's entry fills that map.
  void keep_entry_values();
  static constexpr std::size_t entry_key_size = 24;

  /// Why `evaluate` could not do an expression, if so.
  Result<void> check(const Expression& expression, int depth = 0) const;
  /// Leaves the value in r0, or jumps to `on_fault`. It takes r1 to r5.
  void evaluate(const Expression& expression, Label on_fault);
  /// Evaluates in memory that the task has just used. That takes no paging, so the program need not sleep.
  void evaluate_resident(const Expression& expression, Label on_fault);
  /// Copies the string at r0 to `base + offset`, and leaves its size with the NUL in r0.
  void read_text(Register base, std::int64_t offset, std::uint32_t capacity, Label on_fault);
  /// Copies r2 bytes from r0. For a string, that ends early at a NUL, and adds one.
  void read_counted(Register base, std::int64_t offset, bool is_string, Label on_fault);
  /// `r0 = *(int *)r0`
  void load_int_from_r0(Label on_fault);

 private:
  void read_memory(bpf_func_id from_kernel, bpf_func_id from_user, Label on_fault);
  void load_from_r0(std::uint64_t size, Label on_fault);
  void read_with_paging(bpf_func_id helper);
  void evaluate_register(std::uint64_t number);
  void evaluate_address(const Node& node);
  void apply(Operation operation);
  void evaluate_at_entry(const Node& node, Label on_fault);
  void emit_entry_key(const StackSlot& key);
  void evaluate_thread_pointer(Label on_fault);
  bool moves_with_site(const Image& image) const { return &image == image_ && image.kind != Image::Kind::module; }

  std::int64_t task_ids_ = reserve_for_good(8);
  bool is_user_;
  const Image* image_;
  LinkAddress address_;
  Placer placer_;
  bool is_on_return_instruction_ = false;
  Context context_ = Context::probe;
  bool pages_in_ = true;
  std::function<int()> entry_map_ = [] { return -1; };
  std::uint32_t function_ = 0;
  bool takes_entry_values_ = false;
};

/// Where a function returns to: at its entry, and once it has returned.
Expression return_address_at_entry();
Expression return_address_after_return();

}  // namespace probeline::bpf
