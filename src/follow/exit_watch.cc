#include "follow/exit_watch.h"

#include "base/cursor.h"
#include "image/process.h"

namespace probeline {
namespace {

using namespace bpf;

/// A process and a return address. Its value in the map is the eight bytes before that address.
using Caller = std::array<std::uint64_t, 2>;

constexpr std::size_t most_callers = 4096;
constexpr std::size_t most_exits = 512;

/// By now the process may run another program, or have another library there, and a probe in the middle of an
/// instruction would break it. So the file must have the bytes that the call saw.
std::optional<Hook> hook_after_call(int pid, RuntimeAddress address, std::uint64_t bytes_before) {
  for (const Mapping& mapping : read_mappings(pid).value_or(std::vector<Mapping>())) {
    if (address < mapping.image.start || address >= mapping.image.end) continue;
    const LinkAddress linked = mapping.to_link(address);
    const auto file = ElfFile::open(mapping.file);
    const auto offset = file_offset_in(mapping.segments, linked);
    if (!file || !offset) break;
    Cursor code((*file)->whole(), offset->value - sizeof bytes_before);
    if (code.u64() != bytes_before) break;
    const auto instruction = host_arch().decode(code.bytes(code.remaining()), linked);
    if (instruction && instruction->takes_uprobe)
      return Hook{.is_user = true, .name = mapping.file, .offset = offset->value};
  }
  return std::nullopt;
}

}  // namespace

Result<std::unique_ptr<ExitWatch>> ExitWatch::start(Tracer& tracer, ExitPlan plan, const CallTable* calls,
                                                    Placer placer, Writer write) {
  std::unique_ptr<ExitWatch> watch(new ExitWatch(tracer, std::move(plan), std::move(placer), std::move(write)));
  TRY(watch->attach_all());
  if (calls != nullptr && watch->plan_.owner == CallKey::Owner::task) {
    tracer.when_stopped([&tracer, calls, function = watch->plan_.function]() -> Result<void> {
      if (TRY(calls->unfinished()) != 0) tracer.check_following(function);
      return {};
    });
  }
  if (watch->plan_.is_complete) return watch;

  watch->callers_ = TRY(create_map(BPF_MAP_TYPE_HASH, sizeof(Caller), 8, most_callers));
  tracer.while_running([self = watch.get()] { self->learn_callers(); });
  tracer.when_stopped([&tracer, calls, function = watch->plan_.function]() -> Result<void> {
    if (const std::uint64_t count = TRY(calls->unfinished()); count != 0)
      tracer.report_blind_spot(
          compose("The end of {} of {} was not seen. It can end in a tail call or in a return that takes no probe, and "
                  "the first such calls from each new caller are missed.",
                  counted(count, "call"), function));
    return {};
  });
  return watch;
}

Result<SiteProbe> ExitWatch::probe_for(const Exit& exit) const {
  SiteProgram program(exit.hook.is_user, nullptr, {}, placer_);
  if (exit.is_on_return_instruction) program.see_past_return();
  const Label done = program.label();
  TRY(write_(program, exit, done));
  program.place(done);
  program.leave();
  return SiteProbe{exit.hook, std::move(program)};
}

Result<void> ExitWatch::attach_all() {
  std::vector<SiteProbe> probes;
  for (const Exit& exit : plan_.exits) probes.push_back(TRY(probe_for(exit)));
  const Tracer::Attached attached = TRY(tracer_.attach_what_is_taken(probes));
  if (attached.refusals.empty()) return {};
  if (!plan_.return_probe) return fail(attached.refusals.begin()->second);
  for (const Tracer::ProbeId probe : attached.probes) tracer_.detach(probe);
  plan_.exits = {*std::exchange(plan_.return_probe, std::nullopt)};
  return attach_all();
}

std::int64_t ExitWatch::emit_entry(SiteProgram& program, const CallTable& calls, Label otherwise) const {
  if (callers_) emit_note_caller(program);
  return calls.emit_enter(program, call_key_at_entry(plan_.owner), plan_.has_shared_exits(), otherwise);
}

void ExitWatch::emit_note_caller(SiteProgram& program) const {
  const StackSlot caller = program.reserve(sizeof(Caller));
  const StackSlot bytes_before = program.reserve(8);
  const Label done = program.label();
  program.evaluate_resident(load(plus(return_address_at_entry(), -std::uint64_t{8}), 8), done);
  program.store(frame, bytes_before, r0);
  program.evaluate_resident(return_address_at_entry(), done);
  program.store(frame, caller + 8, r0);
  program.load(r0, frame, program.pid_slot(), BPF_W);
  program.store(frame, caller, r0);
  program.call_on_map(BPF_FUNC_map_lookup_elem, callers_.get(), caller);
  program.jump_if(BPF_JNE, r0, 0, done);
  program.point(r3, frame, bytes_before);
  program.set(r4, BPF_NOEXIST);
  program.call_on_map(BPF_FUNC_map_update_elem, callers_.get(), caller);
  program.place(done);
}

bool ExitWatch::is_watched(const Hook& hook) const {
  return std::ranges::any_of(plan_.exits, [&](const Exit& exit) {
    return exit.hook.offset == hook.offset && !exit.is_on_return_instruction && is_same_file(exit.hook.name, hook.name);
  });
}

// A caller that cannot be watched leaves its calls in the table, and so they are counted at the end.
void ExitWatch::learn_callers() {
  for (const auto& [caller, bytes_before] : entries_of<Caller, std::uint64_t>(callers_)) {
    if (plan_.exits.size() >= most_exits || !known_callers_.insert(caller).second) continue;
    const auto hook = hook_after_call(static_cast<int>(caller[0]), {caller[1]}, bytes_before);
    if (!hook || is_watched(*hook)) continue;
    const Exit exit{.hook = *hook, .owner = plan_.owner, .is_shared = true, .attached_ns = monotonic_ns()};
    if (probe_for(exit).and_then([&](const SiteProbe& probe) { return tracer_.attach(probe); }))
      plan_.exits.push_back(exit);
  }
}

}  // namespace probeline
