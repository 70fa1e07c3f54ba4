#include "follow/probe_cost.h"

#include <unistd.h>

#include "follow/exit_plan.h"
#include "follow/stopwatch.h"
#include "statements/executions.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

[[gnu::noinline]] void do_nothing() { __asm__ volatile("nop"); }

Result<std::uint64_t> median_time(const bpf::Hook& entry, ExitPlan plan, void (*call)()) {
  constexpr int rounds = 200;
  TraceScope scope{.pid = getpid(), .duration = std::chrono::milliseconds(0)};
  scope.on_ready = [&](std::size_t /*probes*/) {
    for (int round = 0; round < rounds; ++round) call();
  };
  const Options silent;
  const std::unique_ptr<Tracer> tracer = TRY(Tracer::open(scope, silent, 0));
  const Stopwatch stopwatch = TRY(Stopwatch::create(*tracer, Stopwatch::Records::none, Stopwatch::fixed_size, 0));
  const auto write_stop = [&](bpf::SiteProgram& program, const Exit& exit, bpf::Label done) {
    stopwatch.emit_stop(program, exit, false, {}, done);
    return Result<void>();
  };
  const auto watch = TRY(ExitWatch::start(*tracer, std::move(plan), &stopwatch.calls(), {}, write_stop));
  bpf::SiteProgram program(entry.is_user);
  const bpf::Label done = program.label();
  watch->emit_entry(program, stopwatch.calls(), done);
  emit_header(program, 0, {.time = false});
  program.place(done);
  program.leave();
  TRY(tracer->attach({entry, program}));
  TRY(tracer->run_and_finish({}));
  const Timing timing = TRY(stopwatch.read()).to_timing();
  if (timing.summary.hits == 0) return fail(ErrorKind::no_data, "The probes on {} saw no call.", entry.name);
  return timing.median_ns;
}

Result<bpf::Hook> hook_in_own_code(const std::uint8_t* instruction) {
  const RuntimeAddress address{reinterpret_cast<std::uintptr_t>(instruction)};
  for (const Mapping& mapping : TRY(read_mappings(getpid()))) {
    if (const auto offset = file_offset_in(mapping.segments, mapping.to_link(address)))
      return bpf::Hook{.is_user = true, .name = mapping.file, .offset = offset->value};
  }
  return fail(ErrorKind::not_found, "This program's own file is not mapped.");
}

}  // namespace

Result<std::uint64_t> cost_of_kernel_probes(Workspace& workspace, bool uses_return_probe) {
  const std::string name = fmt::format("{}sys_getppid", host_arch().kernel.system_calls->native.entry_prefix);
  const auto call = [] { getppid(); };
  if (uses_return_probe)
    return median_time({.name = name}, {name, {}, {Exit{{.is_return = true, .name = name}}}}, call);

  OpenImage& kernel = *TRY(workspace.open({}, Download::no));
  const auto address = kernel.symbols().address_of(name);
  if (!address) return fail(ErrorKind::not_found, "The kernel has no {}.", name);
  const Position entry = TRY(kernel.locate(*address));
  return median_time(TRY(hook_at(kernel, entry)), TRY(plan_exits(kernel, entry, flow_graph_of(kernel, entry))), call);
}

Result<std::uint64_t> cost_of_uprobes() {
  constexpr std::size_t longest_instruction = 16;
  const auto* const entry = reinterpret_cast<const std::uint8_t*>(&do_nothing);
  for (const std::uint8_t* code = entry;;) {
    const auto instruction = host_arch().decode({code, longest_instruction}, {});
    if (!instruction) return fail(ErrorKind::bad_instruction, "This program cannot decode its own instructions.");
    if (instruction->flow == DecodedInstruction::Flow::leave) {
      const Exit exit{.hook = TRY(hook_in_own_code(code)), .is_on_return_instruction = true};
      return median_time(TRY(hook_in_own_code(entry)), {"", {}, {exit}}, do_nothing);
    }
    code += instruction->size;
  }
}

}  // namespace probeline
