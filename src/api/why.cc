#include <deque>

#include "base/cursor.h"
#include "calls/watcher.h"
#include "session/live_sites.h"

namespace probeline {
namespace {

constexpr std::size_t ring_size = 4 << 20;
std::string path_key(const Call& call) {
  std::string key = fmt::format("{} {} {}", call.function, call.returned.text, static_cast<int>(call.cause));
  for (const Decision& decision : call.path) key += " " + to_string(decision.point);
  return key;
}

}  // namespace

Result<TraceSummary> explain_returns(Session& session, const Target& target, std::string_view function,
                                     std::string_view returns, const TraceScope& scope,
                                     const std::function<void(const Call&)>& on_call, const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  WantedReturn wanted{.is_any_error = returns.empty()};
  if (!returns.empty()) std::tie(wanted.relation, wanted.value) = TRY(parse_wanted_return(returns));
  TRY(bpf::check_support());
  std::vector<std::unique_ptr<WatchedFunction>> functions;
  for (const auto& [image, sites] : TRY(whole_functions(workspace, {target, std::string(function)}, scope, options))) {
    for (const ResolvedSite& site : sites)
      functions.push_back(std::make_unique<WatchedFunction>(WatchedFunction{image, site}));
  }
  const std::unique_ptr<Tracer> tracer = TRY(Tracer::open(scope, workspace.options(), ring_size));
  std::deque<Watcher> watchers;
  for (std::uint32_t number = 0; number < functions.size(); ++number)
    TRY(watchers.emplace_back(workspace, *tracer, *functions[number])
            .watch(number, wanted, options.max_probes * probes_per_allowed_site));

  std::map<std::string, std::size_t> path_numbers;
  return tracer->run_and_finish({.take = [&](const Record& record) {
    Call call = explain_call(*functions.at(record.site), record.bytes);
    call.path_number = path_numbers.try_emplace(path_key(call), path_numbers.size() + 1).first->second;
    on_call(call);
  }});
}

}  // namespace probeline
