// What to tell someone whose spec did not resolve, or resolved to something that they may not expect.
#pragma once

#include <set>

#include "resolve/selection.h"
#include "resolve/site.h"
#include "spec/spec.h"

namespace probeline {

/// perf's sentence, then `reason`.
Failure point_not_found(const Spec& spec, std::string_view reason);
Failure point_not_found(const Spec& spec, const Advice& reason, ErrorKind kind = ErrorKind::no_such_point);

Failure explain_unknown_name(OpenImage& image, const Spec& spec);
/// "There is no function f in the kernel. Did you mean...", and the like.
Advice describe_unknown_name(OpenImage& image, const std::string& function, const std::string& file);

std::string explain_missing_line(OpenImage& image, const std::vector<Selection>& selections, const Place& place);

/// Gives up to two of `lines` on each side of the place's own, as specs.
std::string nearest_lines(const std::set<std::uint32_t>& lines, const Place& place);

void note_surprises(OpenImage& image, const Spec& spec, const Sites& sites);

}  // namespace probeline
