// `--if`: comparisons joined by `&&`, `||`, `!` and parentheses.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/argument.h"

namespace probeline {

struct Term {
  enum class Kind { number, string, argument };
  Kind kind = Kind::number;
  std::uint64_t number = 0;
  bool is_negative = false;
  std::string string;
  Argument argument;  ///< May turn out to be an enumerator, or `pid`, `tid`, `cpu` or `comm`.
};

enum class Relation { equal, not_equal, less, less_or_equal, greater, greater_or_equal, shares_bits };

struct Condition {
  enum class Kind { comparison, all, any, negation };
  Kind kind = Kind::comparison;
  Relation relation = Relation::not_equal;
  Term left, right;
  std::vector<Condition> parts;
};

Result<Condition> parse_condition(std::string_view text);

/// `--returns`: a number or an errno name, which stands for its negative, perhaps after a comparison operator.
Result<std::pair<Relation, std::int64_t>> parse_wanted_return(std::string_view text);

}  // namespace probeline
