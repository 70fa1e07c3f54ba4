// The running kernel's structures by the names of their members. Whatever we know of kernel types is spelled as such a
// path, so it is checked against the kernel's own BTF, and what does not fit gives no value in place of a wrong one.
#pragma once

#include <algorithm>
#include <map>

#include "btf/types.h"

namespace probeline {

/// The way from the start of a value to a part of it, or to a part of something that it points to.
struct Route {
  std::vector<std::uint64_t> hops;  ///< The offsets of the pointers to follow, in turn.
  std::uint64_t bit_offset = 0;
  std::uint64_t bit_size = 0;  ///< It is 0 unless the part is a bitfield.
  Type type;
};

class KernelTypes {
 public:
  /// They have to outlive it.
  explicit KernelTypes(BtfTypes& types) : images_{&types} {}
  void add_module(BtfTypes& types) {
    if (std::ranges::count(images_, &types) == 0) images_.push_back(&types);
  }

  /// It is `void` if there is none.
  Type structure(std::string_view tag) const;
  std::optional<std::uint64_t> enumerator(std::string_view name) const {
    return images_.front()->enumerator_named(name);
  }

  /// A path has dots between its steps, and follows pointers by itself. A step is a member, an index, or `(TAG)` for
  /// what an untyped pointer leads to. A member that was renamed is `old|new`.
  const std::optional<Route>& route(const Type& from, std::string_view path);
  /// It gives nothing for a path that follows a pointer.
  std::optional<std::uint64_t> offset_of(std::string_view tag, std::string_view path);

 private:
  bool take_step(Route& route, std::string_view step) const;

  std::vector<BtfTypes*> images_;
  std::map<std::pair<std::string, std::string>, std::optional<Route>> routes_;
};

}  // namespace probeline
