// Sums hits up by their keys.
#pragma once

#include <map>

#include "probeline/trace.h"

namespace probeline {

bool is_key_of_task(std::string_view key);
bool is_key_of_every_hit(std::string_view key);
/// An argument, or something that every hit has.
Value key_of(const Hit& hit, const std::string& name);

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
