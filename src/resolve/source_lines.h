// The text of source lines, unless the debug information shows that it is not what was compiled.
#pragma once

#include <string>
#include <vector>

#include "resolve/open_image.h"

namespace probeline {

/// False if the line table, the inlined calls or the code of a function contradict its text. An edit that leaves a
/// token at every column that has code can go unnoticed.
bool agrees_with_code(const Image& image, const Unit& unit, const Function& function, const SourceText& text);

/// False, with a warning, if the source is available and is not what was compiled. The file's MD5 decides where DWARF
/// has one, and else `agrees_with_code`.
bool check_source_version(OpenImage& image, const Unit& unit, const Function& function);

/// A line of the function of `scope`, which may be `none`. Empty if its text is not available.
std::string source_text(OpenImage& image, const Unit& unit, std::uint32_t scope, SourceLine source);

}  // namespace probeline
