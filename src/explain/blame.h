// The line that matters in a report: the first one outside the helpers that only do, or check, what they are asked.
#pragma once

#include "explain/culprit.h"

namespace probeline {

struct Blame {
  std::size_t frame = 0;  ///< It counts the stack's real frames.
  std::uint32_t scope = none;
  ExplainedFrame line;
  std::string helper;  ///< It is empty unless the line calls one.
};

/// `helpers` are the files and functions of the report's kind. A failure says why no line is certain, and is
/// `not_found` if the known frames are all helpers.
Result<Blame> find_blame(const CrashStack& stack, std::string_view helpers);

/// The call that a stack has most often, if it has one again and again.
std::optional<Blame> find_recursion(const CrashStack& stack);

/// The register in which the blamed frame hands a helper the object or the value that it checks.
std::optional<unsigned> checked_register(const CrashStack& stack, const Blame& blame);

/// The object that the blamed line hands to a helper such as `list_del` or `kfree`, in its own words; else empty.
std::string passed_object(const CrashStack& stack, const Blame& blame);

}  // namespace probeline
