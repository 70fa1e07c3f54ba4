// A spec's arguments as tracefs takes them.
#pragma once

#include <string>
#include <vector>

#include "actions/locations.h"
#include "resolve/markers.h"
#include "tracefs/tracefs.h"

namespace probeline {

struct ArgumentContext {
  Resolver& resolver;
  const Spec& spec;
  const Features& features;
  bool allow_missing = false;
  Anchor anchor = Anchor::text;
};

/// `NAME=FETCH:TYPE` for each argument at each site. An entry moves behind its prologue if its variables are not in
/// place before.
Result<std::vector<std::vector<std::string>>> tracefs_arguments(const ArgumentContext& context, Sites& sites);

/// The spec's own arguments or, if it has none, the marker's operands as `arg1`, `arg2` and so on.
Result<std::vector<std::string>> marker_arguments(const ArgumentContext& context, const Marker& marker);

/// An argument as `--add` echoes it: `i_ino=file->f_inode->i_ino`.
std::string requested_argument(const Argument& argument);

}  // namespace probeline
