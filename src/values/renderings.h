// How a value is read at a glance: an address in dots, a mode in octal, a function by its name.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "values/reading.h"

namespace probeline {

bool is_rendering(std::string_view cast);
std::string names_of_renderings();
/// Gives a reading the one that the cast names or, without a cast, the one that its type and name call for, if any.
Result<void> choose_rendering(Reading& reading, const Fetch& fetch, std::string_view name, std::string_view cast);
/// These make a pointer read as what it points to.
void show_socket_address_at(Reading& pointer, const Expression& length);
void show_structure_at(Reading& pointer, const Fetch& fetch);
/// Empty if it has nothing to add. Only a live value has its `extras`, and addresses of the running kernel.
std::string render(const Reading& reading, std::uint64_t number, std::span<const Value> extras, bool is_live);

}  // namespace probeline
