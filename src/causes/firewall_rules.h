// The rule of nftables that has dropped a packet. It takes only the module's BTF.
#pragma once

#include "causes/failure.h"

namespace probeline {

inline constexpr std::string_view firewall_module = "nf_tables";

/// Adds the table, the chain, and the rule or the policy. `registers` are those at the entry of the module's function
/// that dropped the packet, and `addresses` what it read until then, in order.
void add_firewall_rule(Call& call, KernelState& kernel, OpenImage& module, const std::vector<std::uint64_t>& registers,
                       const std::vector<std::uint64_t>& addresses);

}  // namespace probeline
