#include "variables/fetch.h"

#include <bit>

namespace probeline {
namespace {

struct Within {
  const Piece* piece;
  std::uint64_t bit;
};

Result<Within> piece_at(const Fetch& fetch, std::uint64_t skipped = 0) {
  std::uint64_t bit = fetch.bit_offset + skipped;
  for (const Piece& piece : fetch.storage) {
    if (bit < piece.bits && piece.kind == Piece::Kind::missing) return fail(piece.why_missing);
    if (bit < piece.bits) return Within{&piece, bit};
    bit -= piece.bits;
  }
  return fail(ErrorKind::optimized_out, "it is optimized out");
}

Result<Bits> bits_in(Within at, std::uint64_t count, std::uint64_t unit_bytes) {
  const Piece& piece = *at.piece;
  if (piece.kind == Piece::Kind::implicit_pointer)
    return fail(ErrorKind::optimized_out, "the pointer is optimized out, though what it points to may be there");
  if (piece.kind == Piece::Kind::value) {
    if (at.bit + count > 64) return fail(ErrorKind::optimized_out, "it is optimized out");
    return Bits{piece.expression, at.bit, count};
  }
  // A bitfield is read in the unit of its declared type, unless packing makes it straddle two.
  std::uint64_t bytes = unit_bytes;
  std::uint64_t first_byte = at.bit / (bytes * 8) * bytes;
  if (at.bit + count > (first_byte + bytes) * 8) {
    first_byte = at.bit / 8;
    bytes = std::bit_ceil((at.bit % 8 + count + 7) / 8);
  }
  if (bytes > 8) return fail(ErrorKind::unsupported, "its bits are spread over more than 8 bytes");
  return Bits{load(plus(piece.expression, first_byte), bytes, piece.is_user_memory), at.bit - first_byte * 8, count};
}

Storage or_missing(Result<Piece> piece) { return piece ? Storage{std::move(*piece)} : missing_storage(piece.error()); }

Fetch place_of_member(const Fetch& record, const Member& member) {
  return {member.type, record.storage, record.bit_offset + member.bit_offset, member.bit_size};
}

Extent extent_in_record(const Fetch& record, const Member& member) {
  std::vector<Member> members;
  std::vector<Declared> declared;
  for (const Member& one : record.type.members()) {
    // The later arms of a union lie over the first, so they do not part a length from the text after it.
    if (!members.empty() && one.bit_offset < members.back().bit_offset && one.name != member.name) continue;
    members.push_back(one);
    declared.push_back({one.name, one.type});
  }
  const auto own = std::ranges::find(members, member.name, &Member::name);
  if (own == members.end()) return {};
  return extent_of_member(declared, static_cast<std::size_t>(own - members.begin()), [&](std::size_t index) {
    return value_of(place_of_member(record, members[index])).value_or(nullptr);
  });
}

}  // namespace

Result<Bits> bits_of(const Fetch& fetch, std::uint64_t count) {
  const std::uint64_t unit_bytes =
      fetch.bitfield_size == 0 ? 1 : std::bit_floor(std::clamp<std::uint64_t>(fetch.type.size(), 1, 8));
  Expression whole = constant(0);
  for (std::uint64_t done = 0; done < count;) {
    const Within at = TRY(piece_at(fetch, done));
    const Bits part = TRY(bits_in(at, std::min(count - done, at.piece->bits - at.bit), unit_bytes));
    if (part.count == count) return part;
    const Expression placed =
        combine(Operation::shift_left, extract(part.container, part.shift, part.count, false), constant(done));
    whole = combine(Operation::bit_or, placed, whole);
    done += part.count;
  }
  return Bits{whole, 0, count};
}

Result<Expression> value_of(const Fetch& fetch) {
  if (fetch.bit_size() == 0 || fetch.bit_size() > 64)
    return fail(ErrorKind::unsupported, "{} does not fit 64 bits", fetch.type.name());
  const Bits bits = TRY(bits_of(fetch, fetch.bit_size()));
  return extract(bits.container, bits.shift, bits.count, fetch.type.is_signed());
}

Result<Piece> memory_of(const Fetch& fetch) {
  const auto [piece, bit] = TRY(piece_at(fetch));
  if (piece->kind != Piece::Kind::memory || bit % 8 != 0 || fetch.bit_size() > piece->bits - bit)
    return fail(ErrorKind::unsupported, "it is not in memory here");
  return Piece{
      .kind = piece->kind, .expression = plus(piece->expression, bit / 8), .is_user_memory = piece->is_user_memory};
}

Result<Piece> text_of(const Fetch& fetch, bool reads_user_memory) {
  const Type::Kind kind = fetch.type.kind();
  if ((kind != Type::Kind::pointer && kind != Type::Kind::array) ||
      (!fetch.type.target().is_character() && fetch.type.target().kind() != Type::Kind::nothing))
    return fail(ErrorKind::invalid, "Failed to cast into string: {} is not (unsigned) char * or an array of them.",
                fetch.type.name());
  return memory_of(kind == Type::Kind::pointer ? pointed_to(fetch, 0, reads_user_memory) : fetch);
}

Fetch member_of(const Fetch& record, const Member& member) {
  Fetch fetch = place_of_member(record, member);
  if (leads_to_characters(member.type)) fetch.extent = extent_in_record(record, member);
  return fetch;
}

Fetch element_of(const Fetch& array, std::uint64_t index) {
  const Type element = array.type.target();
  return {element, array.storage, array.bit_offset + index * element.size() * 8, 0, array.extent};
}

Fetch pointed_to(const Fetch& pointer, std::int64_t index, bool reads_user_memory) {
  const Type target = pointer.type.target();
  const std::uint64_t bytes = static_cast<std::uint64_t>(index) * target.size();
  if (const auto at = piece_at(pointer); at && at->piece->kind == Piece::Kind::implicit_pointer)
    return {target, *at->piece->pointee, (at->piece->pointee_offset + bytes) * 8, 0, pointer.extent};
  return {target, or_missing(value_of(pointer).map([&](const Expression& address) {
            return Piece{
                .kind = Piece::Kind::memory, .expression = plus(address, bytes), .is_user_memory = reads_user_memory};
          })),
          0, 0, pointer.extent};
}

Fetch virtual_base_of(const Fetch& record, const Member& base) {
  return {base.type, or_missing(memory_of(record).map([&](Piece memory) {
            const Expression derived = plus(memory.expression, base.bit_offset / 8);
            memory.expression = combine(Operation::add, derived, load(plus(load(derived, 8), -base.vtable_slot), 8));
            return memory;
          }))};
}

Fetch computed(const Type& type, const Result<Expression>& value) {
  return {type, or_missing(value.map([](const Expression& known) { return Piece{Piece::Kind::value, known}; }))};
}

}  // namespace probeline
