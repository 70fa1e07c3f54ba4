// What the parsers of this folder share.
#pragma once

#include "base/result.h"
#include "c/tokens.h"

namespace probeline {

/// perf's wording, with its space before the colon: scripts match on it.
template <class... Args>
Failure semantic_error(fmt::format_string<Args...> format, Args&&... args) {
  return fail(ErrorKind::invalid, "Semantic error :{}", make_error(0, format, std::forward<Args>(args)...));
}

/// Refuses what C's lexer would skip, since `a/*p` and `a//b` must not pass for `a`.
Result<std::vector<Token>> tokens_of_spec(std::string_view text);

}  // namespace probeline
