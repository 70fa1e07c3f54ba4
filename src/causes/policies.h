// Which rule refused a call: a seccomp filter, a security module, a file's mode, or the lack of a capability.
#pragma once

#include "causes/failure.h"

namespace probeline {

/// The structures that say more about such a refusal.
std::vector<std::string_view> tags_of_policies(int error);

/// The call is known to have been denied before it began.
Cause seccomp_verdict(const Failed& failed);
Cause find_security_module(const Failed& failed);
Cause find_file_mode(const Failed& failed);
Cause find_missing_capability(const Failed& failed);

}  // namespace probeline
