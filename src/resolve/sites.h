#pragma once

#include <string>
#include <vector>

#include "resolve/open_image.h"
#include "resolve/site.h"
#include "spec/spec.h"

namespace probeline {

struct SiteFilter {
  std::vector<std::string> inside;  ///< Globs; a site stays if its scope chain has a function of any of them.
  bool no_inlines = false;
};

/// Whether the scope chain has a function that matches one of the globs; true if there are none.
bool is_inside_any(const ResolvedSite& site, const std::vector<std::string>& globs);

/// "Spec to sites" of Documentation/architecture.md: by address, one for each, and never none. An address in the spec
/// is a link address here.
Result<Sites> resolve_sites(OpenImage& image, const Spec& spec, const SiteFilter& filter = {});

}  // namespace probeline
