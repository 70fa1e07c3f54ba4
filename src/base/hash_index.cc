#include "base/hash_index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <numeric>

namespace probeline {
namespace {

constexpr std::size_t entries_per_bucket = 16;

std::size_t bucket_of(std::uint32_t hash, std::size_t buckets) { return (std::uint64_t{hash} * buckets) >> 32; }

}  // namespace

std::uint64_t hash_bytes(Bytes bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

HashIndex::HashIndex(const std::vector<Entry>& entries) {
  const std::size_t buckets = entries.size() / entries_per_bucket + 1;
  std::vector<std::uint32_t> starts(buckets + 1);
  for (const Entry& entry : entries) ++starts[bucket_of(entry.hash, buckets) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  std::vector<Entry> placed(entries.size());
  std::vector<std::uint32_t> next = starts;
  for (const Entry& entry : entries) placed[next[bucket_of(entry.hash, buckets)]++] = entry;
  bucket_starts_ = FlatArray(std::move(starts));
  entries_ = FlatArray(std::move(placed));
}

std::vector<std::uint32_t> HashIndex::find(std::string_view name) const {
  std::vector<std::uint32_t> values;
  if (bucket_starts_.empty()) return values;
  const std::uint32_t hash = hash_name(name);
  const std::size_t bucket = bucket_of(hash, bucket_starts_.size() - 1);
  for (const Entry& entry :
       entries_.slice(bucket_starts_[bucket], bucket_starts_[bucket + 1] - bucket_starts_[bucket])) {
    if (entry.hash == hash) values.push_back(entry.value);
  }
  return values;
}

}  // namespace probeline
