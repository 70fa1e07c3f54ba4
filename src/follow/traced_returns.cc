#include "follow/traced_returns.h"

#include "base/report.h"
#include "follow/exit_plan.h"
#include "statements/executions.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

constexpr std::size_t most_unfinished_calls = 16384;

// Nothing shows ahead what a tail call leads to, or which programs a command will start. So a return probe is never
// known to be safe, and it is the caller's to ask for.
Result<ExitPlan> plan_returns(const TracedSite& traced, bool force) {
  OpenImage& image = *traced.image;
  const Position& entry = traced.site.position;
  ExitPlan plan = TRY(plan_exits(image, entry, flow_graph_of(image, entry)));
  if (plan.is_complete || !force) return plan;
  warn(
      image.options(),
      "Warning: {} gets a return probe. A process dies if an exception or a switch of stacks passes through that call.",
      entry.symbol_name);
  return plan_return_probe(image, entry);
}

}  // namespace

Result<void> TracedReturn::attach(Workspace& workspace, Tracer& tracer, const TracedSite& traced, bool force,
                                  const Writer& write) {
  ExitPlan plan = TRY(plan_returns(traced, force));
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
