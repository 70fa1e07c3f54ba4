// Which line of the source a branch, or a comparison for a conditional move, stands for.
#pragma once

#include "resolve/site.h"
#include "statements/mapped_function.h"

namespace probeline {

/// A step at its line in the innermost function of the real function's own file: a helper from a header, such as
/// `IS_ERR`, is part of the line that calls it. Its scope is `none` without debug information.
ResolvedSite site_of_step(const MappedFunction& function, std::uint32_t step);

struct DecisionLines {
  ResolvedSite site;                     ///< At the likeliest line.
  const Statement* statement = nullptr;  ///< That of the likeliest line, if the source is at hand.
  std::vector<std::uint32_t> rivals;     ///< Other lines of the same function that it may stand for.
  bool may_be_later_line = false;        ///< One that the line table leaves out.
  std::vector<std::string> operands;  ///< What the line tests, as arguments: from its text, or else from the registers.
};

/// By the statement map, or without the source by the line table.
DecisionLines lines_of_decision(MappedFunction& function, std::uint32_t step);

/// The lines of the tests that the compiler has settled for one edge of a `switch`, by copying the `switch` or the
/// code behind it.
std::vector<std::uint32_t> tests_behind_switch(MappedFunction& function, Edge edge);

}  // namespace probeline
