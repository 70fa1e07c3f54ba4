// A spec's arguments at all its sites, whatever the back end.
#pragma once

#include <functional>
#include <vector>

#include "variables/site_variables.h"

namespace probeline {

/// One value that is recorded at every site.
struct Column {
  Argument argument;                   ///< With a name that no other column has, unless it is raw and was given none.
  bool is_implied = false;             ///< It came from `$params` or `$vars`.
  std::vector<Result<Fetch>> fetches;  ///< Each site has one, unless the argument is raw.
};

/// Expands `$params` and `$vars` to what is in scope at any site. An entry moves after its prologue if it has to.
/// Fails on a mistake in an argument, such as a name that no site knows.
Result<std::vector<Column>> resolve_arguments(OpenImage& image, const Spec& spec, Sites& sites,
                                              Vantage vantage = Vantage::site);

/// Whether a back end can record an argument at a site, or why not.
using Recordable = std::function<Result<void>(const ResolvedSite&, const Fetch&)>;

/// For an argument that is unavailable at some sites: where, why, and the nearest lines where it is available.
Error describe_unavailable(OpenImage& image, const Spec& spec, const Sites& sites, const Column& column,
                           const Recordable& recordable);

}  // namespace probeline
