// A spec's arguments as tracefs takes them.
#pragma once

#include <string>
#include <vector>

#include "resolve/markers.h"
#include "session/workspace.h"
#include "tracefs/fetch_text.h"
#include "tracefs/site_text.h"

namespace probeline {

struct ArgumentContext {
  Workspace& workspace;
  OpenImage& image;
  Features features;
  Anchor anchor = Anchor::text;
  bool allow_missing = false;

  /// For the probe at a position, which has to outlive it.
  FetchSyntax syntax_at(const Position& position) const;
};

/// What to write for a tracefs. Without its README, nothing is refused on a guess.
Features features_for(const Tracefs& tracefs, Style style);

/// `NAME=FETCH:TYPE` for each argument at each site. An entry moves after its prologue if its variables are not in
/// place before.
Result<std::vector<std::vector<std::string>>> tracefs_arguments(const ArgumentContext& context, const Spec& spec,
                                                                Sites& sites);

/// The spec's own arguments or, if it has none, the marker's operands as `arg1`, `arg2` and so on.
Result<std::vector<std::string>> marker_arguments(const ArgumentContext& context, const Spec& spec,
                                                  const Marker& marker);

/// An argument as `--add` echoes it: `i_ino=file->f_inode->i_ino`.
std::string requested_argument(const Argument& argument);

}  // namespace probeline
