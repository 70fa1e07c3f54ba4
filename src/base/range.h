#pragma once

#include "probeline/address.h"

namespace probeline {

struct Range {
  LinkAddress low;
  LinkAddress high;

  bool holds(LinkAddress address) const { return low <= address && address < high; }
  bool empty() const { return high <= low; }
};

}  // namespace probeline
