#include "calls/traced_returns.h"

#include "base/report.h"
#include "calls/exit_plan.h"
#include "image/runtimes.h"
#include "statements/executions.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

constexpr std::size_t most_unfinished_calls = 16384;

/// Only for the processes that were chosen, and none that is known to die of it.
bool may_take_return_probe(Workspace& workspace, const Image& image, const TraceScope& scope) {
  if (handles_own_stacks(image) || (scope.pid == 0 && scope.command.empty())) return false;
  const auto images =
      scope.pid != 0
          ? workspace.images_of({Target::Kind::process, "", scope.pid})
          : workspace.open({Target::Kind::program, scope.command.front()}, Download::no).map([](OpenImage* program) {
              return std::vector{program};
            });
  return images && std::ranges::none_of(*images, [](const OpenImage* one) { return handles_own_stacks(*one); });
}

Result<ExitPlan> plan_returns(Workspace& workspace, const TraceScope& scope, const TracedSite& traced) {
  OpenImage& image = *traced.image;
  const Position& entry = traced.site.position;
  ExitPlan plan = TRY(plan_exits(image, entry, flow_graph_of(image, entry)));
  if (plan.is_complete || !may_take_return_probe(workspace, image, scope)) return plan;
  warn(workspace.options(),
       "Warning: {} can end in a tail call, so it gets a return probe, in the chosen processes only. One of them would "
       "die if an exception or a switch of stacks passed through that call.",
       entry.symbol_name);
  return plan_return_probe(image, entry);
}

}  // namespace

Result<void> TracedReturn::attach(Workspace& workspace, Tracer& tracer, const TraceScope& scope,
                                  const TracedSite& traced, const Writer& write) {
  ExitPlan plan = TRY(plan_returns(workspace, scope, traced));
  if (plan.has_shared_exits()) calls_ = TRY(CallTable::create(tracer, 0, most_unfinished_calls));
  const auto write_exit = [this, write](bpf::SiteProgram& program, const Exit& exit, bpf::Label done) {
    if (calls_) {
      // The function's own return ends a call of it even if that began before the trace.
      const bpf::Label is_unknown = exit.is_shared ? done : program.label();
      calls_->emit_forget(program, calls_->emit_find_ending(program, exit, is_unknown));
      if (!exit.is_shared) program.place(is_unknown);
    }
    return write(program, done);
  };
  exits_ =
      TRY(ExitWatch::start(tracer, std::move(plan), calls_ ? &*calls_ : nullptr, placer_of(workspace), write_exit));
  if (!calls_) return {};

  bpf::SiteProgram program(true);
  const bpf::Label done = program.label();

  exits_->emit_entry(program, *calls_, done);
  program.place(done);
  program.leave();
  return tracer.attach({TRY(hook_at(*traced.image, traced.site.position)), program});
}

}  // namespace probeline
