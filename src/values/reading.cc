#include "values/reading.h"

#include "base/text.h"
#include "values/renderings.h"

namespace probeline {
namespace {

using Shape = Reading::Shape;

constexpr std::uint32_t longest_text = 255;
constexpr std::size_t most_parts = 16;
constexpr int most_scalars = 32;

Reading planned(Shape shape, const Result<Expression>& expression, std::uint64_t size) {
  if (!expression) return missing_reading("", expression.error());
  return {.shape = shape, .expression = *expression, .size = static_cast<std::uint32_t>(size)};
}

bool is_text(const Type& type) { return leads_to_characters(type) && type.target().is_character(); }

Result<Reading> plan_text(const Fetch& fetch) {
  const auto memory = text_of(fetch, false);
  if (!memory && memory.error().kind == ErrorKind::invalid) return fail(memory.error());
  const std::uint64_t length = fetch.type.length().value_or(0);
  Reading reading = planned(Shape::text, memory.map([](const Piece& piece) { return piece.expression; }),
                            length > 1 ? std::min<std::uint64_t>(length, longest_text) : longest_text);
  reading.is_bounded = length > 1 && length <= longest_text;
  return reading;
}

Shape shape_of(const Type& type) {
  switch (type.kind()) {
    case Type::Kind::pointer:
      return Shape::pointer;
    case Type::Kind::boolean:
      return Shape::boolean;
    case Type::Kind::enumeration:
      return Shape::enumeration;
    case Type::Kind::floating:
      return Shape::floating;
    default:
      return type.is_signed() ? Shape::signed_integer : Shape::unsigned_integer;
  }
}

Reading plan_typed(const Fetch& fetch, OpenImage* image, int& scalars_left, int depth);

Reading plan_part(const Fetch& fetch, std::string_view name, OpenImage* image, int& scalars_left, int depth) {
  Reading part = plan_typed(fetch, image, scalars_left, depth);
  part.name = name;
  part.image = image;
  // Inside a structure, a pointer is not followed.
  if (fetch.type.is_pointer() && fetch.type.target().kind() != Type::Kind::function) return part;
  const auto chosen = choose_rendering(part, fetch, name, "");
  return chosen ? part : missing_reading(part.name, chosen.error());
}

Reading plan_typed(const Fetch& fetch, OpenImage* image, int& scalars_left, int depth) {
  const Type& type = fetch.type;
  --scalars_left;
  if (is_text(type) && (depth == 0 || type.kind() == Type::Kind::array)) {
    Reading text = *plan_text(fetch);
    text.extent = fetch.extent;
    text.type = type;
    if (text.shape == Shape::text && text.extent.kind == Extent::Kind::unknown) show_only_address(text);
    if (text.shape != Shape::missing) return text;
  }
  if (type.is_scalar()) {
    Reading reading = planned(shape_of(type), value_of(fetch), type.size());
    reading.type = type;
    return reading;
  }
  if (type.kind() != Type::Kind::record && type.kind() != Type::Kind::array)
    return missing_reading("", make_error(ErrorKind::unsupported, "{} has no value", type.name()));

  const bool is_record = type.kind() == Type::Kind::record;
  const std::vector<Member> members = type.members();
  const std::uint64_t count = is_record ? members.size() : type.length().value_or(0);
  Reading whole{.shape = is_record ? Shape::record : Shape::array};
  for (std::size_t index = 0; index < std::min(count, most_parts) && scalars_left > 0; ++index) {
    whole.parts.push_back(plan_part(is_record ? member_of(fetch, members[index]) : element_of(fetch, index),
                                    is_record ? members[index].name : "", image, scalars_left, depth + 1));
  }
  whole.is_cut_short = whole.parts.size() < count || type.size() == 0;
  return whole;
}

Result<Reading> plan_fetch(const Fetch& fetch, const std::string& cast, OpenImage* image) {
  int scalars_left = most_scalars;
  if (cast.empty() || is_rendering(cast)) return plan_typed(fetch, image, scalars_left, 0);
  if (cast == "string" || cast == "ustring") return plan_text(fetch);
  const std::uint64_t bits = std::clamp<std::uint64_t>(fetch.bit_size(), 1, 64);
  const bool keeps_size = cast.size() == 1;
  const auto value = bits_of(fetch, bits).map([&](const Bits& found) {
    return extract(found.container, found.shift, found.count, keeps_size ? cast == "s" : fetch.type.is_signed());
  });
  Reading reading = TRY(plan_cast(value.value_or(constant(0)), keeps_size ? cast + "64" : cast));
  return value ? reading : missing_reading("", value.error());
}

}  // namespace

void show_only_address(Reading& text) {
  text.shape = Shape::pointer;
  text.size = 8;
  text.extent = {};
}

Reading missing_reading(std::string name, Error why) {
  return {.name = std::move(name), .why_missing = std::move(why)};
}

Result<Reading> plan_cast(const Expression& value, std::string_view type) {
  if (type == "string" || type == "ustring") return planned(Shape::text, value, longest_text);
  const std::uint64_t bits = parse_decimal(type.substr(1)).value_or(0);
  if (!contains("sux", type.substr(0, 1)) || (bits != 8 && bits != 16 && bits != 32 && bits != 64))
    return fail(ErrorKind::invalid,
                "A live trace knows the types s, u and x with 8, 16, 32 or 64, string, and {}; not '{}'.",
                names_of_renderings(), type);
  const Shape shape = type.front() == 's'   ? Shape::signed_integer
                      : type.front() == 'u' ? Shape::unsigned_integer
                                            : Shape::hex;
  return planned(shape, extract(value, 0, bits, shape == Shape::signed_integer), bits / 8);
}

Result<Reading> plan_reading(const Fetch& fetch, const Argument& argument, OpenImage* image) {
  const bool is_address = argument.type.empty() && argument.syntax.is_address();
  Reading reading =
      is_address ? planned(Shape::pointer, value_of(fetch), 8) : TRY(plan_fetch(fetch, argument.type, image));
  reading.name = argument.name;
  reading.image = image;
  TRY(choose_rendering(reading, fetch, argument.expression.empty() ? argument.name : default_name(argument),
                       argument.type));
  return reading;
}

Result<void> availability(const Reading& reading) {
  if (reading.shape == Shape::missing) return fail(reading.why_missing);
  const bool has_some =
      std::ranges::any_of(reading.parts, [](const Reading& part) { return availability(part).has_value(); });
  return has_some || reading.parts.empty() ? Result<void>() : availability(reading.parts.front());
}

}  // namespace probeline
