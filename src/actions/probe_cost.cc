#include "actions/probe_cost.h"

#include <unistd.h>

#include "actions/exits.h"
#include "actions/live.h"
#include "resolve/executions.h"
#include "trace/stopwatch.h"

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
  const Stopwatch stopwatch = TRY(Stopwatch::create(*tracer));
  const auto watch = TRY(time_function(*tracer, stopwatch, entry, std::move(plan)));
  TRY(tracer->run({}));
  const Timing timing = TRY(stopwatch.read());
  if (timing.summary.hits == 0) return fail(ENODATA, "The probes on {} saw no call.", entry.name);
  return timing.median_ns;
}

Result<bpf::Hook> hook_in_own_code(const std::uint8_t* instruction) {
  const RuntimeAddress address{reinterpret_cast<std::uintptr_t>(instruction)};
  for (const Mapping& mapping : TRY(read_mappings(getpid()))) {
    if (const auto offset = file_offset_in(mapping.segments, mapping.to_link(address)))
      return bpf::Hook{.is_user = true, .name = mapping.file, .offset = offset->value};
  }
  return fail(ENOENT, "This program's own file is not mapped.");
}

}  // namespace

Result<std::uint64_t> cost_of_kernel_probes(Workspace& workspace, bool uses_return_probe) {
  const std::string name = &host_arch() == &arm64 ? "__arm64_sys_getppid" : "__x64_sys_getppid";
  const auto call = [] { getppid(); };
  if (uses_return_probe)
    return median_time({.name = name}, {name, {}, {Exit{{.is_return = true, .name = name}}}}, call);

  Resolver& kernel = *TRY(workspace.resolver({}, Download::no));
  const auto address = kernel.symbols().address_of(name);
  if (!address) return fail(ENOENT, "The kernel has no {}.", name);
  const Position entry = TRY(kernel.locate(*address));
  return median_time(TRY(hook_at(kernel, entry)), TRY(plan_exits(kernel, entry, flow_graph_of(kernel, entry))), call);
}

Result<std::uint64_t> cost_of_uprobes() {
  constexpr std::size_t longest_instruction = 16;
  const auto* const entry = reinterpret_cast<const std::uint8_t*>(&do_nothing);
  for (const std::uint8_t* code = entry;;) {
    const auto instruction = host_arch().decode({code, longest_instruction}, {});
    if (!instruction) return fail(EILSEQ, "This program cannot decode its own instructions.");
    if (instruction->flow == Instruction::Flow::leave) {
      const Exit exit{.hook = TRY(hook_in_own_code(code)), .is_on_return_instruction = true};
      return median_time(TRY(hook_in_own_code(entry)), {"", {}, {exit}}, do_nothing);
    }
    code += instruction->size;
  }
}

}  // namespace probeline
