#include "actions/define.h"
#include "actions/event_names.h"
#include "actions/probe_cache.h"
#include "base/report.h"
#include "probeline/build_id.h"

namespace probeline {
namespace {

/// The probes of each request; an event never spans two.
using Batches = std::vector<std::vector<Probe>>;

Result<TakenNames> installed_names(const Tracefs& tracefs) {
  TakenNames taken;
  for (const ProbeKind kind : {ProbeKind::kernel, ProbeKind::user}) {
    for (const Installed& installed : TRY(tracefs.read(kind))) taken.emplace(kind, installed.line.event);
  }
  return taken;
}

/// Every event in `written` is new, so deleting it whole takes back this command's lines and nobody else's.
std::string take_back(Tracefs& tracefs, const std::map<std::string, EventLine>& written) {
  std::vector<std::string> left;
  for (const auto& [name, line] : written) {
    if (!tracefs.remove(line)) left.push_back(name);
  }
  return left.empty() ? "Nothing was installed."
                      : fmt::format("These are in use already, and could not be taken back: {}.", join(left, ", "));
}

Result<void> write_all_or_nothing(Workspace& workspace, const std::vector<Probe>& probes) {
  const Options& options = workspace.options();
  std::map<std::string, EventLine> written;
  for (const Probe& probe : probes) {
    const EventLine line = *parse_event_line(probe.definition);
    detail(options, "Writing event: {}", probe.definition);
    const Result<void> result = options.cancelled && options.cancelled()
                                    ? fail(EINTR, "Interrupted.")
                                    : workspace.tracefs().write(kind_of(line), probe.definition);
    if (!result) {
      Error error = result.error();
      if (error.code != EINTR && !probe.site.symbol.empty())
        add_advice(error, "That is {}+{}, a site of '{}'.", probe.site.symbol, probe.site.offset, probe.spec);
      add_advice(error, "{}", take_back(workspace.tracefs(), written));
      return fail(error);
    }
    written.emplace(line.full_name(), line);
  }
  return {};
}

Result<std::vector<Probe>> install(Workspace& workspace, Batches batches, const ProbeOptions& options) {
  Tracefs& tracefs = workspace.tracefs();
  const Descriptor lock = tracefs.lock();
  TakenNames taken = TRY(installed_names(tracefs));
  const Features features = tracefs.features();
  std::vector<Probe> probes;
  for (std::vector<Probe>& batch : batches) {
    std::erase_if(batch, [](const Probe& probe) { return probe.definition.empty(); });
    TRY(name_events(batch, taken, options.force, features));
    std::ranges::move(batch, std::back_inserter(probes));
  }
  if (!options.dry_run) TRY(write_all_or_nothing(workspace, probes));
  return probes;
}

/// Fills in what the definition says of a probe, and checks that the image here is the one that it was made for.
Result<void> check_build(Session& session, Probe& probe) {
  const auto line = parse_event_line(probe.definition);
  if (!line || format_event_line(*line) != probe.definition)
    return fail(EINVAL, "'{}' is not one kprobe or uprobe definition.", probe.definition);
  Target target;
  if (const auto user = line->is_user() ? parse_user_location(line->location) : std::nullopt) {
    target = {Target::Kind::program, user->path};
  } else if (const auto kernel = parse_kernel_location(line->location); kernel && !kernel->module.empty()) {
    target = {Target::Kind::module, kernel->module};
  }
  if (!line->is_user() && line->location.starts_with("0x"))
    return fail(EINVAL, "'{}' has a run-time address, which holds for one boot only.", probe.definition);
  if (!line->is_user() && !workspace_of(session).tracefs().is_plain_folder())
    TRY(workspace_of(session).kernel().require_running());
  const std::string here = TRY(build_id(session, target));
  if (here != to_lower(probe.build_id)) {
    return fail(EINVAL, "'{}' was defined for build-id {}, but {} has {}. Define it again with -D for this build.",
                probe.spec, probe.build_id.empty() ? "(none)" : probe.build_id,
                target.name.empty() ? "the kernel" : target.name, here);
  }
  probe.group = line->group;
  probe.event = line->event;
  probe.image = target.name;
  if (probe.requested_point.empty()) {
    const auto spec = parse_spec(probe.spec);
    probe.requested_point = spec ? spec->place_text : line->location;
    for (const std::string& argument : line->arguments)
      probe.requested_arguments.emplace_back(before_any(argument, "="));
  }
  return {};
}

}  // namespace

Result<std::vector<Probe>> add_probes(Session& session, const std::vector<Request>& requests,
                                      const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  TRY(workspace.tracefs().require());
  TRY(installed_names(workspace.tracefs()));  // Say "no permission" before any long search for debug information.
  Batches batches;
  std::vector<Error> errors;
  for (const Request& request : requests) {
    Draft draft = draft_probes(workspace, request, options, Purpose::install);
    if (draft.error) errors.push_back(*draft.error);
    batches.push_back(std::move(draft.probes));
  }
  if (!errors.empty()) return fail(combine(errors));
  std::vector<Probe> probes = TRY(install(workspace, batches, options));
  for (std::size_t index = 0; options.cache && !options.dry_run && index < batches.size(); ++index) {
    if (const auto kept = cache_probes(batches[index]); !kept)
      warn(workspace.options(), "Failed to add event to probe cache. {}", kept.error());
  }
  return probes;
}

Result<std::vector<Probe>> apply_probes(Session& session, std::vector<Probe> probes, const ProbeOptions& options) {
  TRY(workspace_of(session).tracefs().require());
  std::erase_if(probes, [](const Probe& probe) { return probe.definition.empty(); });
  if (probes.empty()) return fail(ENOENT, "There is no definition to install.");
  Batches batches;
  std::map<std::pair<std::string, std::string>, std::size_t> batch_numbers;
  std::set<std::string> seen;
  for (Probe& probe : probes) {
    TRY(check_build(session, probe));
    if (!seen.insert(probe.definition).second) continue;
    const auto [number, is_new] = batch_numbers.try_emplace({probe.group, probe.event}, batches.size());
    if (is_new) batches.emplace_back();
    batches[number->second].push_back(std::move(probe));
  }
  return install(workspace_of(session), std::move(batches), options);
}

}  // namespace probeline
