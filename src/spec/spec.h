// What the user types, as plain structs. Documentation/specs.md has the grammar.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "spec/argument.h"

namespace probeline {

struct Place {
  enum class Kind {
    entry,       ///< FUNC, FUNC%return
    offset,      ///< SYM+OFF, SYM+OFF/SIZE
    line,        ///< FUNC:+N, FILE:LINE
    pattern,     ///< FUNC;PTN, FILE;PTN
    address,     ///< 0xHEX
    marker,      ///< %PROVIDER:NAME
    tracepoint,  ///< GROUP:EVENT
  };
  Kind kind = Kind::entry;
  std::string function;  ///< A glob. For a marker or a tracepoint, its name.
  std::string file;      ///< For a marker, the image that has it.
  std::string module;    ///< From a pasted frame's `[module]`.
  std::string provider;  ///< A marker's, which is a glob, or a tracepoint's group.
  std::string pattern;
  std::uint64_t number = 0;  ///< The offset, line or address. A line counts from the function, if there is one.
  std::optional<std::uint64_t> size;  ///< The symbol's size according to a pasted frame.
  bool is_return = false;

  friend bool operator==(const Place&, const Place&) = default;
};

/// The kernel's limit.
inline constexpr std::size_t most_arguments = 128;

struct Spec {
  std::string text;        ///< All of it, as typed.
  std::string place_text;  ///< Without the event's name and the arguments.
  std::string group;
  std::string event;
  Place place;
  std::vector<Argument> arguments;
};

/// A live trace also takes tracepoints, and variables at a return.
enum class Dialect { tracefs, live };

/// Fails with EINVAL and a message that starts `Semantic error :`.
Result<Spec> parse_spec(std::string_view text, Dialect dialect = Dialect::tracefs);
/// At the commas and spaces between them.
std::vector<std::string_view> split_arguments(std::string_view list);

/// `FUNC[@FILE][:START[+COUNT|-END]]` or the same for a FILE. Lines count from the function, if there is one.
struct LineRange {
  std::string function;
  std::string file;
  std::uint32_t start = 0;
  std::optional<std::uint32_t> end;  ///< Inclusive.
};

Result<LineRange> parse_line_range(std::string_view text);

/// `FUNC[@FILE]:A..B` as the specs of its two lines; nothing if the text has no such pair.
Result<std::optional<std::pair<Spec, Spec>>> parse_line_span(std::string_view text);

/// A function's name as a spec has to spell it.
std::string quote_function(std::string_view name);
std::string quote_file(std::string_view path);

}  // namespace probeline
