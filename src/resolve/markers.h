// SDT markers: a NOP in a program, and a note that names it and says where its operands are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "resolve/open_image.h"
#include "resolve/site.h"
#include "spec/spec.h"

namespace probeline {

struct MarkerOperand {
  std::string text;                     ///< It is in the assembler's syntax: `-4@%edi`, `8@[sp, 16]`.
  Operand place;                        ///< Its kind is `other` if it cannot be read.
  std::string type;                     ///< It is spelled as a cast: `s32`.
  std::optional<LinkAddress> variable;  ///< `name+8(%rip)` has this.
};

/// `[-]SIZE@OPERAND`, where the sign is that of the value.
MarkerOperand parse_marker_operand(const std::string& text, const Arch& arch);

struct Marker {
  std::string provider;
  std::string name;
  ResolvedSite site;
  std::optional<FileOffset> semaphore;  ///< A counter that the program tests before it works the operands out.
  std::vector<MarkerOperand> operands;
};

/// The image's markers whose provider and name match the place's globs.
Result<std::vector<Marker>> markers_matching(OpenImage& image, const Place& place);

}  // namespace probeline
