#include "base/report.h"
#include "session/workspace.h"
#include "spec/filter.h"
#include "tracefs/probe_cache.h"
#include "tracefs/tracefs.h"

namespace probeline {
namespace {

/// For a filter that hit no probe: `-l --long` shows other events too, so say why one of those is not deleted.
Result<void> refuse_other_events(const Tracefs& tracefs, const Filter& filter, std::string_view filter_text) {
  for (const auto& [kind, line] : tracefs.other_events()) {
    if (filter.matches({line.event, line.full_name()}))
      return fail(ErrorKind::not_found, "\"{}\" does not hit any event.", filter_text,
                  advice("{} is no kprobe or uprobe, but a dynamic event of the kind {}.", line.full_name(), kind));
  }
  return {};
}

Error explain_failure(const Tracefs& tracefs, const EventLine& line, const Error& cause) {
  Error error = make_error(cause, "Failed to delete event {}: {}", line.full_name(), describe_errno(cause.code));
  if (cause.code == EBUSY) {
    for (const Advice& holder : tracefs.describe_holders(line)) add_advice(error, holder);
  } else {
    add_advice(error, "{}", cause);
  }
  return error;
}

}  // namespace

Result<Deletion> delete_probes(Session& session, std::string_view filter_text, const ProbeOptions& options) {
  const Filter filter = TRY(Filter::parse(filter_text));
  Deletion deletion;
  if (options.cache) {
    deletion.removed = TRY(remove_cached_probes(filter, options.dry_run));
  } else {
    const Options& session_options = workspace_of(session).options();
    Tracefs tracefs(session_options.tracefs);
    TRY(tracefs.require());
    const Descriptor lock = TRY(tracefs.lock(session_options));
    std::map<std::pair<ProbeKind, std::string>, EventLine> events;
    for (const ProbeKind kind : {ProbeKind::kernel, ProbeKind::user}) {
      for (const auto& [text, line] : TRY(tracefs.read(kind))) {
        if (filter.matches({line.event, line.full_name()})) events.emplace(std::pair(kind, line.full_name()), line);
      }
    }
    if (events.empty()) TRY(refuse_other_events(tracefs, filter, filter_text));
    // One write for each event: the kernel gives up on a group, or on several lines, at the first that is busy.
    for (const auto& [key, line] : events) {
      if (is_cancelled(session_options)) {
        deletion.errors.push_back(interrupted().value());
        break;
      }
      auto removed = options.dry_run ? Result<void>() : tracefs.remove(line);
      if (!removed && removed.error().code == EBUSY && options.force && options.style == Style::native)
        removed = tracefs.release(line).and_then([&, &event = line] { return tracefs.remove(event); });
      if (removed) {
        deletion.removed.push_back(line.full_name());
      } else {
        deletion.errors.push_back(explain_failure(tracefs, line, removed.error()));
      }
    }
  }
  if (deletion.removed.empty() && deletion.errors.empty())
    return fail(ErrorKind::not_found, "\"{}\" does not hit any event.", filter_text);
  return deletion;
}

}  // namespace probeline
