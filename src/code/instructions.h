#pragma once

#include <optional>
#include <vector>

#include "dwarf/dwarf_file.h"
#include "image/image.h"

namespace probeline {

struct PlacedInstruction {
  LinkAddress address;
  Instruction instruction;
};

/// From the start of a range to its end, or to the first bytes that are no instruction or not in the image.
std::vector<PlacedInstruction> decode_range(const Image& image, Range range);

/// The instruction of a function that holds an address; nothing if the function cannot be decoded that far.
std::optional<Range> instruction_holding(const Image& image, const Symbol& function, LinkAddress address);

/// The address behind the call to ftrace that starts an x86-64 kernel function; without one, the symbol's.
LinkAddress behind_ftrace_hook(const Image& image, const Symbol& function);

/// Whether a register is sure to hold at `address` what it held when the function was entered.
bool is_unchanged_since_entry(const Image& image, const Symbol& function, LinkAddress address, unsigned dwarf_register);

}  // namespace probeline
