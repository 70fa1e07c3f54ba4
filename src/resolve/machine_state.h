#pragma once

#include "dwarf/storage.h"
#include "dwarf/variables.h"
#include "resolve/resolver.h"

namespace probeline {

/// What can be known of the registers and the stack frame at a position.
class MachineState : public Surroundings {
 public:
  /// `function` is the real function's locals, if it has any.
  MachineState(Resolver& resolver, const Position& position, const Locals* function)
      : resolver_(resolver), position_(position), function_(function) {}

  Moment corrected(Moment bound) override;
  Result<Expression> general_register(std::uint64_t dwarf_number) override;
  Result<Expression> register_at_entry(std::uint64_t dwarf_number) override;
  Result<Expression> frame_base() override;
  Result<Expression> call_frame_address() override;
  Result<Expression> static_address(LinkAddress address) override;

  /// Whether a parameter's one place is a slot of the function's own frame, which the prologue has yet to fill.
  bool awaits_prologue(const Variable& parameter, const Storage& storage);
  /// Whether the function was compiled without optimization, going by its parameters.
  bool keeps_parameters_in_frame();

 private:
  Result<Expression> frame_base_in_register(std::uint64_t dwarf_number);

  Resolver& resolver_;
  const Position& position_;
  const Locals* function_;
};

/// Where the body of the real function starts; nothing if the rows do not say.
std::optional<LinkAddress> prologue_end(const Position& position);

/// The address of a variable with static storage, if it is there to be read.
Result<Expression> static_address_in(const Image& image, LinkAddress address);

}  // namespace probeline
