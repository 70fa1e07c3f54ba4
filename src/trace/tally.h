// Sums hits up by their keys.
#pragma once

#include <map>

#include "probeline/trace.h"

namespace probeline {

class Tally {
 public:
  explicit Tally(const Grouping& grouping) : grouping_(grouping) {}

  void add(const Hit& hit, std::uint64_t count);
  HitCounts finish(const TraceSummary& summary);

 private:
  struct Sums {
    HitGroup group;
    std::map<unsigned, std::uint64_t> by_bits;
  };

  const Grouping& grouping_;
  std::map<std::vector<std::string>, Sums> groups_;
  std::uint64_t unmeasured_ = 0;
};

}  // namespace probeline
