// A chain's rules lie one after another in a blob, and end with a marker. The packet's fate is decided by the last of
// them that was read. If that is a marker, it is left to the policy of the chain that the hook has.
#include "causes/firewall_rules.h"

#include "btf/parameters.h"

namespace probeline {
namespace {

struct RuleInChain {
  KernelObject chain, rule;
};

/// A change of the rules makes a new blob, and the old one stays until the next.
std::optional<RuleInChain> last_rule_read(const std::vector<KernelObject>& chains,
                                          const std::vector<std::uint64_t>& addresses) {
  std::map<std::uint64_t, std::pair<KernelObject, KernelObject>, std::greater<>> blobs;
  for (const KernelObject& chain : chains) {
    for (const char* generation : {"blob_gen_0", "blob_gen_1"})
      blobs[chain[generation]["data"].address()] = {chain, chain[generation]};
  }
  for (auto address = addresses.rbegin(); address != addresses.rend(); ++address) {
    const auto found = blobs.lower_bound(*address);
    if (found == blobs.end() || found->first == 0) continue;
    const auto& [chain, blob] = found->second;
    // The size leaves out the marker.
    if (*address - found->first > blob["size"].number() + 7) continue;
    for (KernelObject rule = chain.kernel().object("nft_rule_dp", found->first); rule;) {
      const std::uint64_t next = rule.address() + rule.type().size() + rule["dlen"].number();
      if (*address < next || rule["is_last"].number() != 0) return RuleInChain{chain, rule};
      rule = {chain.kernel(), rule.type(), next};
    }
  }
  return std::nullopt;
}

}  // namespace

void add_firewall_rule(Call& call, KernelState& kernel, OpenImage& module, const std::vector<std::uint64_t>& registers,
                       const std::vector<std::uint64_t>& addresses) {
  const auto types = module.btf();
  if (!types || registers.empty()) return;
  kernel.types.add_module((*types)->types());
  kernel.forget();
  // The hook's chain is the second argument, which has no type. So it has to be among its own table's.
  const KernelObject first = kernel.object("nft_chain", registers.at(module.arch->argument_registers[1]));
  const std::vector<KernelObject> chains = first["table.chains"].list("nft_chain", "list");
  const auto last = std::ranges::count(chains, first) != 0 ? last_rule_read(chains, addresses) : std::nullopt;
  if (!last) return;
  const bool is_policy = last->rule["is_last"].number() != 0;
  const std::string chain = (is_policy ? first : last->chain)["name"].text(), table = first["table.name"].text();
  const auto handle = static_cast<std::int64_t>(last->rule["handle"].number());
  call.arguments.push_back(text_detail("table", table));
  call.arguments.push_back(text_detail("chain", chain));
  call.arguments.push_back(is_policy ? word_detail("policy", "drop") : number_detail("handle", handle));
  call.reason = fmt::format("It was dropped by {} of the chain {} in the table {} of nftables.",
                            is_policy ? "the policy" : fmt::format("the rule with handle {}", handle), chain, table);
}

}  // namespace probeline
