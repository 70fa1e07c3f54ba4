#include "variables/extents.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

using Words = std::initializer_list<std::string_view>;

/// `name2` and `m_Name_` end as `name` does.
std::string plain_name(std::string_view name) {
  return to_lower(name.substr(0, name.find_last_not_of("_0123456789") + 1));
}

bool is_one_of(std::string_view name, Words words) { return std::ranges::count(words, name) != 0; }

bool ends_in(std::string_view name, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return name.ends_with(word); });
}

bool mentions(std::string_view name, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(name, word); });
}

/// What a name says of the characters.
enum class Role {
  path,    ///< It has a NUL, whatever number follows it: `truncate(path, length)`.
  name,    ///< It has a NUL, unless it comes with its length: `filldir(context, name, namlen)`.
  buffer,  ///< It need not have one.
  value,   ///< A buffer if it comes with a length, and else a string.
  other,
};

Role role_of(const Declared& declared) {
  const std::string name = plain_name(declared.name);
  if (ends_in(name, {"path", "pathname", "filename", "fmt", "format"})) return Role::path;
  if (ends_in(name, {"name", "file", "dir", "comm", "type", "func", "function", "label"})) return Role::name;
  if (mentions(name, {"buf", "data", "page", "payload", "bytes", "blob", "packet"}) || ends_in(name, {"addr", "ptr"}) ||
      is_one_of(name, {"p", "in", "input", "out", "output", "from", "to", "pos", "cur", "cursor", "start", "begin",
                       "end", "head", "tail", "tmp"}))
    return Role::buffer;
  return ends_in(name, {"val", "value"}) ? Role::value : Role::other;
}

bool is_named_as_text(Role role) { return role == Role::path || role == Role::name; }

/// The name of a number of bytes, taken apart: `name_len` is the `len` of `name`.
struct LengthName {
  std::string owner;
  bool is_exact = false;  ///< A `size` or `count` may also be a capacity, or count something else.
};

std::optional<LengthName> as_length(const Declared& declared) {
  const Type number = declared.type.is_pointer() ? declared.type.target() : declared.type;
  if (number.kind() != Type::Kind::integer || number.is_called("loff_t") || number.is_called("off_t") ||
      (declared.type.is_pointer() && number.is_character()))
    return std::nullopt;
  std::string name = plain_name(declared.name);
  std::erase(name, '_');
  if (is_one_of(name, {"n", "nr", "num", "nbytes", "nbyte"})) return LengthName{};
  for (const std::string_view word : {"length", "len", "size", "siz", "sz", "count", "cnt", "bytes"}) {
    if (name.ends_with(word)) return LengthName{name.substr(0, name.size() - word.size()), word.starts_with("len")};
  }
  return number.is_called("size_t") || number.is_called("ssize_t") ? std::optional(LengthName{name}) : std::nullopt;
}

/// One `char *` or array among its neighbours.
class Characters {
 public:
  Characters(std::span<const Declared> all, std::size_t index)
      : all_(all), index_(index), own_(all[index]), role_(role_of(own_)) {}

  Role role() const { return role_; }
  /// In a list such as `argv`, no neighbour says how long each element is.
  bool is_list() const { return !own_.type.target().is_character(); }
  /// A pointer to `unsigned char` mostly leads to bytes.
  bool may_be_string() const {
    const bool is_to_bytes = own_.type.is_pointer() && contains(own_.type.target().name(), "unsigned");
    return is_named_as_text(role_) || (role_ != Role::buffer && !is_to_bytes);
  }

  /// The neighbour that is named after it, as `optlen` is after `optval`.
  std::optional<std::size_t> own_length() const {
    constexpr std::size_t shortest_stem = 3;
    std::string name = plain_name(own_.name);
    std::erase(name, '_');
    const auto is_own = [&](std::size_t other) {
      const auto length = length_at(other);
      if (!length || length->owner.empty() || (is_named_as_text(role_) && !length->is_exact)) return false;
      if (other == index_ + 1 && name.starts_with(length->owner)) return true;
      return length->owner.size() >= shortest_stem && contains(name, length->owner) && !follows_other_pointer(other);
    };
    if (is_own(index_ + 1)) return index_ + 1;
    for (std::size_t other = 0; other < all_.size(); ++other) {
      if (is_own(other)) return other;
    }
    return std::nullopt;
  }

  /// Gives that neighbour, or a plain `len` or `count` next to it.
  std::optional<std::size_t> length() const {
    if (const auto own = own_length()) return own;
    for (const std::size_t other : {index_ + 1, index_ - 1}) {
      const auto length = length_at(other);
      const bool is_plain = length && (length->owner.empty() || length->owner == "m");
      if (is_plain && !follows_other_pointer(other) && (role_ != Role::path || plain_name(all_[other].name) == "len"))
        return other;
    }
    return std::nullopt;
  }

  bool is_exact(std::size_t length) const { return length_at(length).value_or(LengthName{}).is_exact; }

  /// Whether a neighbour may say where it ends, though it is not known to.
  bool may_be_counted(std::size_t reach = SIZE_MAX) const {
    for (std::size_t other = 0; other < all_.size(); ++other) {
      const auto length = std::max(other, index_) - std::min(other, index_) <= reach ? length_at(other) : std::nullopt;
      const bool is_end = other == index_ + 1 && all_[other].type.is_pointer() && plain_name(all_[other].name) == "end";
      const bool is_plain_len = length && length->is_exact && length->owner.empty() && !follows_other_pointer(other);
      if (is_end || (role_ != Role::path && (role_ == Role::name ? is_plain_len : length.has_value()))) return true;
    }
    return false;
  }

 private:
  std::optional<LengthName> length_at(std::size_t other) const {
    return other < all_.size() && other != index_ ? as_length(all_[other]) : std::nullopt;
  }

  bool follows_other_pointer(std::size_t length) const {
    if (length == 0 || length == index_ + 1) return false;
    const Type& before = all_[length - 1].type;
    return before.is_pointer() && (before.target().is_character() || before.target().kind() == Type::Kind::nothing);
  }

  std::span<const Declared> all_;
  std::size_t index_;
  const Declared& own_;
  Role role_;
};

Extent string_if(bool is_one) { return {is_one ? Extent::Kind::string : Extent::Kind::unknown}; }

Extent with_length(Extent::Kind kind, const Expression& length) { return length ? Extent{kind, length} : Extent{}; }

/// The body of a system call has its arguments: `__do_sys_mount`, `__sys_setsockopt`, `ksys_read`.
std::string_view system_call_in(std::string_view function) {
  for (const std::string_view prefix : {"__do_sys_", "__sys_", "ksys_"}) {
    if (consume(function, prefix)) return function;
  }
  return "";
}

}  // namespace

bool leads_to_characters(const Type& type) {
  Type element = type;
  int depth = 0;
  for (; depth < deepest_nesting && (element.is_pointer() || element.kind() == Type::Kind::array); ++depth)
    element = element.target();
  return depth != 0 && element.is_character() && element.name().ends_with("char");
}

// Some old calls do not say `const` where they could, so the verb in the name tells which way a buffer goes.
Extent extent_of_system_call_argument(std::string_view system_call, std::span<const Declared> arguments,
                                      std::size_t index, const NeighbourValue& value) {
  const Characters characters(arguments, index);
  const bool is_constant = arguments[index].points_to_constant;
  if (characters.is_list()) return string_if(characters.role() != Role::buffer);
  const auto length = characters.length();
  if (!length)
    return string_if(is_named_as_text(characters.role()) || (is_constant && characters.role() != Role::buffer));
  const bool is_in_memory = arguments[*length].type.is_pointer();
  if (is_constant || system_call.starts_with("set"))
    return is_in_memory ? Extent{} : with_length(Extent::Kind::input, value(*length));
  if (!mentions(system_call, {"read", "get", "list", "receive"})) return {};
  Extent extent = with_length(Extent::Kind::output, value(*length));
  extent.is_length_in_memory = is_in_memory;
  return extent;
}

Extent extent_of_parameter(const Declared& function, std::span<const Declared> parameters, std::size_t index,
                           const NeighbourValue& value) {
  if (const std::string_view call = system_call_in(function.name); !call.empty())
    return extent_of_system_call_argument(call, parameters, index, value);
  const Characters characters(parameters, index);
  if (characters.is_list()) return string_if(characters.role() != Role::buffer);
  const auto length = characters.length();
  if (length && parameters[*length].type.is_pointer()) return {};
  // What a function may write to can be unfilled. Only `ssize_t` says that it returns how much it has filled.
  if (!parameters[index].points_to_constant)
    return length && function.type.is_called("ssize_t") ? with_length(Extent::Kind::output, value(*length)) : Extent{};
  if (!length) return string_if(characters.may_be_string() && !characters.may_be_counted());
  if (characters.role() == Role::value || !characters.may_be_string())
    return with_length(Extent::Kind::input, value(*length));
  // In `kmem_cache_create(name, size)` the size is not the name's, and in `strnlen(s, count)` the NUL may come first.
  if (characters.role() == Role::name && !characters.is_exact(*length)) return {};
  return with_length(Extent::Kind::string, value(*length));
}

// A structure's buffer may be filled to any of several members, or not yet, so none is read.
Extent extent_of_member(std::span<const Declared> members, std::size_t index, const NeighbourValue& value) {
  const Characters characters(members, index);
  if (characters.is_list() || !characters.may_be_string()) return string_if(characters.may_be_string());
  const bool is_named_array = is_named_as_text(characters.role()) && members[index].type.length() > 1U;
  const auto length = is_named_array ? characters.own_length() : characters.length();
  if (length && characters.is_exact(*length) && !members[*length].type.is_pointer())
    return with_length(Extent::Kind::string, value(*length));
  return string_if(is_named_as_text(characters.role()) || (!length && !characters.may_be_counted(1)));
}

// Nothing says when a local length is up to date.
Extent extent_of_local(std::span<const Declared> variables, std::size_t index) {
  const Characters characters(variables, index);
  const Declared& own = variables[index];
  if (characters.is_list() || !characters.may_be_string()) return string_if(characters.may_be_string());
  const bool may_point_into_buffer = own.type.is_pointer() && !is_named_as_text(characters.role()) &&
                                     std::ranges::any_of(variables, [](const Declared& other) {
                                       return leads_to_characters(other.type) && role_of(other) == Role::buffer;
                                     });
  // An array is often filled by a call that gives a length and no NUL, as `readlink` does.
  const bool has_length =
      std::ranges::any_of(variables, [](const Declared& other) { return as_length(other).has_value(); });
  const bool may_be_unfilled = own.type.is_pointer() ? !own.points_to_constant : has_length;
  return string_if(!may_be_unfilled && !may_point_into_buffer && !characters.own_length() &&
                   !characters.may_be_counted());
}

Extent extent_of_global(const Declared& variable) { return string_if(Characters({&variable, 1}, 0).may_be_string()); }

Extent extent_of_result(const Declared& function) {
  const Characters characters({&function, 1}, 0);
  return string_if(characters.may_be_string() && (function.points_to_constant || is_named_as_text(characters.role())));
}

// Outside the buffer the length comes out negative, and then nothing is read.
Extent rest_of(Extent extent, const Expression& start, const Expression& pointer) {
  if (!extent.length) return extent;
  if (extent.kind == Extent::Kind::output || !start || !pointer) return {};
  const Expression done = combine(Operation::subtract, pointer, start);
  extent.length = combine(Operation::bit_or, combine(Operation::subtract, extent.length, done),
                          combine(Operation::shift_right_signed, done, constant(63)));
  return extent;
}

}  // namespace probeline
