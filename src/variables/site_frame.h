#pragma once

#include "model/variable.h"
#include "resolve/open_image.h"

namespace probeline {

/// What can be known of the registers and the stack frame at a position.
class SiteFrame {
 public:
  /// `function` is the real function's locals, if it has any.
  SiteFrame(OpenImage& image, const Position& position, const Locals* function)
      : image_(image), position_(position), function_(function) {}

  /// Places a variable here, in terms of registers, memory and constants alone.
  Storage storage_of(const Variable& variable, LocationView view);
  /// The caller's stack pointer, which is the same all through a call.
  Result<Expression> call_frame_address();

  /// What the caller passed for a parameter of the real function; null unless that was in a register that is known.
  Expression passed_value(const Variable& parameter);

  /// Whether a parameter's one place is a register or a slot of the frame that the prologue has yet to fill.
  bool awaits_prologue(const Variable& parameter, const Storage& storage);
  /// Whether the function was compiled without optimization, going by its parameters.
  bool keeps_parameters_in_frame();

  bool can_catch(std::uint64_t dwarf_number) const;

  /// Whether the back end can keep a register of the function's entry for the rest of the call.
  bool catches_entry_values = false;

 private:
  Storage storage_within(const Variable& variable, LocationView view, int depth, int& pointers_left);
  LocationView corrected(LocationView bound) const;
  /// Fills in the leaves that a reader has left open.
  Result<Expression> bind(const Expression& expression);
  Result<Expression> general_register(std::uint64_t dwarf_number) const;
  Result<Expression> register_at_entry(std::uint64_t dwarf_number) const;
  Result<Expression> frame_base();
  Result<Expression> frame_base_in_register(std::uint64_t dwarf_number);

  OpenImage& image_;
  const Position& position_;
  const Locals* function_;
};

/// Gives the start of the real function's body, if the rows tell it.
std::optional<LinkAddress> prologue_end(const Position& position);

/// Places a per-CPU address on the CPU that the probe runs on.
Result<Expression> on_this_cpu(const Image& kernel, const Expression& address);
/// The address of a variable with static storage, if it is there to be read.
Result<Expression> static_address_in(const Image& image, LinkAddress address);

}  // namespace probeline
