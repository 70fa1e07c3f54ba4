#pragma once

#include <string_view>
#include <vector>

#include "base/flat_array.h"

namespace probeline {

/// The hash is the same in every run, so it can be stored.
std::uint64_t hash_bytes(Bytes bytes, std::uint64_t seed = 0);
inline std::uint32_t hash_name(std::string_view name) { return static_cast<std::uint32_t>(hash_bytes(as_bytes(name))); }

/// Leads from the hash of a name to numbers, in two flat arrays. Names can collide, so callers check what they get.
class HashIndex {
 public:
  struct Entry {
    std::uint32_t hash = 0;
    std::uint32_t value = 0;
  };

  HashIndex() = default;
  explicit HashIndex(const std::vector<Entry>& entries);

  /// The numbers come in the order that they were given.
  std::vector<std::uint32_t> find(std::string_view name) const;

  template <class Visit>
  void each_array(Visit&& visit) {
    visit(bucket_starts_);
    visit(entries_);
  }

 private:
  FlatArray<std::uint32_t> bucket_starts_;
  FlatArray<Entry> entries_;
};

}  // namespace probeline
