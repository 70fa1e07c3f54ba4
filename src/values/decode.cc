// From the bytes of a record to values as C shows them.
#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "base/bits.h"
#include "base/cursor.h"
#include "base/errno_names.h"
#include "base/text.h"
#include "values/reading.h"
#include "values/renderings.h"

namespace probeline {
namespace {

using Shape = Reading::Shape;

/// `-EINVAL`, or empty.
std::string error_text(std::uint64_t number) {
  const std::string_view name = -number <= largest_errno ? errno_name(static_cast<int>(-number)) : "";
  return name.empty() ? "" : fmt::format("-{}", name);
}

std::string pointer_text(std::uint64_t number) {
  if (number == 0) return "NULL";
  return error_text(number).empty() ? fmt::format("{:#x}", number) : fmt::format("ERR_PTR({})", error_text(number));
}

/// Most options of sockets are an `int`. Those that are names, such as "reno" and "bbr", can have four bytes too.
std::string as_option_value(const Reading& reading, std::string_view bytes) {
  std::int32_t number = 0;
  if (!reading.name.ends_with("optval") || bytes.size() != sizeof number) return "";
  const std::string_view name = bytes.substr(0, bytes.size() - (bytes.back() == 0 ? 1 : 0));
  if (std::ranges::all_of(name, is_word_character)) return "";
  std::memcpy(&number, bytes.data(), sizeof number);
  return fmt::to_string(number);
}

Value show_text(const Reading& reading, Cursor cursor) {
  const auto [slot, length, unused] =
      reading.extent.length ? cursor.read<CountedSlot>() : CountedSlot{cursor.read<Slot>()};
  const bool is_no_address = slot.number == 0 || !error_text(slot.number).empty();
  if (slot.status == Slot::only_address || (is_no_address && (slot.status != Slot::whole || length == 0)))
    return show_scalar(reading, slot.number);
  if (slot.status != Slot::whole) return {reading.name, Value::Kind::unavailable, "<fault>"};

  const bool is_buffer = reading.extent.length && reading.extent.kind != Extent::Kind::string;
  const std::string_view bytes =
      is_buffer ? as_text(cursor.bytes(std::min<std::uint64_t>(static_cast<std::uint64_t>(length), reading.size)))
                : cursor.text();
  const std::string_view kept = bytes.substr(0, reading.size);
  const bool is_cut = is_buffer ? length > reading.size : kept != bytes;
  return {.name = reading.name,
          .kind = Value::Kind::string,
          .text = as_c_string(kept) + (is_cut ? "..." : ""),
          .number = slot.number,
          .bytes = std::string(kept),
          .readable = is_buffer ? as_option_value(reading, kept) : ""};
}

Value show_aggregate(const Reading& reading, const std::function<Value(const Reading&)>& value_of_part) {
  std::vector<std::string> texts, readable;
  for (const Reading& part : reading.parts) {
    const Value value = value_of_part(part);
    const std::string label = part.name.empty() ? "" : fmt::format(".{} = ", part.name);
    texts.push_back(label + value.text);
    readable.push_back(label + value.shown());
  }
  const auto whole = [&](const std::vector<std::string>& parts) {
    return fmt::format("{{{}{}}}", join(parts, ", "), !reading.is_cut_short ? "" : parts.empty() ? "..." : ", ...");
  };
  return {.name = reading.name,
          .kind = Value::Kind::other,
          .text = whole(texts),
          .readable = readable == texts ? "" : whole(readable)};
}

Value decode_plain_value(const Reading& reading, Bytes record) {
  if (!reading.expression)
    return show_aggregate(reading, [&](const Reading& part) { return decode_value(part, record); });
  const auto slot = Cursor(record, reading.offset).read<Slot>();
  if (reading.shape == Shape::text && (slot.status == Slot::whole || slot.number != 1))
    return show_text(reading, Cursor(record, reading.offset));
  if (slot.status == Slot::whole) return show_scalar(reading, slot.number);
  // Its call may have begun before the trace.
  return {reading.name, Value::Kind::unavailable,
          uses(reading.expression, Operation::at_entry) ? "<unavailable>" : "<fault>"};
}

}  // namespace

std::string as_c_string(std::string_view bytes) {
  std::string text = "\"";
  for (const char c : bytes) {
    const std::size_t special = std::string_view("\"\\\n\t\r").find(c);
    if (special != std::string_view::npos) {
      text += {'\\', "\"\\ntr"[special]};
    } else {
      text += c >= ' ' && c <= '~' ? std::string{c} : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return text + '"';
}

Task task_of(Bytes record) {
  const auto header = Cursor(record).read<RecordHeader>();
  return {header.pid, header.tid, std::string(header.comm.data(), strnlen(header.comm.data(), header.comm.size())),
          header.cpu, header.time_ns};
}

Value show_scalar(const Reading& reading, std::uint64_t number) {
  const bool is_signed = reading.shape == Shape::signed_integer || reading.type.is_signed();
  Value value{reading.name, is_signed ? Value::Kind::signed_integer : Value::Kind::unsigned_integer,
              is_signed ? fmt::to_string(static_cast<std::int64_t>(number)) : fmt::to_string(number), number};
  const auto show_as = [&](Value::Kind kind, std::string text) {
    value.kind = kind;
    value.text = std::move(text);
  };
  if (reading.shape == Shape::hex) show_as(Value::Kind::other, fmt::format("{:#x}", number));
  if (reading.shape == Shape::pointer || reading.shape == Shape::text)
    show_as(Value::Kind::other, pointer_text(number));
  if (reading.shape == Shape::boolean && number <= 1) show_as(Value::Kind::boolean, number != 0 ? "true" : "false");
  if (reading.shape == Shape::floating && reading.size == 8)
    show_as(Value::Kind::other, fmt::to_string(std::bit_cast<double>(number)));
  if (reading.shape == Shape::floating && reading.size == 4)
    show_as(Value::Kind::other, fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(number))));
  for (const auto& [name, enumerator] : reading.type.enumerators()) {
    if (((enumerator ^ number) & low_mask(std::uint64_t{reading.size} * 8)) == 0 && value.kind != Value::Kind::other)
      show_as(Value::Kind::other, name);
  }
  const bool is_integer = value.kind == Value::Kind::signed_integer || value.kind == Value::Kind::unsigned_integer;
  if (reading.is_return_value && is_integer && !error_text(number).empty()) value.text = error_text(number);
  value.is_number = reading.shape != Shape::floating;
  value.readable = render(reading, number, {}, false);
  return value;
}

Value decode_value(const Reading& reading, Bytes record) {
  if (reading.shape == Shape::comm) {
    const std::string comm = task_of(record).comm;
    return {reading.name, Value::Kind::string, as_c_string(comm), 0, comm};
  }
  if (const auto available = availability(reading); !available)
    return {reading.name, Value::Kind::unavailable,
            available.error().kind == ErrorKind::optimized_out ? "<optimized out>" : "<unavailable>"};
  Value value = decode_plain_value(reading, record);
  std::vector<Value> extras;
  for (const Reading& extra : reading.extras) extras.push_back(decode_value(extra, record));
  if (reading.rendering != nullptr && value.kind != Value::Kind::unavailable)
    value.readable = render(reading, value.number, extras, true);
  return value;
}

std::optional<Value> evaluate_reading(const Reading& reading, const KnownState& state) {
  if (reading.parts.empty()) {
    const auto number = evaluate(reading.expression, state);
    return number ? std::optional(show_scalar(reading, *number)) : std::nullopt;
  }
  bool knows_some = false;
  const Value whole = show_aggregate(reading, [&](const Reading& part) {
    const auto value = evaluate_reading(part, state);
    knows_some |= value.has_value();
    return value.value_or(Value{.text = "<unavailable>"});
  });
  return knows_some ? std::optional(whole) : std::nullopt;
}

}  // namespace probeline
