#include "tracefs/event_line.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

constexpr std::size_t longest_line = 4094;

/// The kernel splits at white space, in which it counts Latin-1's no-break space, and drops what follows a `#`.
bool is_one_word(std::string_view text) {
  return !text.empty() && std::ranges::none_of(text, [](char c) {
    const auto byte = static_cast<unsigned char>(c);
    return byte <= ' ' || byte == 0x7f || byte == 0xa0 || c == '#';
  });
}

}  // namespace

Result<std::string> format_event_line(const EventLine& line) {
  std::vector<std::string> words{fmt::format("{}:{}/{}", line.is_return ? 'r' : 'p', line.group, line.event),
                                 line.location};
  words.insert(words.end(), line.arguments.begin(), line.arguments.end());
  if (const auto bad = std::ranges::find_if_not(words, is_one_word); bad != words.end()) {
    return fail(ErrorKind::invalid,
                "tracefs cannot take '{}': it has no way to quote spaces, '#' or control characters.", *bad);
  }
  std::string text = join(words, " ");
  if (text.size() > longest_line) {
    return fail(ErrorKind::too_large,
                "The definition of {} is {} bytes long, and tracefs takes {}. Record fewer arguments.", line.event,
                text.size(), longest_line);
  }
  return text;
}

std::optional<EventLine> parse_event_line(std::string_view text) {
  const std::vector<std::string_view> words = split(before_any(text, "#"));
  if (words.size() < 2) return std::nullopt;
  std::string_view head = words[0];
  EventLine line{.is_return = consume(head, "r")};
  if (line.is_return) consume_while(head, is_digit);  // How many calls may be in flight.
  if ((!line.is_return && !consume(head, "p")) || !consume(head, ":") || head.empty()) return std::nullopt;

  std::string_view location = words[1];
  if (constexpr std::string_view mark = "%return"; location.ends_with(mark)) {
    location.remove_suffix(mark.size());
    line.is_return = true;
  }
  line.location = location;
  const std::size_t slash = head.find('/');
  line.group = slash != std::string_view::npos ? head.substr(0, slash) : line.is_user() ? "uprobes" : "kprobes";
  line.event = head.substr(slash + 1);
  if (line.group.empty() || line.event.empty() || line.location.empty()) return std::nullopt;
  line.arguments.assign(words.begin() + 2, words.end());
  return line;
}

std::string signature_of(const EventLine& line) {
  std::string signature;
  for (const std::string_view argument : line.arguments) {
    const std::size_t type = argument.rfind(':');
    signature += fmt::format("{}{} ", contains(argument, "=") ? before_any(argument, "=") : "",
                             type == std::string_view::npos ? "" : argument.substr(type));
  }
  return signature;
}

std::optional<KernelLocation> parse_kernel_location(std::string_view text) {
  KernelLocation location;
  if (text.starts_with("0x")) {
    const auto address = parse_hex(text);
    if (!address) return std::nullopt;
    location.offset = *address;
    return location;
  }
  if (contains(text, ":")) {
    location.module = before_any(text, ":");
    text.remove_prefix(location.module.size() + 1);
  }
  location.symbol = before_any(text, "+");
  text.remove_prefix(location.symbol.size());
  const auto offset = consume(text, "+") ? parse_number(text) : 0;
  if (!offset || location.symbol.empty()) return std::nullopt;
  location.offset = *offset;
  return location;
}

std::optional<UserLocation> parse_user_location(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const auto offset =
      colon == std::string_view::npos ? std::nullopt : parse_number(before_any(text.substr(colon + 1), "("));
  if (!offset) return std::nullopt;
  return UserLocation{std::string(text.substr(0, colon)), {*offset}};
}

}  // namespace probeline
