#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace probeline {

/// The kernel returns errors as -1 to this, also in pointers.
inline constexpr int largest_errno = 4095;
constexpr bool is_error_number(std::int64_t number) { return number < 0 && number >= -largest_errno; }

/// `EINVAL` for 22, and those that never leave the kernel too; empty if it has no name.
std::string_view errno_name(int code);
/// The name may be in either letter case.
std::optional<int> errno_by_name(std::string_view name);

}  // namespace probeline
