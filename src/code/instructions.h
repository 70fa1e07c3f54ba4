#pragma once

#include <optional>
#include <vector>

#include "base/range.h"
#include "image/image.h"

namespace probeline {

struct PlacedInstruction {
  LinkAddress address;
  DecodedInstruction decoded;

  LinkAddress end() const { return address + decoded.size; }
};

/// From the start of a range to its end, or to the first bytes that are no instruction or not in the image.
std::vector<PlacedInstruction> decode_range(const Image& image, Range range);

/// The instruction of a function that holds an address; nothing if the function cannot be decoded that far.
std::optional<Range> instruction_holding(const Image& image, const Symbol& function, LinkAddress address);

/// The instructions after the direct calls of a function, in a program that has its bytes.
std::vector<LinkAddress> return_addresses_of(const Image& image, const Symbol& function);

/// The address after the landing pad and ftrace's NOPs or call, which start a function and keep every register.
LinkAddress after_ftrace_hook(const Image& image, const Symbol& function);

/// The symbol of another image that a slot of the GOT or a stub of the PLT leads to; else empty.
std::string_view import_through(const Image& image, LinkAddress address);

/// Whether an instruction runs between an exclusive load and its store.
bool is_in_exclusive_sequence(const Image& image, LinkAddress address);

/// Whether a register is sure to hold at `address` what it held when the function was entered.
bool is_unchanged_since_entry(const Image& image, const Symbol& function, LinkAddress address, unsigned dwarf_register);

}  // namespace probeline
