#pragma once

#include <tl/expected.hpp>

#include <string>

namespace probeline {

/// Why an operation failed. The library never prints or exits.
struct Error {
  int code = 0;         ///< An errno value: ENOENT for "not found", EBADMSG for a damaged file, and so on.
  std::string message;  ///< For a person: what was asked, the cause and the way out. May have several lines.
};

template <class T>
using Result = tl::expected<T, Error>;

}  // namespace probeline
