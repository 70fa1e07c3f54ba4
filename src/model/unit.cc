#include "model/unit.h"

namespace probeline {

bool Unit::holds(std::uint32_t scope, LinkAddress address) const {
  return std::ranges::any_of(ranges_of(scope), [&](const Range& range) { return range.holds(address); });
}

bool Unit::is_same_definition(const Function& a, const Function& b) const {
  return a.declaration == b.declaration && text(a.name) == text(b.name);
}

std::uint32_t Unit::real_function_at(LinkAddress address) const {
  const Body* above = std::ranges::upper_bound(bodies, address, {}, [](const Body& body) { return body.range.low; });
  return above != bodies.begin() && above[-1].range.holds(address) ? static_cast<std::uint32_t>(above[-1].scope) : none;
}

std::uint32_t Unit::innermost_at(std::uint32_t outer, LinkAddress address) const {
  for (std::uint32_t child = outer + 1; child < scopes[outer].end;) {
    if (holds(child, address)) {
      outer = child++;
    } else {
      child = scopes[child].end;
    }
  }
  return outer;
}

std::vector<std::uint32_t> Unit::chain_to(std::uint32_t scope) const {
  std::vector<std::uint32_t> chain;
  for (; scope != none; scope = scopes[scope].parent) chain.push_back(scope);
  std::ranges::reverse(chain);
  return chain;
}

std::span<const Row> Unit::rows_covering(LinkAddress address) const {
  const Row* end = std::ranges::upper_bound(rows, address, {}, &Row::address);
  const Row* first = end;
  while (first != rows.begin() && first[-1].address == end[-1].address && first[-1].ends_sequence == 0) --first;
  return {first, end};
}

std::span<const Row> Unit::rows_in(Range range) const {
  if (range.empty()) return {};
  const Row* first = std::ranges::lower_bound(rows, range.low, {}, &Row::address);
  return {first, std::ranges::lower_bound(first, rows.end(), range.high, {}, &Row::address)};
}

bool Unit::is_well_formed() const {
  for (std::uint32_t index = 0; const Scope& scope : scopes) {
    if (scope.end <= index || scope.end > scopes.size() || (scope.is_inlined() && scope.parent >= index)) return false;
    ++index;
  }
  return true;
}

}  // namespace probeline
