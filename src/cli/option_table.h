#pragma once

#include <span>
#include <string_view>

#include "cli/command.h"

namespace probeline::cli {

struct Option {
  enum class Value { none, required, optional };
  using Apply = Result<void> (*)(Command& command, const std::string& value, bool is_on);

  char letter = 0;
  std::string_view name;
  std::string_view value_name;  ///< Empty for a switch; in brackets if the value is optional.
  std::string_view help;
  Action action = Action::none;
  Apply apply = nullptr;
  bool is_perfs = false;                ///< It can be abbreviated, as with perf.
  bool (*goes_with)(Action) = nullptr;  ///< Null if any action may have it.

  Value value() const {
    return value_name.empty() ? Value::none : value_name.starts_with('[') ? Value::optional : Value::required;
  }
};

std::span<const Option> option_table();

}  // namespace probeline::cli
