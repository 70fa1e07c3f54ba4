// Errors and notices are read line by line, by people and by scripts. Their names and paths come from other people's
// files, so only a format string may break a line, or an Error, which was composed from one.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "probeline/result.h"

template <>
struct fmt::formatter<probeline::Error> : fmt::formatter<fmt::string_view> {
  auto format(const probeline::Error& error, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", error.message);
  }
};

namespace probeline {

/// With `\x0a` and `\x0d` in place of line breaks.
std::string on_one_line(std::string_view text);

template <class T>
decltype(auto) message_part(const T& value) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return on_one_line(value);
  } else {
    return (value);
  }
}

template <class... Args>
std::string compose(fmt::format_string<Args...> format, Args&&... args) {
  return fmt::format(fmt::runtime(format), message_part(args)...);
}

/// One more line. It is indented, which is how perf mode knows to leave it out.
template <class... Args>
void add_advice(Error& error, fmt::format_string<Args...> format, Args&&... args) {
  error.message += "\n  " + compose(format, std::forward<Args>(args)...);
}

}  // namespace probeline
