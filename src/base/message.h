// Errors and notices are read line by line, by people and by scripts. Their names and paths come from other people's
// files, so no argument may break a line. An Error among the arguments stands for its cause and passes its advice on;
// Advice takes no `{}`.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "probeline/result.h"

template <>
struct fmt::formatter<probeline::Error> : fmt::formatter<fmt::string_view> {
  auto format(const probeline::Error& error, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", error.cause);
  }
};

template <>
struct fmt::formatter<probeline::Advice> : fmt::formatter<fmt::string_view> {
  auto format(const probeline::Advice& /*advice*/, fmt::format_context& context) const { return context.out(); }
};

namespace probeline {

/// Puts `\x0a` and `\x0d` in place of line breaks.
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

template <class... Args>
Advice advice(fmt::format_string<Args...> format, Args&&... args) {
  return {compose(format, std::forward<Args>(args)...)};
}

/// A kind of ours, or the errno value of a system call.
struct Fault {
  Fault(ErrorKind ours);                                          // NOLINT(google-explicit-constructor)
  Fault(int errno_value) : code(errno_value) {}                   // NOLINT(google-explicit-constructor)
  Fault(const Error& like) : kind(like.kind), code(like.code) {}  // NOLINT(google-explicit-constructor)

  ErrorKind kind = ErrorKind::system;
  int code = 0;
};

/// Advice without text is none.
void add_advice(Error& error, const Advice& more);
void add_advice(Error& error, const Error& source_of_advice);

template <class... Args>
void add_advice(Error& error, fmt::format_string<Args...> format, Args&&... args);

template <class T>
void take_advice(Error& error, const T& argument) {
  if constexpr (std::is_same_v<T, Error> || std::is_same_v<T, Advice>) add_advice(error, argument);
}

template <class... Args>
void add_advice(Error& error, fmt::format_string<Args...> format, Args&&... args) {
  add_advice(error, Advice{fmt::format(fmt::runtime(format), message_part(args)...)});
  (take_advice(error, args), ...);
}

Error error_with_cause(Fault fault, std::string cause);

template <class... Args>
Error make_error(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  Error error = error_with_cause(fault, fmt::format(fmt::runtime(format), message_part(args)...));
  (take_advice(error, args), ...);
  return error;
}

/// Several errors as one, of the kind of the first.
Error combine(const std::vector<Error>& errors);

}  // namespace probeline
