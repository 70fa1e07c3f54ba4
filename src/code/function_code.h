// All instructions of one function, with their targets as they will be once it is loaded.
#pragma once

#include <string>
#include <vector>

#include "code/instructions.h"

namespace probeline {

struct LinkedInstruction : PlacedInstruction {
  const Symbol* part = nullptr;  ///< The function, or its cold part.
  std::string import;            ///< The symbol of another image that it refers to.
  bool is_valid = true;          ///< Else a byte or word that is no instruction.
};

/// The function's own instructions, then those of its cold part. `ranges` are those that DWARF gives it, if any.
std::vector<LinkedInstruction> decode_function(const Image& image, const Symbol& function,
                                               std::span<const Range> ranges);

}  // namespace probeline
