// The text of a kernel's functions from the source of another patch release, as far as their code confirms it.
#pragma once

#include <map>

#include "statements/mapped_function.h"

namespace probeline {

/// The keys are the numbers that they had when they were compiled.
using ConfirmedLines = std::map<std::uint32_t, std::string_view>;

/// Only lines with instructions in this copy of the function can be among them. It gives nothing unless the function as
/// a whole has the shape of its code.
std::optional<ConfirmedLines> confirmed_lines(MappedFunction& code, std::uint32_t scope, const SourceText& text);

/// The text of each frame at a position, innermost first, from a scope at a line on. It is empty where it is not known,
/// and has a comment with its version if that is not the kernel's.
std::vector<std::string> source_of_frames(OpenImage& image, const Position& position, std::uint32_t scope,
                                          SourceLine source);
std::vector<std::string> source_of_frames(OpenImage& image, const Position& position);

/// The same for one line of the function of a scope.
std::string quoted_line(OpenImage& image, const Position& position, std::uint32_t scope, SourceLine source);

}  // namespace probeline
