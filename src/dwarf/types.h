#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dwarf/libdw.h"

namespace probeline {

struct Member;

/// A C type, seen through its typedefs and qualifiers. It is valid as long as its image's DebugInfo.
class Type {
 public:
  enum class Kind { nothing, integer, boolean, floating, enumeration, pointer, array, record, function };

  /// `void`.
  Type() = default;
  /// Of a variable or member, or what a function returns.
  static Type of(Dwarf_Die entry);

  Kind kind() const;
  bool is_scalar() const { return kind() != Kind::nothing && kind() < Kind::array; }
  bool is_signed() const;
  bool is_character() const;
  /// In bytes; 0 if unknown.
  std::uint64_t size() const;
  /// As perf spells it: `struct file*`, `char[]`, `size_t`.
  std::string name() const;

  /// What a pointer points to, or an array holds.
  Type target() const;
  Type pointer() const;
  /// An array's, if it is known.
  std::optional<std::uint64_t> length() const;
  /// Whether a record is only declared.
  bool is_incomplete() const;
  /// With those of anonymous members and base classes, which come last.
  std::vector<Member> members() const;
  std::vector<std::pair<std::string, std::uint64_t>> enumerators() const;

 private:
  std::vector<std::optional<std::uint64_t>> lengths() const;
  void collect_members(std::uint64_t base, int& budget, std::vector<Member>& members) const;

  std::optional<Dwarf_Die> named_;  ///< Still with its typedef.
  std::optional<Dwarf_Die> plain_;
  int tag_ = 0;
  unsigned dimensions_taken_ = 0;  ///< DWARF has one entry for all dimensions of an array.
  unsigned pointers_added_ = 0;    ///< By `&`.
};

struct Member {
  std::string_view name;
  Type type;
  std::uint64_t bit_offset = 0;
  std::uint64_t bit_size = 0;  ///< 0 unless it is a bitfield.
};

}  // namespace probeline
