#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "c/syntax.h"

namespace probeline {

struct Argument {
  enum class Kind {
    raw,         ///< The kernel's own syntax: `%di`, `$retval`, `+8(%si)`.
    variable,    ///< A C expression.
    parameters,  ///< `$params`
    variables,   ///< `$vars`
  };
  Kind kind = Kind::raw;
  std::string text;                ///< As typed.
  std::string name;                ///< Before `=`.
  std::string expression;          ///< Between the name and the type.
  std::string variable;            ///< The first that it names.
  Syntax syntax;                   ///< Of a C expression.
  std::string type;                ///< After `:`.
  bool reads_user_memory = false;  ///< `@user`
};

Result<Argument> parse_argument(std::string_view word);

/// The name that an argument has unless it is given one: `i_ino` for `file->f_inode->i_ino`, `retval` for `$retval`.
std::string default_name(const Argument& argument);

}  // namespace probeline
