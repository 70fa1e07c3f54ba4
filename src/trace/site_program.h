// The BPF back end of the fetch tree: the program of one site.
#pragma once

#include <functional>

#include "bpf/assembler.h"
#include "dwarf/expression.h"
#include "resolve/resolver.h"

namespace probeline::bpf {

/// The program's 512 bytes of stack, as offsets from `frame`.
namespace stack {
inline constexpr int loaded = -8;
inline constexpr int task_ids = -16;  ///< The thread's id, then the process's.
inline constexpr int key = -32;       ///< 16 bytes.
inline constexpr int value = -40;
inline constexpr int text = -176;
inline constexpr int text_size = 136;
inline constexpr int helper_arguments = -200;  ///< 24 bytes.
inline constexpr int first_operand = -208;
inline constexpr int last_operand = -352;
inline constexpr int small_record = -512;
inline constexpr int small_record_size = 160;
}  // namespace stack

/// For memory of an image that the site's own address does not lead to.
using Placer = std::function<Result<RuntimeAddress>(const Image&, LinkAddress)>;

class SiteProgram : public Assembler {
 public:
  /// `image` and `address` are what the instruction pointer will be at; at a return that is not known.
  explicit SiteProgram(bool is_user, const Image* image = nullptr, LinkAddress address = {}, Placer placer = {});

  bool is_user() const { return is_user_; }
  /// For a probe on a return instruction: the stack pointer reads as it will behind it.
  void see_past_return() { is_on_return_instruction_ = true; }
  bool is_on_return_instruction() const { return is_on_return_instruction_; }
  /// Why `evaluate` could not do an expression, if so.
  Result<void> check(const Expression& expression, int depth = 0) const;
  /// Leaves the value in r0, or jumps to `on_fault`. It takes r1 to r5.
  void evaluate(const Expression& expression, Mark on_fault, int depth = 0);
  /// The same for memory that the task has just used. That takes no paging, so the program need not sleep.
  void evaluate_resident(const Expression& expression, Mark on_fault);
  /// Copies the string at r0 to `base + offset`, and leaves its size with the NUL in r0.
  void read_text(Register base, std::int64_t offset, std::uint32_t capacity, Mark on_fault);

 private:
  void read_memory(bpf_func_id from_kernel, bpf_func_id from_user, Mark on_fault);
  void read_with_paging(bpf_func_id helper);
  void evaluate_address(const Node& node);
  void apply(Operation operation);
  bool moves_with_site(const Image& image) const { return &image == image_ && image.kind != Image::Kind::module; }

  bool is_user_;
  const Image* image_;
  LinkAddress address_;
  Placer placer_;
  bool is_on_return_instruction_ = false;
  bool pages_in_ = true;
};

/// Where a function returns to: at its entry, and once it has returned.
Expression return_address_at_entry();
Expression return_address_after_return();

}  // namespace probeline::bpf
