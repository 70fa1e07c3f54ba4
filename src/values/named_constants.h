// The flags and other constants that system calls take, by the names that programs have for them. They are macros,
// which no debug information has, so they come from this machine's own headers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace probeline {

/// `O_WRONLY|O_CREAT` for an argument of a system call of this machine, counted from 0. It is empty if no name is
/// known.
std::string name_of_constant(std::string_view system_call, std::size_t argument, std::uint64_t value,
                             std::optional<std::uint64_t> previous = std::nullopt);

}  // namespace probeline
