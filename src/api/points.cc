#include "resolve/points.h"

#include "resolve/frames.h"
#include "session/target_sites.h"

namespace probeline {

Result<Point> point_at(Session& session, const Target& target, LinkAddress address, std::string_view event) {
  return point_of(TRY(TRY(workspace_of(session).open(target))->locate(address)), event);
}

Result<std::vector<Frame>> frames_at(Session& session, const Target& target, LinkAddress address) {
  return frames_of(TRY(TRY(workspace_of(session).open(target))->locate(address)));
}

Result<std::vector<Site>> find_sites(Session& session, const Target& target, std::string_view spec) {
  std::vector<Site> sites;
  for (const ImageSites& found : TRY(resolve_in_target(workspace_of(session), target, TRY(parse_spec(spec)), {}))) {
    std::ranges::transform(found.sites, std::back_inserter(sites), to_public);
  }
  return sites;
}

}  // namespace probeline
