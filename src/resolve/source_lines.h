// The text of source lines, unless it is plainly of another version than the one that was compiled.
#pragma once

#include <string>
#include <vector>

#include "resolve/resolver.h"

namespace probeline {

/// False, with a warning, if the source is at hand and does not declare the function where DWARF says.
bool check_source_version(Resolver& resolver, const Unit& unit, const Function& function);

/// A line of the function of `scope`, which may be `none`. Empty if its text is not at hand.
std::string source_text(Resolver& resolver, const Unit& unit, std::uint32_t scope, SourceLine source);

/// The same for each of the frames at a position.
std::vector<std::string> source_of_frames(Resolver& resolver, const Position& position);

}  // namespace probeline
