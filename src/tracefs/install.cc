#include "tracefs/install.h"

#include "base/report.h"

namespace probeline {
namespace {

/// Every event in `written` is new, so deleting it whole takes back this command's lines and nobody else's.
std::string take_back(Tracefs& tracefs, const std::map<std::string, EventLine>& written) {
  std::vector<std::string> left;
  for (const auto& [name, line] : written) {
    if (!tracefs.remove(line)) left.push_back(name);
  }
  return left.empty() ? "Nothing was installed."
                      : fmt::format("These are in use already, and could not be taken back: {}.", join(left, ", "));
}

Result<void> write_all_or_nothing(Tracefs& tracefs, const Options& options, const std::vector<DraftProbe>& probes) {
  std::map<std::string, EventLine> written;
  for (const DraftProbe& probe : probes) {
    const EventLine& line = probe.line;
    detail(options, "Writing event: {}", probe.definition);
    const Result<void> result = is_cancelled(options) ? interrupted() : tracefs.write(kind_of(line), probe.definition);
    if (!result) {
      Error error = result.error();
      if (error.kind != ErrorKind::interrupted && !probe.site.symbol.empty())
        add_advice(error, "That is {}+{}, a site of '{}'.", probe.site.symbol, probe.site.offset, probe.spec);
      add_advice(error, "{}", take_back(tracefs, written));
      return fail(error);
    }
    written.emplace(line.full_name(), line);
  }
  return {};
}

}  // namespace

Result<TakenNames> installed_names(const Tracefs& tracefs) {
  TakenNames taken;
  for (const ProbeKind kind : {ProbeKind::kernel, ProbeKind::user}) {
    for (const Installed& installed : TRY(tracefs.read(kind))) taken.emplace(kind, installed.line.event);
  }
  return taken;
}

Result<std::vector<Probe>> install(Workspace& workspace, Tracefs& tracefs, Batches batches,
                                   const ProbeOptions& options) {
  const Descriptor lock = TRY(tracefs.lock(workspace.options()));
  TakenNames taken = TRY(installed_names(tracefs));
  const Features features = tracefs.features();
  std::vector<DraftProbe> probes;
  for (std::vector<DraftProbe>& batch : batches) {
    std::erase_if(batch, [](const Probe& probe) { return probe.definition.empty(); });
    TRY(name_events(batch, taken, options.force, features));
    std::ranges::move(batch, std::back_inserter(probes));
  }
  if (!options.dry_run) TRY(write_all_or_nothing(tracefs, workspace.options(), probes));
  return std::vector<Probe>(probes.begin(), probes.end());
}

}  // namespace probeline
