// Which source line a comparison or branch stands for. The line table alone can be wrong about that: GCC joins
// consecutive `if`s that have the same body, and files all their branches under one of the lines.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "code/flow_graph.h"
#include "resolve/open_image.h"
#include "resolve/site.h"

namespace probeline {

/// A step at its line in the innermost function of the real function's own file: a helper from a header, such as
/// `IS_ERR`, is part of the line that calls it. Its scope is `none` without debug information.
ResolvedSite site_of_step(OpenImage& image, const Position& entry, const Step& step);

struct BranchLines {
  ResolvedSite site;                          ///< At the likeliest line.
  std::vector<std::uint32_t> rivals;          ///< Other lines of the same function that it may stand for.
  std::vector<std::uint32_t> tests_in_cases;  ///< For a `switch`: the `if`s below it that have no branch of their own.
  bool may_be_later_line = false;             ///< One that the line table leaves out.
  std::vector<std::string> operands;  ///< What the line tests, as arguments: from its text, or else from the registers.
};

BranchLines lines_of_branch(OpenImage& image, const Position& entry, const FlowGraph& graph, std::uint32_t step);

}  // namespace probeline
