// The text of source lines, unless it is plainly of another version than the one that was compiled.
#pragma once

#include <string>
#include <vector>

#include "resolve/open_image.h"

namespace probeline {

/// False, with a warning, if the source is at hand and does not declare the function where DWARF says.
bool check_source_version(OpenImage& image, const Unit& unit, const Function& function);

/// A line of the function of `scope`, which may be `none`. Empty if its text is not at hand.
std::string source_text(OpenImage& image, const Unit& unit, std::uint32_t scope, SourceLine source);

/// The same for each of the frames at a position.
std::vector<std::string> source_of_frames(OpenImage& image, const Position& position);
/// The same from a scope at a line on, as `frames_from` has them.
std::vector<std::string> source_of_frames(OpenImage& image, const Position& position, std::uint32_t scope,
                                          SourceLine source);

}  // namespace probeline
