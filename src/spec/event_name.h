#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace probeline {

/// The kernel's limit, for groups too.
inline constexpr std::size_t longest_event_name = 63;

/// A function's name made fit for an event, then `suffix`: `n::W::f` gives `n_W_f`, and `f.isra.0` gives `f`.
/// It is the name that is shortened to the kernel's limit, so that the suffix survives.
std::string event_name(std::string_view function, std::string_view suffix = "");

/// With `_NUMBER` appended, for a name that is taken.
std::string numbered_event_name(std::string_view event, unsigned number);

/// `probe_libc` for /usr/lib/libc.so.6.
std::string program_group_name(std::string_view path);

/// What an event named `FUNC_L<n>` says of its place.
struct LineEvent {
  std::string_view function;
  std::uint32_t line_offset = 0;
  bool may_be_shortened = false;

  bool names(std::string_view function_name) const;
};
std::optional<LineEvent> parse_line_event(std::string_view event);

}  // namespace probeline
