// The named reasons why perf and the resolver's rules disagree. Documentation/measurements.md describes each.
#pragma once

#include <set>
#include <string_view>

#include "facts.h"
#include "sites.h"

namespace audit {

/// An address that only one of the two gives for a spec.
struct Difference {
  const Facts& facts;
  const Spec& spec;
  const std::set<Address>& perfs;
  const std::set<Address>& ours;
  Address address;
};

/// Empty if the facts support no class.
std::string_view class_of(const Difference& difference);

}  // namespace audit
