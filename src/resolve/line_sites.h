// Sites that go by source lines.
#pragma once

#include <functional>

#include "resolve/selection.h"
#include "resolve/site.h"

namespace probeline {

/// `number` is the line as a spec counts it: from the function's declaration if one is selected, else in the file.
using LineFilter = std::function<bool(const Unit& unit, SourceLine source, std::uint32_t number)>;

inline bool every_line(const Unit& /*unit*/, SourceLine /*source*/, std::uint32_t /*number*/) { return true; }

/// The sites of each selected line that passes.
Sites line_sites(const OpenImage& image, const std::vector<Selection>& selections, const LineFilter& passes);

/// The line of a site as a spec counts it.
std::uint32_t line_number_of(const ResolvedSite& site, bool from_function);

/// The sites of all selected lines, less those that the kernel is certain to refuse.
Sites probeable_line_sites(OpenImage& image, const std::vector<Selection>& selections);

/// The sites of the lines whose whole text matches a glob, with white space ignored on both sides.
Result<Sites> pattern_sites(OpenImage& image, const std::vector<Selection>& selections, std::string_view pattern);

}  // namespace probeline
