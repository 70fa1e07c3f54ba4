#include "probeline/inspect.h"
#include "session/target_sites.h"
#include "session/workspace.h"
#include "statements/listing.h"

namespace probeline {

Result<std::vector<Listing>> list_lines(Session& session, const Target& target, std::string_view range_text,
                                        const ProbeOptions& options) {
  LineRange range = TRY(parse_line_range(range_text));
  if (range.function.empty() && is_function_with_dots(workspace_of(session), target, range.file))
    std::swap(range.function, range.file);
  std::vector<Listing> listings;
  for (OpenImage* image : TRY(workspace_of(session).images_with(target, range.function, range.file)))
    std::ranges::move(TRY(list_lines_in(*image, range, options)), std::back_inserter(listings));
  if (listings.empty())
    return fail(ErrorKind::not_found, "Specified source line is not found.",
                advice("No line of {} has code.", range_text));
  return listings;
}

}  // namespace probeline
