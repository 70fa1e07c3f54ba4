#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"

namespace probeline {

/// One step from a variable to the value that is wanted.
struct Access {
  enum class Kind {
    member,       ///< `.name` or `->name`; the type decides which is meant
    index,        ///< `[index]`
    dereference,  ///< `*`
    address_of,   ///< `&`
  };
  Kind kind = Kind::member;
  std::string name;
  std::int64_t index = 0;

  friend bool operator==(const Access&, const Access&) = default;
};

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
  std::string variable;            ///< Where `path` starts.
  std::vector<Access> path;        ///< In the order of evaluation.
  std::string type;                ///< After `:`.
  bool reads_user_memory = false;  ///< `@user`
};

Result<Argument> parse_argument(std::string_view word);

/// The name that an argument has unless it is given one: `i_ino` for `file->f_inode->i_ino`, `retval` for `$retval`.
std::string default_name(const Argument& argument);

}  // namespace probeline
