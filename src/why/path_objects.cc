#include "why/path_objects.h"

#include <algorithm>

#include "variables/site_frame.h"
#include "why/c_arithmetic.h"

namespace probeline {
namespace {

Storage storage_at(const CallEvidence& evidence, const Variable& variable, std::size_t position, std::uint32_t view) {
  MappedFunction& code = evidence.code;
  const Position place = code.position_of(evidence.path.instructions[position]);
  SiteFrame frame(code.image(), place, code.image().locals(code.entry(), code.entry().real).value_or(nullptr));
  frame.catches_entry_values = true;
  return frame.storage_of(variable, {place.described, view});
}

}  // namespace

std::optional<Fetch> PathObjects::place_of(const Variable& variable, std::size_t position) const {
  Fetch fetch{variable.type(), storage_at(evidence_, variable, position, Row::last_view)};
  for (Piece& piece : fetch.storage) {
    const bool is_in_memory = piece.kind == Piece::Kind::memory;
    const auto bits = static_cast<unsigned>(is_in_memory ? 64 : std::min({piece.bits, fetch.bit_size(), 64UL}));
    // Clang lets a constant stand after the variable has changed. One that is true is in the source too.
    const bool may_be_stale =
        !is_in_memory && !variable.is_parameter && piece.expression && constant_in(piece.expression);
    const auto number = may_be_stale
                            ? std::nullopt
                            : evaluate_on_path(piece.expression, evidence_.values, position, window).number(bits);
    piece = number ? Piece{piece.kind, constant(*number), piece.bits} : Piece{.bits = piece.bits};
  }
  if (std::ranges::all_of(fetch.storage, [](const Piece& piece) { return piece.kind == Piece::Kind::missing; }))
    return std::nullopt;
  return fetch;
}

TypedValue PathObjects::read(const Fetch& place) const {
  const KnownBits known = evaluate_on_path(value_of(place).value_or(nullptr), evidence_.values, std::nullopt, window);
  const auto address = place.type.is_scalar() ? address_of(place).known.number() : std::nullopt;
  const bool is_unread = address && !evidence_.values.may_have_accessed(*address, place.type.size(), window);
  if (place.type.kind() != Type::Kind::array) return {{known}, place.type, false, place, is_unread};
  return {address_of(place), place.type.target().pointer(), false, place};
}

SourceValue PathObjects::address_of(const std::optional<Fetch>& place) {
  const auto memory = place ? memory_of(*place) : fail(Error());
  const auto address = memory ? constant_in(memory->expression) : std::nullopt;
  return {address ? KnownBits::of(*address) : KnownBits()};
}

TypedValue PathObjects::dereference(const TypedValue& pointer) const {
  if (!pointer.type.is_pointer()) return {};
  const Type target = declarations.completed(pointer.type.target()).value_or(Type());
  const auto address = pointer.known.number();
  return read({target, {address ? Piece{Piece::Kind::memory, constant(*address)} : Piece()}});
}

TypedValue PathObjects::member_in(TypedValue record, const std::string& name) const {
  if (record.type.is_pointer()) record = dereference(record);
  if (record.type.kind() != Type::Kind::record) return {};
  const auto whole = record.known.number(static_cast<unsigned>(8 * record.type.size()));
  const Fetch place = whole && !(record.place && memory_of(*record.place))
                          ? computed(record.type, constant(*whole))
                          : record.place.value_or(Fetch{record.type, {Piece()}});
  if (const auto member = record.type.member(name))
    return read({member->type, place.storage, place.bit_offset + member->bit_offset, member->bit_size});
  const std::vector<Syntax> paths = declarations.member_macros(record.type, name);
  const std::function<TypedValue(const Syntax&)> follow = [&](const Syntax& path) {
    return path.kind == Syntax::Kind::member ? member_in(follow(path.operands.front()), path.text) : record;
  };
  return paths.size() == 1 && paths.front().kind == Syntax::Kind::member && paths.front().text != name
             ? follow(paths.front())
             : TypedValue();
}

KnownBits variable_at(const CallEvidence& evidence, const Variable& variable, std::size_t position,
                      std::uint32_t view) {
  const Fetch fetch{variable.type(), storage_at(evidence, variable, position, view)};
  return evaluate_on_path(value_of(fetch).value_or(nullptr), evidence.values, position, {position, position});
}

std::optional<KnownBits> variable_if_located(const CallEvidence& evidence, const Variable& variable,
                                             std::size_t position) {
  const auto value = value_of({variable.type(), storage_at(evidence, variable, position, Row::last_view)});
  return value ? std::optional(evaluate_on_path(*value, evidence.values, position, {position, position}))
               : std::nullopt;
}

}  // namespace probeline
