#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace probeline {

using Bytes = std::span<const std::uint8_t>;

/// "No such element", for the 32-bit indices that flat arrays use in place of pointers.
inline constexpr std::uint32_t none = UINT32_MAX;

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

template <class Container>
std::uint32_t count_of(const Container& container) {
  return static_cast<std::uint32_t>(container.size());
}

template <class T>
void sort_unique(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// An immutable array that was either built in memory or lies in a mapped file, and keeps its storage alive.
/// Reads are bounds-checked, because indices may come from the same file: out of range, they give zeros.
template <class T>
class FlatArray {
 public:
  using value_type = T;

  FlatArray() = default;
  FlatArray(std::span<const T> elements, std::shared_ptr<const void> storage)
      : elements_(elements), storage_(std::move(storage)) {}
  explicit FlatArray(std::vector<T> elements) {
    auto owned = std::make_shared<const std::vector<T>>(std::move(elements));
    elements_ = *owned;
    storage_ = std::move(owned);
  }

  const T& operator[](std::size_t index) const {
    static constexpr T zero{};
    return index < elements_.size() ? elements_[index] : zero;
  }
  std::span<const T> slice(std::size_t first, std::size_t count) const {
    if (first > size() || count > size() - first) return {};
    return elements_.subspan(first, count);
  }
  /// A part that keeps the storage alive too.
  FlatArray share(std::size_t first, std::size_t count) const { return {slice(first, count), storage_}; }

  std::span<const T> all() const { return elements_; }
  const std::shared_ptr<const void>& storage() const { return storage_; }
  const T* begin() const { return elements_.data(); }
  const T* end() const { return elements_.data() + elements_.size(); }
  std::size_t size() const { return elements_.size(); }
  bool empty() const { return elements_.empty(); }

 private:
  std::span<const T> elements_;
  std::shared_ptr<const void> storage_;
};

using Buffer = FlatArray<std::uint8_t>;

/// A string in a pool, which is an array of characters with a NUL after each string.
struct PooledText {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  std::string_view in(const FlatArray<char>& pool) const {
    const auto characters = pool.slice(offset, size);
    return {characters.data(), characters.size()};
  }
};

inline PooledText add_to_pool(std::vector<char>& pool, std::string_view text) {
  const PooledText pooled{count_of(pool), count_of(text)};
  pool.insert(pool.end(), text.begin(), text.end());
  pool.push_back('\0');
  return pooled;
}

}  // namespace probeline
