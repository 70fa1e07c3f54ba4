#include "calls/timer.h"

#include "calls/exit_plan.h"
#include "statements/executions.h"
#include "trace/hooks.h"

namespace probeline {

Result<void> Timer::attach(const Ends& ends) {
  for (const auto& [image, sites] : ends.starts) {
    for (const ResolvedSite& site : sites)
      TRY(ends.stops.empty() ? attach_function(*image, site.position) : attach_line(*image, site.position, false));
  }
  for (const auto& [image, sites] : ends.stops) {
    for (const ResolvedSite& site : sites) TRY(attach_line(*image, site.position, true));
  }
  return {};
}

bool Timer::uses_return_probe() const {
  return !watches_.empty() &&
         std::ranges::any_of(watches_.front()->plan().exits, [](const Exit& exit) { return exit.hook.is_return; });
}

Result<void> Timer::attach_function(OpenImage& image, const Position& entry) {
  ExitPlan plan = TRY(plan_exits(image, entry, flow_graph_of(image, entry)));
  watches_.push_back(TRY(time_function(tracer_, stopwatch_, TRY(hook_at(image, entry)), std::move(plan))));
  return {};
}

Result<void> Timer::attach_line(OpenImage& image, const Position& position, bool is_stop) {
  const CallKey key = TRY(call_key_at(image, position));
  bpf::SiteProgram program = program_at(workspace_, image, position.address);
  const bpf::Label done = program.label();
  tracer_.emit_filter(program, done);
  is_stop ? stopwatch_.emit_stop(program, key, done) : stopwatch_.calls().emit_enter(program, key, false, done);
  program.place(done);
  program.leave();
  TRY(tracer_.attach(TRY(hook_at(image, position)), program));
  return {};
}

}  // namespace probeline
