#include "variables/evaluation.h"

#include <array>

#include "base/text.h"
#include "variables/arithmetic.h"
#include "variables/site_frame.h"

namespace probeline {
namespace {

/// The members that somebody may have meant, also those one level further down.
std::string similar_members(const Type& record, const std::string& name) {
  SimilarNames similar(name);
  std::vector<std::string> all;
  for (const Member& member : record.members()) {
    all.emplace_back(member.name);
    similar.consider(member.name);
    const bool is_pointer = member.type.is_pointer();
    for (const Member& inner : (is_pointer ? member.type.target() : member.type).members()) {
      const std::string path = fmt::format("{}{}{}", member.name, is_pointer ? "->" : ".", inner.name);
      if (!is_pointer || inner.name == name) similar.consider(inner.name, path);
      if (is_pointer) continue;
      for (const Member& innermost : inner.type.members()) {
        if (innermost.name == name) similar.consider(name, fmt::format("{}.{}", path, name));
      }
    }
  }
  return similar.suggestion().empty() ? fmt::format("It has {}.", list_some(all, 12)) : similar.suggestion();
}

class Evaluation {
 public:
  Evaluation(const Argument& argument, const VariableFinder& find, const Declarations& declarations)
      : argument_(argument), find_(find), declarations_(declarations) {}

  // A signed division uses its operands several times, so a chain of them grows exponentially.
  Result<Fetch> of(const Syntax& syntax) {
    constexpr std::uint64_t heaviest = 4096;
    const Fetch fetch = TRY(of_node(syntax));
    if (const Expression& expression = fetch.storage.front().expression; expression && expression->weight > heaviest)
      return fail(ErrorKind::invalid, "'{}' takes too long a computation.", argument_.expression);
    return fetch;
  }

 private:
  Result<Fetch> of_node(const Syntax& syntax) {
    using enum Syntax::Kind;
    if (syntax.kind == name) return named(syntax.text);
    if (syntax.kind == number) return literal(syntax.number, syntax.text);
    const Fetch first = TRY(of(syntax.operands.front()));
    switch (syntax.kind) {
      case member:
        return take_member(first, syntax.text);
      case index:
        return take_element(first, TRY(of(syntax.operands.back())));
      case binary:
        return in_context(calculate(syntax.text, first, TRY(of(syntax.operands.back()))));
      case cast:
        return take_cast(first, syntax);
      case container:
        return take_container(first, syntax);
      case call:
        return take_call(first, syntax);
      default:
        return take_unary(syntax.text, first);
    }
  }

  Result<Fetch> in_context(Result<Fetch> fetch) const {
    return fetch ? std::move(fetch)
                 : fail(fetch.error(), "{}", fetch.error(), advice("In '{}'.", argument_.expression));
  }

  Result<Fetch> named(const std::string& name) const {
    auto variable = find_(name);
    const auto value =
        !variable && variable.error().kind == ErrorKind::not_found ? declarations_.enumerator(name) : std::nullopt;
    return value ? computed(integer_type(*value + (1U << 31) <= UINT32_MAX ? 4 : 8, true), constant(*value))
                 : std::move(variable);
  }

  /// Makes it a pointer to the definition, where this source file has only declared its target.
  Result<Fetch> with_whole_target(Fetch pointer) const {
    if (pointer.type.is_pointer() && pointer.type.target().is_incomplete())
      pointer.type = TRY(declarations_.completed(pointer.type.target())).pointer();
    return pointer;
  }

  /// `path` starts at the number 0, which stands for `record`.
  Result<Fetch> follow(const Syntax& path, const Fetch& record) {
    if (path.kind == Syntax::Kind::number) return record;
    if (path.kind == Syntax::Kind::member) return take_member(TRY(follow(path.operands.front(), record)), path.text);
    if (path.kind == Syntax::Kind::index)
      return take_element(TRY(follow(path.operands.front(), record)), TRY(of(path.operands.back())));
    return fail(ErrorKind::invalid, "In '{}', a macro is more than a path of members.", argument_.expression);
  }

  std::optional<Fetch> find_member(const Fetch& record, const std::string& name) {
    if (const auto member = record.type.member(name)) return member_of(record, *member);
    // Both can be circular: `#define a a`, and the bases of a damaged class.
    if (++detours_ > deepest_nesting) return std::nullopt;
    for (const Member& base : record.type.virtual_bases()) {
      if (auto inherited = find_member(virtual_base_of(record, base), name)) return inherited;
    }
    for (const Syntax& path : declarations_.member_macros(record.type, name)) {
      if (auto found = follow(path, record)) return std::move(*found);
    }
    return std::nullopt;
  }

  Result<Fetch> take_member(Fetch fetch, const std::string& name) {
    if (fetch.type.is_pointer()) fetch = pointed_to(fetch, 0, argument_.reads_user_memory);
    if (fetch.type.kind() == Type::Kind::array) fetch = element_of(fetch, 0);
    if (fetch.type.kind() != Type::Kind::record)
      return fail(ErrorKind::invalid, "In '{}', {} is no structure or union, so it has no member {}.",
                  argument_.expression, fetch.type.name(), name);
    fetch.type = TRY(declarations_.completed(fetch.type));
    if (fetch.type.is_incomplete())
      return fail(ErrorKind::invalid,
                  "In '{}', {} is only declared, here and in the other source files, so its members are unknown. Give "
                  "the offset: +N(...).",
                  argument_.expression, fetch.type.name());
    if (auto member = find_member(fetch, name)) return std::move(*member);
    return fail(ErrorKind::invalid, "{}(type:{}) has no member {}. {}", argument_.variable, fetch.type.name(), name,
                similar_members(fetch.type, name));
  }

  Result<Fetch> take_element(const Fetch& sequence, const Fetch& subscript) {
    const Fetch fetch = TRY(with_whole_target(sequence));
    const Type::Kind kind = fetch.type.kind();
    if (kind != Type::Kind::pointer && kind != Type::Kind::array)
      return fail(ErrorKind::invalid, "In '{}', {} is neither a pointer nor an array.", argument_.expression,
                  fetch.type.name());
    const auto number =
        constant_in(value_of(TRY(in_context(convert(subscript, integer_type(8, true))))).value_or(nullptr));
    if (number != 0U && fetch.type.target().size() == 0)
      return fail(ErrorKind::invalid, "In '{}', the size of {} is unknown.", argument_.expression,
                  fetch.type.target().name());
    if (!number) return pointed_to(TRY(in_context(calculate("+", fetch, subscript))), 0, argument_.reads_user_memory);
    const auto index = static_cast<std::int64_t>(*number);
    if (kind == Type::Kind::pointer) return pointed_to(fetch, index, argument_.reads_user_memory);
    // An array of one element at the end of a structure is the old way to write one of any length.
    if (const std::uint64_t length = fetch.type.length().value_or(0); index < 0 || (length > 1 && *number >= length))
      return fail(ErrorKind::invalid, "In '{}', the index {} is outside the array of {}.", argument_.expression, index,
                  counted(length, "element"));
    return element_of(fetch, *number);
  }

  Result<Fetch> take_unary(std::string_view sign, const Fetch& fetch) {
    if (sign == "*") return take_element(fetch, literal(0));
    if (sign == "-") return in_context(calculate("-", literal(0), fetch));
    if (sign == "~") return in_context(calculate("^", fetch, computed(integer_type(4, true), constant(UINT64_MAX))));
    if (fetch.bitfield_size != 0)
      return fail(ErrorKind::invalid, "In '{}', a bitfield has no address.", argument_.expression);
    return computed(fetch.type.pointer(), memory_of(fetch).map([](const Piece& memory) { return memory.expression; }));
  }

  Result<Fetch> take_cast(const Fetch& fetch, const Syntax& cast) const {
    Type type = TRY(declarations_.type_spelled(cast.text));
    for (std::uint64_t star = 0; star < cast.number; ++star) type = type.pointer();
    return in_context(convert(fetch, type));
  }

  Result<Fetch> take_container(const Fetch& pointer, const Syntax& syntax) {
    const Type type = TRY(declarations_.type_spelled(syntax.text));
    const Fetch member = TRY(follow(syntax.operands.back(), {type, {{Piece::Kind::memory, constant(0)}}}));
    const auto offset = constant_in(value_of(TRY(take_unary("&", member))).value_or(nullptr));
    if (!offset)
      return fail(ErrorKind::invalid, "In '{}', the member is at no fixed place in {}.", argument_.expression,
                  type.name());
    return computed(type.pointer(),
                    value_of(TRY(in_context(convert(pointer, type.pointer())))).map([&](const Expression& address) {
                      return plus(address, -*offset);
                    }));
  }

  Result<Fetch> take_call(const Fetch& fetch, const Syntax& call) const {
    constexpr auto swaps = std::to_array<std::pair<std::string_view, std::uint64_t>>({{"ntohs", 2},
                                                                                      {"htons", 2},
                                                                                      {"ntohl", 4},
                                                                                      {"htonl", 4},
                                                                                      {"be16_to_cpu", 2},
                                                                                      {"be32_to_cpu", 4},
                                                                                      {"be64_to_cpu", 8}});
    for (const auto& [name, size] : swaps) {
      if (call.text == name) return in_context(with_bytes_swapped(fetch, size));
    }
    if (call.text == "READ_ONCE") return fetch;
    if (call.text != "this_cpu_ptr" || !fetch.type.is_pointer())
      return fail(ErrorKind::invalid,
                  "In '{}', {}() cannot be worked out: a probe calls nothing. It knows container_of, list_entry, "
                  "this_cpu_ptr of a pointer, READ_ONCE, ntohs and its kin.",
                  argument_.expression, call.text);
    const OpenImage& image = declarations_.image();
    // The name of a per-CPU variable means this CPU's copy already.
    return computed(fetch.type, value_of(fetch).and_then([&](const Expression& address) {
      const bool is_placed = call.operands.front().is_address() && uses(address, Operation::current_cpu);
      return is_placed ? address : on_this_cpu(image.kernel() != nullptr ? *image.kernel() : image, address);
    }));
  }

  const Argument& argument_;
  const VariableFinder& find_;
  const Declarations& declarations_;
  int detours_ = 0;
};

}  // namespace

Result<Fetch> evaluate_argument(const Argument& argument, const VariableFinder& find,
                                const Declarations& declarations) {
  return Evaluation(argument, find, declarations).of(argument.syntax);
}

}  // namespace probeline
