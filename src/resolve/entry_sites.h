// Sites that go by symbols: a function's entries, and offsets from them.
#pragma once

#include "resolve/selection.h"
#include "resolve/site.h"
#include "spec/spec.h"

namespace probeline {

/// `FUNC`: the entry of each symbol and inlined copy. Empty if there is no such function.
Result<Sites> entry_sites(OpenImage& image, const Place& place);

/// The entries of the selected functions, symbols and inlined copies alike.
Sites entries_of(const OpenImage& image, const Selection& selection, std::uint32_t function);

/// `SYM+OFF`. Empty if there is no such symbol; an error if the offset cannot be right.
Result<Sites> offset_sites(OpenImage& image, const Place& place);

/// The instruction that starts at an address; an error if none does.
Result<ResolvedSite> address_site(OpenImage& image, LinkAddress address);

}  // namespace probeline
