// Which line of the source a branch, or a comparison for a conditional move, stands for.
#pragma once

#include "c/expressions.h"
#include "resolve/site.h"
#include "statements/mapped_function.h"

namespace probeline {

/// An instruction at its line in the innermost function of the real function's own file: a helper from a header, such
/// as `IS_ERR`, is part of the line that calls it. Its scope is `none` without debug information.
ResolvedSite site_in_own_file(const Position& position);
inline ResolvedSite site_of_instruction(const MappedFunction& function, std::uint32_t instruction) {
  return site_in_own_file(function.position_of(instruction));
}

struct DecisionLines {
  ResolvedSite site;                     ///< At the likeliest line.
  const Statement* statement = nullptr;  ///< That of the likeliest line, if the source is at hand.
  std::vector<std::uint32_t> rivals;     ///< Other lines of the same function that it may stand for.
  bool may_be_later_line = false;        ///< One that the line table leaves out.
  bool may_hide_other_line = false;      ///< Without the source: it is a copy, made for one outcome of an unknown test.
  std::vector<std::string> operands;  ///< What the line tests, as arguments: from its text, or else from the registers.
};

/// By the statement map, or without the source by the line table.
DecisionLines lines_of_decision(MappedFunction& function, std::uint32_t instruction);

/// The compiler may copy a `switch` for each outcome of the tests that start its cases, which then have no branch.
/// These are the lines of those that lead to a constant such as `EINVAL`.
std::vector<std::uint32_t> tests_behind_switch(MappedFunction& function, const DecisionLines& decision,
                                               std::string_view constant);

/// Of `a || b` or `a && b`, the operand that sent a branch along an edge; empty unless that is certain.
std::string deciding_operand(MappedFunction& function, const DecisionLines& decision, Edge edge,
                             const ObjectValue& value_of);

/// The lines that can lead to a constant such as `EINVAL`: the tests above the statements that name it, in the function
/// and those of its file that are inlined in it. Empty without the source.
std::vector<ResolvedSite> lines_that_name(MappedFunction& function, std::string_view constant);

}  // namespace probeline
