#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "base/result.h"

namespace probeline {

/// Globs combined with `!`, `&`, `|` and parentheses.
class Filter {
 public:
  static Result<Filter> parse(std::string_view text);

  /// Whether a thing that goes by all these names passes. A glob holds if it matches any of them, so `!foo` rejects
  /// the event `foo` although its long name `probe:foo` does not match.
  bool matches(std::initializer_list<std::string_view> names) const;

 private:
  struct Step {
    char operation;  ///< `!`, `&`, `|`, or 0 for a glob.
    std::string glob;
  };

  Result<void> parse_list(std::string_view& text, char operation, int depth);
  Result<void> parse_operand(std::string_view& text, int depth);

  std::vector<Step> postfix_;
};

}  // namespace probeline
