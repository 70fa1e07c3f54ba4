#include "spec/event_name.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/path.h"
#include "base/text.h"

namespace probeline {
namespace {

/// Go's names have dots of their own: `main.scale`.
std::string_view without_compilers_suffix(std::string_view function) {
  constexpr auto suffixes = std::to_array<std::string_view>(
      {"isra", "constprop", "part", "cold", "llvm", "lto_priv", "localalias", "__uniq", "_omp_fn", "cfi"});
  for (std::size_t dot = 0; (dot = function.find('.', dot + 1)) != std::string_view::npos;) {
    const std::string_view word = before_any(function.substr(dot + 1), ".");
    if (!is_identifier(word) || std::ranges::count(suffixes, word) != 0) return function.substr(0, dot);
  }
  return function;
}

std::string as_identifier(std::string_view function) {
  consume(function, ".");
  if (!contains(function, "::")) function = without_compilers_suffix(before_any(function, "@"));
  std::string name;
  while (!function.empty()) {
    name += consume_while(function, is_word_character);
    consume_while(function, [](char c) { return !is_word_character(c); });
    if (!name.empty() && !function.empty()) name += '_';
  }
  return is_identifier(name) ? name : "_" + name;
}

/// Removes `mark` and the digits after it from the end of `text`.
std::optional<std::uint64_t> consume_number_at_end(std::string_view& text, std::string_view mark) {
  const std::size_t at = text.rfind(mark);
  const auto number = at == std::string_view::npos ? std::nullopt : parse_decimal(text.substr(at + mark.size()));
  if (number) text = text.substr(0, at);
  return number;
}

}  // namespace

std::string event_name(std::string_view function, std::string_view suffix) {
  return as_identifier(function).substr(0, longest_event_name - suffix.size()).append(suffix);
}

std::string numbered_event_name(std::string_view event, unsigned number) {
  std::string_view stem = event;
  if (constexpr std::string_view mark = "__return"; stem.ends_with(mark)) {
    stem.remove_suffix(mark.size());
  } else {
    consume_number_at_end(stem, "_L");
  }
  return event_name(stem, fmt::format("{}_{}", event.substr(stem.size()), number));
}

std::string program_group_name(std::string_view path) {
  std::string_view name = base_name(path);
  return event_name(fmt::format("probe_{}", consume_while(name, is_word_character)));
}

bool LineEvent::names(std::string_view function_name) const {
  const std::string whole = as_identifier(function_name);
  return whole == function || (may_be_shortened && whole.starts_with(function)) ||
         (contains(function_name, "::") && whole.ends_with(fmt::format("_{}", function)));
}

std::optional<LineEvent> parse_line_event(std::string_view event) {
  const bool is_full_length = event.size() == longest_event_name;
  consume_number_at_end(event, "_");
  const auto line = consume_number_at_end(event, "_L");
  if (!line || *line > INT32_MAX) return std::nullopt;
  return LineEvent{event, static_cast<std::uint32_t>(*line), is_full_length};
}

}  // namespace probeline
