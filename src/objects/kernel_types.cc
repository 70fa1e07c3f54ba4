#include "objects/kernel_types.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {

Type KernelTypes::structure(std::string_view tag) const {
  for (BtfTypes* image : images_) {
    if (const Type type = image->structure(tag); type.size() != 0) return type;
  }
  return {};
}

bool KernelTypes::take_step(Route& route, std::string_view step) const {
  if (route.type.is_pointer()) {
    route.hops.push_back(std::exchange(route.bit_offset, 0) / 8);
    route.type = route.type.target();
  }
  if (consume(step, "(")) {
    route.type = structure(before_any(step, ")"));
    return route.type.size() != 0;
  }
  if (const auto index = parse_decimal(step)) {
    if (route.type.kind() == Type::Kind::array) route.type = route.type.target();
    route.bit_offset += 8 * *index * route.type.size();
    return true;
  }
  if (route.type.is_incomplete()) route.type = structure(route.type.tag());
  for (const std::string_view name : split(step, "|")) {
    const auto member = route.type.member(name);
    if (!member) continue;
    route.bit_offset += member->bit_offset;
    route.bit_size = member->bit_size;
    route.type = member->type;
    return true;
  }
  return false;
}

const std::optional<Route>& KernelTypes::route(const Type& from, std::string_view path) {
  const auto [known, is_new] = routes_.try_emplace({from.name(), std::string(path)});
  if (!is_new) return known->second;
  Route route{.type = from};
  if (std::ranges::all_of(split(path, "."), [&](std::string_view step) { return take_step(route, step); }))
    known->second = std::move(route);
  return known->second;
}

std::optional<std::uint64_t> KernelTypes::offset_of(std::string_view tag, std::string_view path) {
  const std::optional<Route>& found = route(structure(tag), path);
  return found && found->hops.empty() ? std::optional(found->bit_offset / 8) : std::nullopt;
}

}  // namespace probeline
