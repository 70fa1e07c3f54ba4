// The slots of a program's GOT, which the loader fills with the addresses of symbols.
#pragma once

#include <optional>
#include <string_view>

#include "image/image.h"

namespace probeline {

std::optional<LinkAddress> slot_of_variable(const Image& image, std::string_view name);
/// Whether the loader has to find a symbol for the program.
bool imports(const Image& image, std::string_view name);
/// Empty if the address is no slot.
std::string_view symbol_in_slot(const Image& image, LinkAddress slot);

}  // namespace probeline
