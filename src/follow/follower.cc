#include "follow/follower.h"

#include "base/cursor.h"
#include "base/report.h"
#include "follow/call_outcome.h"
#include "follow/exit_plan.h"
#include "follow/ledger.h"
#include "statements/branch_values.h"
#include "statements/edge_probes.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

using namespace bpf;

struct TargetProbe {
  std::uint32_t instruction;
  Expression target;
};

/// A call that takes no probe itself is seen from one of the instructions before it.
std::optional<TargetProbe> find_target_probe(const MappedFunction& function, std::uint32_t call) {
  const std::vector<Instruction>& instructions = function.flow().instructions;
  TargetProbe probe{call, hidden_target(function, call)};
  while (probe.target && probe.instruction != 0 && !can_probe(function, probe.instruction)) {
    if (instructions[probe.instruction].previous.size() != 1) return std::nullopt;
    probe.instruction = instructions[probe.instruction].previous.front();
    if (instructions[probe.instruction].is_call()) return std::nullopt;
    if (!instructions[call].operations.empty())
      probe.target = indirect_target(function.flow(), probe.instruction, call);
  }
  return probe.target && probe.instruction != 0 ? std::optional(probe) : std::nullopt;
}

/// The key is the probe's instruction.
std::map<std::uint32_t, CallTarget> find_target_probes(const MappedFunction& function) {
  std::map<std::uint32_t, CallTarget> targets;
  for (std::uint32_t instruction = 1; instruction < function.flow().instructions.size(); ++instruction) {
    if (const auto probe = find_target_probe(function, instruction))
      targets.emplace(probe->instruction, CallTarget{instruction, probe->target});
  }
  return targets;
}

void add_output(EventLayout& exit, const std::vector<Reading>& arguments) {
  const auto output = std::ranges::find_if(arguments, is_output);
  if (output == arguments.end() || exit.size + size_in_record(*output) > Journal::largest_event) return;
  exit.output = *output;
  exit.output->offset = exit.size;
  exit.size += size_in_record(*output);
}

}  // namespace

FollowedFunction& Follower::function_at(OpenImage& image, const ResolvedSite& entry) {
  return functions_.try_emplace(entry.position.symbol, mapped_.at(image, entry.position), entry).first->second;
}

FollowedFunction* Follower::function_at(OpenImage& image, LinkAddress address) {
  const auto entry = entry_at(image, address);
  return entry ? &function_at(image, *entry) : nullptr;
}

FollowedFunction* Follower::function_holding(OpenImage& image, const Position& position) {
  return function_at(image, mapped_.at(image, position).entry().symbol->address);
}

FollowedFunction* Follower::direct_callee(const FollowedFunction& caller, std::uint32_t instruction) {
  const Instruction& call = caller.flow().instructions[instruction];
  OpenImage& image = caller.image();
  if (call.callee.empty() || call.callee.starts_with("__SCT__") || call.callee == "__fentry__") return nullptr;
  if (call.import.empty() || !image.is_in_kernel())
    return call.decoded.target ? function_at(image, *call.decoded.target) : nullptr;
  for (OpenImage* other : workspace_.images_with({}, call.import, "").value_or(std::vector<OpenImage*>())) {
    for (const Symbol* symbol : other->symbols().named(call.import)) {
      if (symbol->is_global) return function_at(*other, symbol->address);
    }
  }
  return nullptr;
}

FollowedFunction* Follower::target_of(const Event& event) {
  if (event.site->call == none || event.is_replayed) return event.replayed_target;
  OpenImage& image = event.site->function->image();
  const LinkAddress from = event.site->function->flow().instructions[event.site->instruction].address;
  if (FollowedFunction* own =
          image.kind != Image::Kind::module ? function_at(image, from + event.header.value) : nullptr)
    return own;
  const auto elsewhere =
      !image.is_in_kernel() ? fail(Error()) : workspace_.to_runtime(image, from).and_then([&](RuntimeAddress address) {
        return workspace_.from_runtime(address + event.header.value);
      });
  return elsewhere ? function_at(*elsewhere->image, elsewhere->address) : nullptr;
}

std::vector<RuntimeAddress> Follower::stack_in(const Event& event) {
  std::vector<RuntimeAddress> stack;
  if (event.header.value > event.bytes.size()) return stack;  // It is the helper's error.
  Cursor cursor(event.bytes, sizeof(EventHeader));
  for (cursor.limit(event.header.value); !cursor.at_end();) stack.push_back({cursor.u64()});
  if (event.header.site == Journal::sample && !event.is_replayed && !stack.empty())
    skipped_callers_.restore(stack, stack.front(), Cursor(event.bytes, Journal::stack_top_at).read<StackTop>());
  return stack;
}

FollowedFunction* Follower::callee_in(const CallLog& log, const Invocation& caller, std::size_t position) {
  const FollowedFunction& function = *caller.function;
  const std::uint32_t call = caller.path.instructions[position];
  if (!hidden_target(function.code, call)) return direct_callee(function, call);
  // Other probes may lie between the one that tells and the call, but no other call does.
  for (std::size_t at = position + 1;
       at-- > 0 && caller.path.instructions[at] != none && (at == position || !caller.instruction_at(at).is_call());) {
    if (const Event* event = log.event_at(caller, at); event != nullptr && event->site->call == call)
      return target_of(*event);
  }
  // In the memory of a host that made a recording, a static call is a direct one.
  for (const Invocation& inner : log.invocations_during(caller, position)) {
    if (function.image().kind == Image::Kind::kernel && log.started_by(caller, position, inner.function) == &inner)
      return inner.function;
  }
  return nullptr;
}

void Follower::plan(FollowedFunction& function) {
  if (!planned_.insert(&function).second) return;
  plan_(function);
  function.targets = find_target_probes(function.code);
  // Where no kprobe may go, a breakpoint on the call itself tells.
  for (std::uint32_t call = 1; !function.check() && call < function.flow().instructions.size(); ++call) {
    if (const Expression target = hidden_target(function.code, call))
      function.targets.emplace(call, CallTarget{call, target});
  }
  for (const auto& [instruction, target] : function.targets) function.wanted_instructions[instruction];
  for (const auto& [instruction, mark] : function.marks) function.wanted_instructions[instruction];
}

std::size_t Follower::cost_of(FollowedFunction& function) {
  plan(function);
  if (function.is_unprobed) return 0;
  std::size_t probes = 1;
  for (std::uint32_t instruction = 1; instruction < function.flow().instructions.size(); ++instruction)
    probes +=
        function.flow().instructions[instruction].is_decision() || function.wanted_instructions.contains(instruction)
            ? 1U
            : 0U;
  return probes;
}

Result<void> Follower::start(Tracer& tracer, Journal::Features features) {
  tracer_ = &tracer;
  exits_.clear();
  roots_.clear();
  features.has_registers = keeps_registers_;
  journal_ = TRY(Journal::create(tracer, features));
  return {};
}

std::vector<const FollowedFunction*> Follower::probed_functions() const {
  std::vector<const FollowedFunction*> probed;
  for (const auto& [symbol, function] : functions_) {
    if (function.has_probes() && function.path_probes) probed.push_back(&function);
  }
  return probed;
}

std::optional<CallLog> Follower::take(const Record& record) {
  std::optional<CallLog> log = reader_.take(record);
  if (log) breakpoints_.label(*log);
  return log;
}

std::vector<CallLog> Follower::open_calls() const {
  std::vector<CallLog> logs;
  journal_->calls().each_payload([&](Bytes journal) { logs.push_back(reader_.peek(Record(journal))); });
  return logs;
}

EventSite& Follower::add_site(FollowedFunction& function, std::uint32_t instruction, const SiteProgram& program,
                              bool is_entry) {
  const Arch& arch = *function.image().arch;
  EventSite& site =
      sites_.emplace_back(EventSite{&function, instruction, {count_of(sites_), read_register(arch.return_register)}});
  EventLayout& layout = site.layout;
  if (keeps_registers_) layout.registers_at = std::exchange(layout.size, layout.size + size_of_registers(arch));
  if (instruction == function_exit || program.is_on_return_instruction()) return site;
  if (!is_entry || !function.is_unprobed)
    layout.branches = will_branch(arch, function.flow().instructions[instruction]);
  if (const auto target = function.targets.find(instruction); target != function.targets.end()) {
    site.call = target->second.call;
    layout.value = combine(Operation::subtract, target->second.address,
                           image_address(function.image(), function.flow().instructions[instruction].address));
  }
  if (is_entry) layout.value = function.is_unprobed ? nullptr : return_address_at_entry();
  if (function.marks.contains(instruction)) layout.marks = function.marks.at(instruction);
  site.is_entry = is_entry;
  layout.readings = function.readings_at(instruction, is_entry);
  for (Reading& reading : layout.readings) lay_out_within(Journal::largest_event, reading, program, layout.size);
  return site;
}

/// `Journal::emit_flush` has to follow it.
Result<SiteProgram> Follower::program_for(FollowedFunction& function, std::uint32_t instruction, bool is_breakpoint) {
  const LinkAddress address = function.flow().instructions[instruction].address;
  const CallKey key = TRY(call_key_at(function.code, instruction));
  SiteProgram program = program_at(workspace_, function.image(), address);
  if (is_breakpoint) program.set_context(SiteProgram::Context::breakpoint);
  if (function.targets.contains(instruction)) TRY(program.check(image_address(function.image(), address)));
  const Label is_other_call = program.label();
  const Label flush = program.label();
  function.is_root && !is_breakpoint ? journal_->emit_find(program, key, is_other_call)
                                     : journal_->emit_find_for_task(program, is_other_call);
  EventSite& site = add_site(function, instruction, program, instruction == 0 && !is_breakpoint);
  site.is_breakpoint = is_breakpoint;
  journal_->emit_event(program, site.layout, key.frame_address, is_other_call);
  program.jump(flush);
  program.place(is_other_call);
  program.leave();
  program.place(flush);
  return program;
}

/// Returns the instructions that need a probe and have none yet.
std::vector<std::uint32_t> Follower::choose_instructions(Pending& pending) {
  FollowedFunction& function = *pending.function;
  std::vector<std::uint32_t> fresh;
  const auto watch = [&](std::uint32_t instruction) {
    if (pending.refused.contains(instruction) || !can_probe(function.code, instruction)) return false;
    if (pending.watched.insert(instruction).second) fresh.push_back(instruction);
    return true;
  };
  watch(0);
  for (const auto& [instruction, readings] : function.wanted_instructions) watch(instruction);
  function.path_probes.emplace(function.flow(), std::vector(pending.watched.begin(), pending.watched.end()), watch,
                               [&](std::uint32_t instruction) {
                                 return will_branch(*function.image().arch,
                                                    function.flow().instructions[instruction]) != nullptr;
                               });
  return fresh;
}

// The kernel may refuse an instruction that was patched at boot. Then another one has to tell the same.
Result<void> Follower::attach_instructions(std::vector<Pending> all) {
  // If this is cut short, no call is known to have met all their probes.
  for (const Pending& pending : all) pending.function->attached_ns = UINT64_MAX;
  for (bool was_refused = true; std::exchange(was_refused, false);) {
    std::vector<SiteProbe> probes;
    std::vector<std::pair<Pending*, std::uint32_t>> owners;
    const auto refuse = [&](Pending& pending, std::uint32_t instruction, const Error& why) {
      detail(workspace_.options(), "{}", why);
      pending.watched.erase(instruction);
      pending.refused.insert(instruction);
      was_refused = true;
    };
    for (Pending& pending : all) {
      for (const std::uint32_t instruction : choose_instructions(pending)) {
        if (must_stop()) return interrupted();
        FollowedFunction& function = *pending.function;
        auto hook = hook_at(function.image(), function.code.position_of(instruction));
        auto program = hook.and_then([&](const Hook& /*found*/) { return program_for(function, instruction, false); });
        if (!program) {
          refuse(pending, instruction, program.error());
          continue;
        }
        probes.push_back({std::move(*hook), std::move(*program), function.is_root ? nullptr : &function});
        owners.emplace_back(&pending, instruction);
      }
    }
    const auto flush = [this](Assembler& program) { journal_->emit_flush(program); };
    for (const auto& [index, why] : TRY(tracer_->attach_what_is_taken(probes, flush)).refusals)
      refuse(*owners[index].first, owners[index].second, why);
  }
  for (const Pending& pending : all) pending.function->attached_ns = monotonic_ns();
  return {};
}

Result<void> Follower::add_callees(const std::vector<FollowedFunction*>& functions) {
  std::vector<Pending> all;
  for (FollowedFunction* function : functions) {
    if (must_stop()) return interrupted();
    plan(*function);
    all.push_back({function});
  }
  return attach_instructions(std::move(all));
}

std::optional<std::string> Follower::note_drop(const void* owner) {
  for (auto& [symbol, function] : functions_) {
    if (&function != owner) continue;
    function.is_dropped = true;
    function.attached_ns = UINT64_MAX;
    return function.name();
  }
  return std::nullopt;
}

std::vector<FollowedFunction*> Follower::take_dropped() {
  std::vector<FollowedFunction*> dropped;
  for (auto& [symbol, function] : functions_) {
    if (!std::exchange(function.is_dropped, false)) continue;
    function.attached_ns = 0;
    std::erase(roots_, &function);
    dropped.push_back(&function);
  }
  return dropped;
}

/// Without `exits`, the call ends at sys_exit.
Result<void> Follower::emit_entry(SiteProgram& program, FollowedFunction& root, const WantedCalls& wanted,
                                  const ExitWatch* exits, Label done) {
  const CallKey key = call_key_at_entry(exits != nullptr ? exits->plan().owner : CallKey::Owner::task);
  TRY(emit_condition_at(program, {.image = &root.image(), .site = root.entry, .readings = root.arguments},
                        wanted.condition, done));
  journal_->emit_begin(program, exits != nullptr ? exits->emit_entry(program, journal_->calls(), done)
                                                 : journal_->calls().emit_enter(program, key, false, done));
  const EventLayout& layout = add_site(root, 0, program, true).layout;
  journal_->emit_event(program, layout, key.frame_address, done);
  Journal::emit_keep_output(program, layout);
  program.place(done);
  program.leave();
  return {};
}

void Follower::emit_exit(SiteProgram& program, FollowedFunction& root, const WantedCalls& wanted,
                         const Extra& emit_extra, const Exit& exit, Label done) {
  // The probe on a return cannot evaluate a mark.
  const bool tests_marks = !root.marks.empty() && std::ranges::none_of(root.marks, [&](const auto& mark) {
    return std::ranges::count(root.flow().instructions[mark.first].next, function_exit) != 0;
  });
  const auto emit_test = [&](Label otherwise) {
    const Label is_wanted = program.label();
    if (wanted.wants_interrupted) {
      program.evaluate(root.result.expression, otherwise);
      for (const std::int32_t result : results_of_interruptions) program.jump_if(BPF_JEQ, r0, result, is_wanted);
    }
    if (tests_marks) Journal::emit_mark_test(program, otherwise);
    if (wanted.slower_than_ns) {
      program.call(BPF_FUNC_ktime_get_ns);
      CallTable::emit_entry_time(program, r1);
      program.compute(BPF_SUB, r0, r1);
      program.set(r1, *wanted.slower_than_ns);
      program.jump_if_register(BPF_JLE, r0, r1, otherwise);
    }
    if (wanted.returns) emit_return_test(program, root.result, *wanted.returns, otherwise);
    program.place(is_wanted);
    if (emit_extra) emit_extra(program);
  };
  const std::uint32_t instruction = exit.instruction.value_or(0) != 0 ? *exit.instruction : function_exit;
  EventLayout& layout = add_site(root, instruction, program, false).layout;
  add_output(layout, root.arguments);
  journal_->emit_end(program, exit, layout, emit_test, done);
}

Result<void> Follower::add_unprobed_root(FollowedFunction& root, const WantedCalls& wanted, const Extra& emit_extra) {
  SiteProgram at_exit(false, nullptr, {}, placer_of(workspace_));
  const Label done = at_exit.label();
  emit_system_call_test(at_exit, root.system_call, done);
  SiteProgram at_entry = at_exit;
  at_entry.set_context(SiteProgram::Context::system_call);
  TRY(emit_entry(at_entry, root, wanted, nullptr, done));
  at_exit.set_context(SiteProgram::Context::after_system_call);
  emit_exit(at_exit, root, wanted, emit_extra, {}, done);
  at_exit.place(done);
  at_exit.leave();
  TRY(tracer_->attach_to_tracepoint("sys_exit", at_exit));
  TRY(tracer_->attach_to_tracepoint("sys_enter", at_entry));
  root.attached_ns = monotonic_ns();
  return {};
}

Result<void> Follower::add_root(FollowedFunction& function, const WantedCalls& wanted, const Extra& emit_extra) {
  OpenImage& image = function.image();
  const Position& entry = function.entry.position;
  function.is_root = true;
  roots_.push_back(&function);
  plan(function);
  if (function.is_unprobed) return add_unprobed_root(function, wanted, emit_extra);
  for (const std::string& blind : function.flow().blind)
    warn(workspace_.options(), "In {}, {}, so a path through it may be unknown.", entry.symbol_name, blind);

  const auto write_exit = [this, &function, &wanted, emit_extra](SiteProgram& program, const Exit& exit, Label done) {
    emit_exit(program, function, wanted, emit_extra, exit, done);
    return Result<void>();
  };
  const ExitWatch& exits =
      *exits_.emplace_back(TRY(ExitWatch::start(*tracer_, TRY(plan_exits(image, entry, function.flow())),
                                                &journal_->calls(), placer_of(workspace_), write_exit)));
  Pending pending{&function, {0}};
  for (const Exit& exit : exits.plan().exits) {
    if (exit.instruction) pending.watched.insert(*exit.instruction);
  }
  TRY(attach_instructions({pending}));
  SiteProgram program = program_at(workspace_, image, entry.address);
  TRY(emit_entry(program, function, wanted, &exits, program.label()));
  return tracer_->attach({TRY(hook_at(image, entry)), program});
}

}  // namespace probeline
