// The scope chains that `llvm-symbolizer --addresses --functions=short` prints.
#pragma once

#include <istream>
#include <vector>

#include "facts.h"
#include "probeline/point.h"

namespace audit {

/// The next record's frames, innermost first. It throws unless that record is the one for `address`.
std::vector<probeline::Frame> read_chain(std::istream& symbolizer, Address address);

}  // namespace audit
