#include "base/report.h"
#include "probeline/build_id.h"
#include "session/return_probes.h"
#include "tracefs/install.h"
#include "tracefs/probe_cache.h"

namespace probeline {
namespace {

/// Fills in what the definition says of a probe, and checks that the image here is the one that it was made for.
Result<EventLine> check_build(Session& session, const Tracefs& tracefs, Probe& probe) {
  const auto line = parse_event_line(probe.definition);
  if (!line || format_event_line(*line) != probe.definition)
    return fail(ErrorKind::invalid, "'{}' is not one kprobe or uprobe definition.", probe.definition);
  Target target;
  if (const auto user = line->is_user() ? parse_user_location(line->location) : std::nullopt) {
    target = {Target::Kind::program, user->path};
  } else if (const auto kernel = parse_kernel_location(line->location); kernel && !kernel->module.empty()) {
    target = {Target::Kind::module, kernel->module};
  }
  if (!line->is_user() && line->location.starts_with("0x"))
    return fail(ErrorKind::invalid, "'{}' has a run-time address, which holds for one boot only.", probe.definition);
  if (!line->is_user() && !tracefs.is_plain_folder()) TRY(workspace_of(session).kernel().require_running());
  const std::string here = TRY(build_id(session, target));
  if (here != to_lower(probe.build_id)) {
    return fail(ErrorKind::other_build, "'{}' was defined for build-id {}, but {} has {}.", probe.spec,
                probe.build_id.empty() ? "(none)" : probe.build_id, target.name.empty() ? "the kernel" : target.name,
                here, Advice{"Define it again for this build with", Control::define});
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
  return *line;
}

/// The processes that a return probe can kill are those of the machine that it is applied on.
Result<void> check_return(Workspace& workspace, const Tracefs& tracefs, const EventLine& line, bool force) {
  const auto user = line.is_return && line.is_user() ? parse_user_location(line.location) : std::nullopt;
  if (!user) return {};
  OpenImage& image = *TRY(workspace.open({Target::Kind::program, user->path}));
  return check_return_probe(workspace, image, image.from_file_offset(user->offset).value_or(LinkAddress()),
                            !tracefs.is_plain_folder(), force);
}

}  // namespace

Result<std::vector<Probe>> add_probes(Session& session, const std::vector<Request>& requests,
                                      const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  Tracefs tracefs(workspace.options().tracefs);
  TRY(tracefs.require());
  TRY(installed_names(tracefs));  // Say "no permission" before any long search for debug information.
  Batches batches;
  std::vector<Error> errors;
  for (const Request& request : requests) {
    Draft draft = draft_probes(workspace, tracefs, request, options, Purpose::install);
    if (draft.error) errors.push_back(*draft.error);
    batches.push_back(std::move(draft.probes));
  }
  if (!errors.empty()) return fail(combine(errors));
  std::vector<Probe> probes = TRY(install(workspace, tracefs, batches, options));
  for (std::size_t index = 0; options.cache && !options.dry_run && index < batches.size(); ++index) {
    if (const auto kept = cache_probes(batches[index]); !kept)
      warn(workspace.options(), "Failed to add event to probe cache. {}", kept.error());
  }
  return probes;
}

Result<std::vector<Probe>> apply_probes(Session& session, std::vector<Probe> probes, const ProbeOptions& options) {
  Tracefs tracefs(workspace_of(session).options().tracefs);
  TRY(tracefs.require());
  std::erase_if(probes, [](const Probe& probe) { return probe.definition.empty(); });
  if (probes.empty()) return fail(ErrorKind::not_found, "There is no definition to install.");
  Batches batches;
  std::map<std::pair<std::string, std::string>, std::size_t> batch_numbers;
  std::set<std::string> seen;
  for (Probe& probe : probes) {
    EventLine line = TRY(check_build(session, tracefs, probe));
    TRY(check_return(workspace_of(session), tracefs, line, options.force));
    if (!seen.insert(probe.definition).second) continue;
    const auto [number, is_new] = batch_numbers.try_emplace({probe.group, probe.event}, batches.size());
    if (is_new) batches.emplace_back();
    batches[number->second].push_back({std::move(probe), std::move(line)});
  }
  return install(workspace_of(session), tracefs, std::move(batches), options);
}

}  // namespace probeline
