#include "why/function_run.h"

#include <algorithm>

#include "code/feasible_paths.h"
#include "code/sure_results.h"

namespace probeline {
namespace {

Observation observation_in(const Event& event) {
  Observation observation;
  for (std::size_t number = 0; const std::uint64_t word : event.registers()) {
    if (number < flags_location) observation.registers.at(number++) = KnownBits::of(word);
  }
  for (const Value& side : event.values(compared_tag)) {
    // Recordings of formats 1 and 2 have the two sides.
    KnownInputs& compared = observation.compared;
    if (side.is_number)
      (side.name == "%a" ? compared.a : side.name == "%b" ? compared.b : compared.c) = KnownBits::of(side.number);
  }
  return observation;
}

/// A function that returns `bool` leaves all but one byte of the register to chance.
Observation with_result(const FollowedFunction& function, std::uint64_t result) {
  Observation observation;
  observation.registers.at(function.image().arch->return_register) =
      KnownBits::of(result, low_mask(function.result.size == 1 ? 8 : 32));
  return observation;
}

/// By its own path, or that of the callee whose result it passed on.
KnownBits result_of_run(Follower& follower, const CallLog& log, const Invocation& invocation) {
  const FunctionRun run(follower, log, invocation, std::nullopt);
  const PathValue& source = run.values()[run.values().source_of(run.result())];
  const KnownBits known = run.values()[run.result()].known;
  const Invocation* inner = source.kind == PathValue::Kind::result ? run.started_at(source.position) : nullptr;
  return known.number(32) || inner == nullptr ? known : result_of_run(follower, log, *inner);
}

}  // namespace

// The kernel's thunks save every register, and GCC knows which ones a function of the same file leaves alone.
CodeContext context_of(const FollowedFunction& function) {
  OpenImage& image = function.image();
  const auto keeps_result = [&image, known = std::make_shared<std::map<LinkAddress, bool>>(),
                             unit = function.entry.position.unit](const Instruction& call) {
    if (contains(call.callee, "preempt_schedule") && image.is_in_kernel()) return true;
    if (!call.decoded.target || !unit || unit->real_function_at(*call.decoded.target) == none) return false;
    const auto [answer, is_new] = known->try_emplace(*call.decoded.target);
    const auto callee = is_new ? image.locate(*call.decoded.target) : fail(Error());
    if (callee) answer->second = plan_return_value(image, {*callee}).why_missing.kind == ErrorKind::optimized_out;
    return answer->second;
  };
  return {image, function.flow(), keeps_result};
}

/// Finds what was seen of a function without probes.
class GlimpseFinder {
 public:
  GlimpseFinder(Follower& follower, const CallLog& log, const FollowedFunction& function)
      : follower_(follower), log_(log), function_(function), instructions_(function.flow().instructions) {
    if (log.sparse) return;
    for (const FollowedFunction* probed : follower.probed_functions()) {
      if (probed->attached_ns > log.task.time_ns || probed->is_root || &probed->image() != &function.image()) continue;
      for (std::uint32_t index = 0; index < instructions_.size(); ++index) {
        if (instructions_[index].is_call() &&
            instructions_[index].decoded.target == probed->entry.position.symbol->address &&
            !function.running_copies_of(instructions_[index]).empty())
          glimpses.watched.insert(index);
      }
    }
    std::ranges::copy(log.breakpoints_in(function), std::inserter(glimpses.watched, glimpses.watched.end()));
  }

  void look_between(std::size_t first, std::size_t end) {
    for (std::size_t index = first + 1; index < end; ++index) {
      const Event& event = log_.events[index];
      if (event.site->function == &function_ && glimpses.watched.contains(event.site->instruction))
        add_breakpoint(index);
      const auto entry_of = [](const Invocation& one) { return one.events.front(); };
      if (event.site->is_entry) {
        if (const auto callee = std::ranges::find(log_.invocations, index, entry_of); callee != log_.invocations.end())
          add_callee(index, *callee);
      }
    }
  }

  /// `frame` is the function's place on the stack of the error site, if this run of it is there.
  void look_at_error_sites(const CodeContext& code, std::optional<std::size_t> frame) {
    const SparseCall& call = *log_.sparse;
    glimpses.watched = call.unreached_in(function_);
    if (!frame || *frame >= call.frames.size() || call.frames[*frame].function != &function_) return;
    const SparseCall::Frame& own = call.frames[*frame];
    Glimpse& glimpse = glimpses.seen.emplace_back(
        Glimpse{.instructions = own.instructions, .result = own.callees_result, .may_have_run_before = true});
    seen.push_back({.frame = frame});
    if (&own != &call.frames.back()) return;
    glimpse.before = call.registers;
    glimpse.not_after = branches_ruled_out(code, own.instructions.front(), call.registers, call.flags);
    glimpse.may_have_run_before = !call.was_site_hit_once;
    if (call.was_site_hit_once) glimpses.watched.insert(own.instructions.front());
  }

  Glimpses glimpses;
  std::vector<FunctionRun::Seen> seen;

 private:
  void add_breakpoint(std::size_t index) {
    const Event& event = log_.events[index];
    Glimpse& glimpse = glimpses.seen.emplace_back(Glimpse{{event.site->instruction}, observation_in(event)});
    if (event.site->layout.branches)
      glimpse.next = instructions_[event.site->instruction].next[event.header.branches & 1];
    seen.push_back({index});
  }

  void add_callee(std::size_t index, const Invocation& callee) {
    Glimpse glimpse{.before = observation_in(log_.events[index])};
    // The copy that really ran has other registers.
    if (function_.is_unprobed) glimpse.before = {};
    glimpse.before.registers.at(function_.image().arch->stack_pointer) = {};
    if (const auto link_register = function_.image().arch->link_register)
      glimpse.before.registers.at(*link_register) = {};
    for (std::uint32_t number = 0; number < instructions_.size(); ++number) {
      const Instruction& call = instructions_[number];
      const bool may_go_there =
          call.callee.empty() || call.decoded.target == callee.function->entry.position.symbol->address;
      const auto is_its_caller = [&](const Instruction& copy) {
        return log_.returns_behind(callee, function_.image(), copy);
      };
      if (call.is_call() && may_go_there && std::ranges::any_of(function_.running_copies_of(call), is_its_caller))
        glimpse.instructions.push_back(number);
    }
    if (glimpse.instructions.empty()) return;
    glimpse.result = result_of_run(follower_, log_, callee);
    // A breakpoint on the call has seen the same moment.
    if (!seen.empty() && seen.back().callee == nullptr && glimpses.seen.back().instructions == glimpse.instructions) {
      glimpses.seen.pop_back();
      seen.pop_back();
    }
    glimpses.seen.push_back(std::move(glimpse));
    seen.push_back({index, &callee});
  }

  Follower& follower_;
  const CallLog& log_;
  const FollowedFunction& function_;
  const std::vector<Instruction>& instructions_;
};

FunctionRun::FunctionRun(Follower& follower, const CallLog& log, FollowedFunction& function, Path path)
    : follower_(&follower), log_(&log), function_(&function), code_(context_of(function)), path_(std::move(path)) {}

FunctionRun::FunctionRun(Follower& follower, const CallLog& log, const Invocation& invocation,
                         std::optional<std::uint64_t> result, const FunctionRun* caller, std::size_t called_at)
    : FunctionRun(follower, log, *invocation.function, invocation.path) {
  invocation_ = &invocation;
  caller_ = caller;
  called_at_ = called_at;
  arguments_ = log.arguments_of(invocation);
  std::map<std::size_t, Observation> observations;
  for (std::size_t sighting = 0; sighting < path_.sighted_at.size(); ++sighting)
    observations[path_.sighted_at[sighting]] = observation_in(log.events[invocation.events[sighting]]);
  if (caller != nullptr) memory_at_entry_ = observations[0].memory = caller->passed_at(called_at).memory;
  if (result) observations[path_.instructions.size()] = with_result(*function_, *result);
  values_.emplace(code_, path_, observations);
}

std::optional<std::vector<FunctionRun>> FunctionRun::infer(Follower& follower, const CallLog& log,
                                                           FollowedFunction& function, std::uint64_t result,
                                                           const FunctionRun* caller, std::size_t called_at) {
  constexpr std::size_t most_paths = 256;
  const CodeContext code = context_of(function);
  const Arch& arch = *code.image.arch;
  Observation entry = caller != nullptr ? caller->passed_at(called_at) : Observation();
  if (caller == nullptr) {
    // The entry of a system call is given the program's saved registers, which may as well lie anywhere.
    const std::uint64_t saved_registers = log.sparse ? log.sparse->saved_registers : 1 << 20;
    entry.registers.at(arch.argument_registers.front()) = KnownBits::of(saved_registers);
    for (std::size_t number = 0; const std::uint64_t argument : log.system_call_arguments())
      entry.memory.push_back({saved_registers + arch.kernel.system_calls->native.saved_arguments.at(number++), 8,
                              KnownBits::of(argument)});
  }
  MachineState state(code, result);
  for (Location location = 0; location < flags_location; ++location)
    state.learn(location, entry.registers.at(location));
  for (const KnownMemory& known : entry.memory) state.set_memory(known);

  const auto events = caller != nullptr ? caller->events_around(called_at) : std::pair(0UL, log.events.size() - 1);
  GlimpseFinder finder(follower, log, function);
  if (log.sparse) {
    const Seen* call = caller != nullptr ? caller->seen_at(called_at) : nullptr;
    finder.look_at_error_sites(code, caller == nullptr ? 0
                                     : call != nullptr ? std::optional(*call->frame + 1)
                                                       : std::nullopt);
  } else {
    finder.look_between(events.first, events.second);
  }
  auto paths = function.flow().is_decoded() ? find_feasible_paths(code, state, finder.glimpses) : std::nullopt;
  if (!paths || paths->size() > most_paths) return std::nullopt;

  std::vector<FunctionRun> runs;
  for (Path& path : *paths) {
    FunctionRun run(follower, log, function, std::move(path));
    run.arguments_ = caller != nullptr ? caller->arguments_passed_at(called_at, function) : log.root_arguments();
    run.caller_ = caller;
    run.called_at_ = called_at;
    run.memory_at_entry_ = entry.memory;
    run.seen_ = finder.seen;
    run.events_ = events;
    std::map<std::size_t, Observation> observations{{0, entry}};
    for (std::size_t sighting = 0; const std::size_t position : run.path_.sighted_at) {
      const Glimpse& glimpse = finder.glimpses.seen[sighting++];
      if (position != 0) observations[position] = glimpse.before;
      observations[position + 1].registers.at(arch.return_register) = glimpse.result;
    }
    observations[run.path_.instructions.size()] = with_result(function, result);
    run.values_.emplace(run.code_, run.path_, observations);
    runs.push_back(std::move(run));
  }
  return runs;
}

ValueId FunctionRun::result() const {
  return values_->in(path_.instructions.size(), static_cast<Location>(code_.image.arch->return_register));
}

Observation FunctionRun::passed_at(std::size_t position) const {
  if (shared_arguments_.contains(position)) return shared_arguments_.at(position);
  const Arch& arch = *code_.image.arch;
  Observation passed;
  for (const unsigned number : arch.argument_registers)
    passed.registers.at(number) = (*values_)[values_->in(position, static_cast<Location>(number))].known;
  if (const auto stack = (*values_)[values_->in(position, static_cast<Location>(arch.stack_pointer))].known.number())
    passed.registers.at(arch.stack_pointer) =
        KnownBits::of(*stack - (instruction_at(position).is_call() ? arch.pushed_by_call() : 0));
  const std::size_t since = values_->between_calls({position, position}).first;
  if (since == 0) passed.memory = memory_at_entry_;
  for (const PathValues::Access& access : values_->accesses()) {
    const auto address =
        access.position >= since && access.position < position ? values_->address_of(access) : std::nullopt;
    if (address) passed.memory.push_back({*address, access.operation.bits / 8U, (*values_)[access.value].known});
  }
  return passed;
}

void FunctionRun::stand_for(const FunctionRun& other, std::optional<std::pair<std::size_t, std::size_t>> calls) {
  stands_for_others_ = true;
  if (!calls) return;
  Observation shared = passed_at(calls->first);
  const Observation others = other.passed_at(calls->second);
  for (Location location = 0; location < flags_location; ++location)
    shared.registers.at(location) = shared.registers.at(location).shared_with(others.registers.at(location));
  // A later one lies over an earlier one, so none can be left out.
  for (KnownMemory& own : shared.memory) {
    const auto same = std::find_if(others.memory.rbegin(), others.memory.rend(),
                                   [&](const KnownMemory& one) { return one.address == own.address; });
    own.known =
        same != others.memory.rend() && same->bytes == own.bytes ? own.known.shared_with(same->known) : KnownBits();
  }
  shared_arguments_[calls->first] = std::move(shared);
}

std::vector<Value> FunctionRun::arguments_passed_at(std::size_t position, const FollowedFunction& callee) const {
  // The probe on the call can read texts too.
  if (const Event* event = event_at(position); event != nullptr && !event->values().empty()) return event->values();
  const Observation passed = passed_at(position);
  const KnownState state{[&](std::uint64_t number) {
    return number < flags_location ? passed.registers.at(number).number() : std::nullopt;
  }};
  std::vector<Value> arguments;
  for (const Reading& reading : callee.arguments) {
    if (auto value = evaluate_reading(reading, state)) arguments.push_back(std::move(*value));
  }
  return arguments;
}

const FunctionRun::Seen* FunctionRun::seen_at(std::size_t position) const {
  const auto sighting = std::ranges::find(path_.sighted_at, position);
  return sighting == path_.sighted_at.end() ? nullptr
                                            : &seen_[static_cast<std::size_t>(sighting - path_.sighted_at.begin())];
}

std::pair<std::size_t, std::size_t> FunctionRun::events_around(std::size_t position) const {
  if (invocation_ != nullptr) return log_->events_around(*invocation_, position);
  const auto later =
      static_cast<std::size_t>(std::ranges::upper_bound(path_.sighted_at, position) - path_.sighted_at.begin());
  return {later == 0 ? events_.first : seen_[later - 1].event,
          later == seen_.size() ? events_.second : seen_[later].event};
}

const Event* FunctionRun::event_at(std::size_t position) const {
  if (invocation_ != nullptr) return log_->event_at(*invocation_, position);
  const Seen* seen = seen_at(position);
  return seen != nullptr && seen->callee == nullptr && !seen->frame ? &log_->events[seen->event] : nullptr;
}

FollowedFunction* FunctionRun::callee_at(std::size_t position) const {
  if (invocation_ != nullptr) return follower_->callee_in(*log_, *invocation_, position);
  const Seen* seen = seen_at(position);
  if (seen != nullptr && seen->callee != nullptr) return seen->callee->function;
  if (seen != nullptr && seen->frame && *seen->frame + 1 < log_->sparse->frames.size())
    return log_->sparse->frames[*seen->frame + 1].function;
  const Event* event = event_at(position);
  return event != nullptr && event->site->call == path_.instructions[position]
             ? follower_->target_of(*event)
             : follower_->direct_callee(*function_, path_.instructions[position]);
}

const Invocation* FunctionRun::started_at(std::size_t position) const {
  const FollowedFunction* callee = callee_at(position);
  if (invocation_ != nullptr) return log_->started_by(*invocation_, position, callee);
  if (const Seen* seen = seen_at(position); seen != nullptr && seen->callee != nullptr) return seen->callee;
  // A tail call leaves no return address of its own, but nothing of its caller runs after it.
  const Invocation* last = nullptr;
  const auto [first, end] = events_around(position);
  for (const Invocation& one : log_->invocations) {
    const bool is_within = one.events.front() > first && one.events.front() < end;
    if (instruction_at(position).is_tail_call && one.function == callee && is_within &&
        (last == nullptr || log_->entry_of(one).header.frame >= log_->entry_of(*last).header.frame))
      last = &one;
  }
  return last;
}

}  // namespace probeline
