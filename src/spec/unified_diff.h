// A patch, as `diff -u`, `git diff` and `git format-patch` write it.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace probeline {

struct Hunk {
  struct Line {
    char mark = ' ';  ///< It is `+`, `-` or a space.
    std::string_view text;
  };
  std::string file;  ///< This is its path after the change, without `b/`.
  std::string_view heading;
  std::uint32_t first_line = 0;  ///< It counts the lines after the change.
  std::vector<Line> lines;
};

/// The hunks point into the text. Those of a file that is deleted are left out.
Result<std::vector<Hunk>> parse_unified_diff(std::string_view text);

/// The numbers that the lines which it adds have in a source that has the change, wherever that has moved to.
Result<std::vector<std::uint32_t>> added_lines(const Hunk& hunk, const std::vector<std::string_view>& source);

}  // namespace probeline
