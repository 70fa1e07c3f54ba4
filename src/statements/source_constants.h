// The values of a source's constant expressions.
#pragma once

#include "c/macro_table.h"
#include "resolve/open_image.h"

namespace probeline {

/// The macros are those of the unit's own file.
class SourceConstants {
 public:
  SourceConstants(OpenImage& image, const Unit& unit);

  MacroTable& macros() const { return macros_; }
  /// Nothing if it is no constant, or depends on the build's options.
  std::optional<std::int64_t> value_of(const Syntax& syntax, Tokens tokens, int depth = 0) const;

 private:
  OpenImage& image_;
  const Unit& unit_;
  MacroTable& macros_;
};

}  // namespace probeline
