// System calls by the names that strace gives them, and the kernel's functions for them.
#pragma once

#include "calls/followed_function.h"

namespace probeline {

/// The entry of a system call; nothing if there is none of that name.
std::optional<LinkAddress> system_call_entry(const OpenImage& kernel, std::string_view name);
/// The other way; empty for any other function.
std::string system_call_name(const OpenImage& kernel, LinkAddress entry);
/// "Did you mean ...?", or nothing.
std::string similar_system_calls(const OpenImage& kernel, std::string_view name);

}  // namespace probeline
