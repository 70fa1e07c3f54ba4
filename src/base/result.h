#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "base/message.h"
#include "probeline/result.h"

namespace probeline {

using Failure = tl::unexpected<Error>;

template <class... Args>
Failure fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(make_error(fault, format, std::forward<Args>(args)...));
}

inline Failure fail(Error error) { return Failure(std::move(error)); }

inline std::string describe_errno(int code) { return std::generic_category().message(code); }

/// For a system call that has just failed.
inline Failure fail_errno(std::string_view action, std::string_view subject) {
  const int code = errno;
  return fail(code, "Cannot {} {}: {}.", action, subject, describe_errno(code));
}

template <class T>
T take_value(Result<T>& result) {
  return std::move(*result);
}
inline void take_value(Result<void>& /*result*/) {}

}  // namespace probeline

/// The value of a Result; or returns its error from the calling function.
#define TRY(...)                                                    \
  ({                                                                \
    auto tried = (__VA_ARGS__);                                     \
    if (!tried) return ::probeline::fail(std::move(tried.error())); \
    ::probeline::take_value(tried);                                 \
  })
