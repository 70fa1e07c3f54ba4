// C types as plain data, whatever format describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace probeline {

/// Means something only to the reader that gave it. 0 is `void`.
using TypeId = std::uint32_t;

/// One node of a type. Qualifiers are no nodes, and an array has one for each dimension.
struct TypeEntry {
  enum class Kind { nothing, integer, boolean, floating, enumeration, pointer, array, record, function, alias };
  enum class Keyword { none, structure, union_, reference };

  Kind kind = Kind::nothing;
  Keyword keyword = Keyword::none;
  std::string_view name;
  std::uint64_t size = 0;  ///< A scalar or record has this many bytes.
  TypeId target = 0;       ///< What it points to, holds, returns or is an alias of.
  std::optional<std::uint64_t> length;
  bool is_signed = false;
  bool is_incomplete = false;
  bool points_to_constant = false;
};

struct MemberEntry {
  std::string_view name;  ///< Empty for an anonymous member and a base class.
  TypeId type = 0;
  std::uint64_t bit_offset = 0;
  std::uint64_t bit_size = 0;
  bool is_base = false;
  std::uint64_t vtable_slot = 0;  ///< A virtual base has its offset this far before the start of the vtable.
};

using Enumerators = std::vector<std::pair<std::string, std::uint64_t>>;

/// C keeps the names after `struct`, `union` and `enum` apart from those of typedefs.
struct TypeName {
  std::string_view name;
  bool is_tag = false;
};

/// Reads each part when it is asked for. It has to outlive its types.
class TypeReader {
 public:
  virtual ~TypeReader() = default;
  virtual TypeEntry entry(TypeId type) = 0;
  virtual std::vector<MemberEntry> members(TypeId record) = 0;
  virtual Enumerators enumerators(TypeId enumeration) = 0;
  /// Empty if the format does not say.
  virtual std::string declaring_file(TypeId /*type*/) { return ""; }
};

/// How deep types and blocks are followed. Real ones nest a dozen deep; damaged ones may be circular.
inline constexpr int deepest_nesting = 64;

struct Member;

/// A type, seen through its typedefs.
class Type {
 public:
  using Kind = TypeEntry::Kind;

  /// `void`.
  Type() = default;
  Type(TypeReader& reader, TypeId id);

  /// Never `alias`.
  Kind kind() const { return pointers_added_ != 0 ? Kind::pointer : plain_.kind; }
  bool is_scalar() const { return kind() != Kind::nothing && kind() < Kind::array; }
  bool is_pointer() const { return kind() == Kind::pointer; }
  bool points_to_constant() const { return pointers_added_ == 0 && plain_.points_to_constant; }
  bool is_signed() const { return pointers_added_ == 0 && plain_.is_signed; }
  bool is_character() const { return kind() == Kind::integer && size() == 1; }
  /// It is in bytes, and 0 if it is unknown.
  std::uint64_t size() const;
  /// It is spelled as in perf: `struct file*`, `char[]`, `size_t`.
  std::string name() const;

  /// Whether it, or a typedef on the way to it, has this name.
  bool is_called(std::string_view name) const;
  /// This is the name without typedefs and keyword: `sock`.
  std::string_view tag() const { return pointers_added_ == 0 ? plain_.name : ""; }
  std::string declaring_file() const {
    return reader_ == nullptr || plain_id_ == 0 ? "" : reader_->declaring_file(plain_id_);
  }
  /// What a pointer points to, an array holds or a function returns.
  Type target() const;
  Type pointer() const;
  /// An array's, if it is known.
  std::optional<std::uint64_t> length() const { return kind() == Kind::array ? plain_.length : std::nullopt; }
  /// Whether a record is only declared.
  bool is_incomplete() const { return kind() == Kind::record && plain_.is_incomplete; }
  /// They include those of anonymous members and, last, of base classes.
  std::vector<Member> members() const;
  std::optional<Member> member(std::string_view name) const;
  /// They have no fixed place, so `members` leaves them out. Each has the offset of the class that inherits it.
  std::vector<Member> virtual_bases() const;
  Enumerators enumerators() const;

 private:
  void collect_members(std::uint64_t base, int& budget, std::vector<Member>& members) const;
  std::vector<Member> members_with(bool has_vtable_slot) const;

  TypeReader* reader_ = nullptr;
  TypeId named_id_ = 0;  ///< Still with its typedef.
  TypeId plain_id_ = 0;
  TypeEntry plain_;
  unsigned pointers_added_ = 0;  ///< Each `&` adds one.
};

struct Member {
  std::string_view name;
  Type type;
  std::uint64_t bit_offset = 0;
  std::uint64_t bit_size = 0;  ///< 0 unless it is a bitfield.
  std::uint64_t vtable_slot = 0;
};

/// C's own scalars and the kernel's `u32` and the like, which need no debug information. `void` for any other name.
Type builtin_type(std::string_view name);
Type integer_type(std::uint64_t size, bool is_signed);

}  // namespace probeline
