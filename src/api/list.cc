
#include "spec/filter.h"
#include "tracefs/installed_probes.h"
#include "tracefs/probe_cache.h"

namespace probeline {

Result<std::vector<InstalledProbe>> list_probes(Session& session, std::string_view filter_text,
                                                const ListOptions& options) {
  Workspace& workspace = workspace_of(session);
  const Filter filter = TRY(Filter::parse(filter_text));
  Tracefs tracefs(workspace.options().tracefs);
  TRY(tracefs.require());
  if (!tracefs.is_plain_folder()) TRY(workspace.kernel().require_running());
  if (!workspace.options().vmlinux.empty()) TRY(workspace.open({}));
  return read_installed_probes(workspace, tracefs, filter, options);
}

Result<std::vector<CachedSpecs>> list_cached(std::string_view filter) {
  return read_cached_specs(TRY(Filter::parse(filter)));
}

}  // namespace probeline
