#include "why/replay.h"

#include "base/bits.h"
#include "statements/branch_values.h"
#include "steps/stepper.h"
#include "why/outcome_answers.h"

namespace probeline {
namespace {

bool is_stack(const RecordedEvent& event) {
  return event.kind == RecordedEvent::Kind::sleep || event.kind == RecordedEvent::Kind::sample;
}

/// The registers, and the memory that a branch has compared.
KnownState state_at(const RecordedEvent& event, const std::vector<Reading>& readings) {
  KnownState state{[&event](std::uint64_t number) {
    return number < event.words.size() ? std::optional(event.words[number]) : std::nullopt;
  }};
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> memory;
  for (const Reading& reading : readings) {
    const auto side = std::ranges::find(event.compared, reading.name, &Value::name);
    Expression load =
        reading.tag == compared_tag && side != event.compared.end() && side->is_number ? reading.expression : nullptr;
    while (load && load->operation != Operation::load) load = load->left;
    if (const auto address = load ? evaluate(load->left, state) : std::nullopt)
      memory[{*address, load->number}] = side->number & low_mask(8 * load->number);
  }
  state.in_memory = [memory](std::uint64_t address, std::uint64_t bytes) -> std::optional<std::uint64_t> {
    for (const auto& [place, number] : memory) {
      if (place.first == address && place.second >= bytes) return number & low_mask(8 * bytes);
    }
    return std::nullopt;
  };
  return state;
}

/// The chain may lead into a module whose debug file is not available. From there on, it is the host's.
void add_host_chain(Call& call, const Call& hosts) {
  const Call& deepest = call.chain.empty() ? call : call.chain.back();
  const Call& same =
      call.chain.empty() || call.chain.size() > hosts.chain.size() ? hosts : hosts.chain[call.chain.size() - 1];
  if (deepest.cause != Call::Cause::callee || call.chain.size() >= hosts.chain.size() ||
      symbol_stem(same.function) != deepest.function)
    return;
  call.chain.insert(call.chain.end(), hosts.chain.begin() + std::ssize(call.chain), hosts.chain.end());
  call.unfollowed = hosts.unfollowed;
}

/// What the host has read itself comes first, since that can be a text or a whole structure.
std::vector<std::pair<std::uint32_t, Value>> values_at(const RecordedEvent& event,
                                                       const std::vector<Reading>& readings) {
  const KnownState state = state_at(event, readings);
  std::vector<std::pair<std::uint32_t, Value>> values;
  for (const Value& side : event.compared) values.emplace_back(compared_tag, side);
  for (const Reading& reading : readings) {
    if (reading.tag == compared_tag) continue;
    const bool is_argument = reading.tag == argument_tag;
    const std::vector<Value>& read = is_argument ? event.arguments : event.variables;
    const auto own = std::ranges::find(read, reading.name, &Value::name);
    const auto is_namesake = [&](const Reading& other) {
      return &other != &reading && other.name == reading.name && (other.tag == argument_tag) == is_argument;
    };
    const bool has_own =
        std::ranges::count(read, reading.name, &Value::name) == 1 && std::ranges::none_of(readings, is_namesake);
    auto value = has_own && own->kind != Value::Kind::unavailable ? *own : evaluate_reading(reading, state);
    if (!value && has_own) value = *own;
    if (!value && is_argument)
      value = availability(reading) ? Value{reading.name, Value::Kind::unavailable, "<not recorded>"}
                                    : decode_value(reading, {});
    if (value) values.emplace_back(reading.tag, std::move(*value));
  }
  return values;
}

}  // namespace

bool Replay::can_tell_more(const RecordedLog& log) const {
  const auto entry_of = [&](const RecordedEvent& event) {
    return !is_stack(event) && event.function < recorded_.size() ? &recorded_[event.function].entry : nullptr;
  };
  const auto is_found = [&](const RecordedEvent& event) {
    return is_stack(event) || (entry_of(event) != nullptr && images_.find(*entry_of(event)));
  };

  return !log.events.empty() && !is_stack(log.events.front()) && is_found(log.events.front()) &&
         std::ranges::any_of(log.events, [&](const RecordedEvent& event) {
           return event.kind == RecordedEvent::Kind::entry && entry_of(event) != nullptr &&
                  (images_.knows_more_of(*entry_of(event)) ||
                   (log.question == RecordedLog::Question::result && images_.has_hosts_source()));
         });
}

Follower& Replay::follower_for(const RecordedLog& log) {
  if (follower_) return *follower_;
  return follower_.emplace(workspace_, [this, question = log.question, depth = log.depth](FollowedFunction& function) {
    question == RecordedLog::Question::steps ? plan_steps(function, depth)
                                             : plan_why(*follower_, function, question == RecordedLog::Question::time);
  });
}

const Replay::Replayed& Replay::replayed(std::uint32_t number) {
  const auto [known, is_new] = replayed_.try_emplace(number);
  const auto entry = is_new && number < recorded_.size() ? images_.find(recorded_[number].entry) : std::nullopt;
  FollowedFunction* function = entry ? follower_->function_at(*entry->image, entry->address) : nullptr;
  if (function == nullptr || function->flow().instructions.empty()) return known->second;
  std::vector<std::uint32_t> watched;
  for (const RecordedPlace& probe : recorded_[number].probes) {
    const auto place = images_.find(probe);
    known->second.instructions.push_back(place ? function->flow().instruction_at(place->address) : none);
    if (known->second.instructions.back() != none) watched.push_back(known->second.instructions.back());
  }
  function->is_root |= recorded_[number].is_root;
  function->is_unprobed = recorded_[number].is_unprobed;
  function->attached_ns = recorded_[number].attached_ns;
  // A function that had only breakpoints has no path of its own.
  if (function->has_probes() && !function->is_unprobed)
    function->path_probes.emplace(
        function->flow(), watched, [](std::uint32_t) { return false; }, [](std::uint32_t) { return true; });
  follower_->plan(*function);
  known->second.function = function;
  return known->second;
}

std::optional<Event> Replay::event_of(const RecordedEvent& recorded) {
  using enum RecordedEvent::Kind;
  Event event{.header = {recorded.kind == sample ? Journal::sample : Journal::sleep, recorded.branches == true,
                         recorded.is_marked, recorded.frame, recorded.value, recorded.time_ns, recorded.off_cpu_ns},
              .follows_gap = recorded.follows_gap,
              .is_replayed = true};
  if (is_stack(recorded)) {
    const auto* words = reinterpret_cast<const std::uint8_t*>(recorded.words.data());
    event.bytes.resize(sizeof(EventHeader));
    event.bytes.insert(event.bytes.end(), words, words + 8 * recorded.words.size());
    event.site = &sites_.emplace_back(EventSite{nullptr, none});
    return event;
  }
  const auto& [function, instructions] = replayed(recorded.function);
  const bool is_inside = recorded.kind == step || recorded.kind == breakpoint;
  const std::uint32_t at = recorded.kind == entry                              ? 0
                           : is_inside && recorded.probe < instructions.size() ? instructions[recorded.probe]
                                                                               : none;
  if (function == nullptr || (is_inside && at == none)) return std::nullopt;
  event.header.site = Journal::stack_site_count;
  EventSite& site = sites_.emplace_back(EventSite{.function = function,
                                                  .instruction = at,
                                                  .is_entry = recorded.kind == entry,
                                                  .is_breakpoint = recorded.kind == breakpoint});
  event.site = &site;
  event.replayed_registers = recorded.words;
  if (at == function_exit) return event;
  if (recorded.branches) site.layout.branches = will_branch(*function->image().arch, function->flow().instructions[at]);
  event.replayed_values = values_at(recorded, function->readings_at(at, site.is_entry));
  const auto call = recorded.target ? images_.find(recorded.target->call) : std::nullopt;
  if (!recorded.has_result && !site.is_entry)
    site.call = call ? std::min(function->flow().instruction_at(call->address), none - 1) : none - 1;
  if (const auto callee = call ? images_.find(recorded.target->callee) : std::nullopt)
    event.replayed_target = follower_->function_at(*callee->image, callee->address);
  return event;
}

std::optional<CallLog> Replay::log_of(const RecordedLog& recorded, const Task& task) {
  sites_.clear();
  for (std::uint32_t number = 0; number < recorded_.size(); ++number) replayed(number);
  CallLog log{.task = task, .is_whole = recorded.is_whole};
  for (const RecordedEvent& one : recorded.events) {
    if (auto event = event_of(one)) log.events.push_back(std::move(*event));
  }
  if (recorded.breakpoints) {
    const auto& [function, instructions] = replayed(*recorded.breakpoints);
    if (function != nullptr && std::ranges::count(instructions, none) == 0) log.breakpoints = {function, instructions};
  }
  return sort_into_invocations(log) ? std::optional(std::move(log)) : std::nullopt;
}

Call Replay::explain(RecordedCall recorded) {
  using Question = Subject::Question;
  Call call = std::move(recorded.call);
  if (recorded.log && recorded.log->question != RecordedLog::Question::steps && can_tell_more(*recorded.log)) {
    Follower& follower = follower_for(*recorded.log);
    const auto kernel =
        call.system_call.empty() || system_calls_.contains(call.system_call) ? fail(Error()) : workspace_.open({});
    if (kernel) {
      system_calls_.insert(call.system_call);
      // This gives the functions of both interfaces the arguments of the system call. One may be missing.
      for (const bool is_compat : {true, false})
        static_cast<void>(about_system_call(**kernel, follower, call.system_call, {}, is_compat));
    }
    const auto log = log_of(*recorded.log, call.task);
    const Subject subject{.question = std::array{Question::result, Question::time, Question::netlink_error}.at(
                              static_cast<std::size_t>(recorded.log->question)),
                          .system_call = call.system_call};
    for (Finding& finding :
         log ? answer(workspace_, follower, subject, *log, recorded.log->depth) : std::vector<Finding>()) {
      if (subject.question == Question::netlink_error && finding.call.returned.number != call.returned.number) continue;
      add_host_chain(finding.call, call);
      if (!call.system_call.empty()) take_ending(finding.call, call);
      finding.call.stack = call.stack;
      finding.call.stack_problem = call.stack_problem;
      finding.call.wall_time_ns = call.wall_time_ns;
      finding.call.waits = call.waits;
      // The objects were read from the host's memory.
      give_cause(finding.call, {call.reason, call.parties, call.denied_by});
      if (!call.system_call.empty() && !call.arguments.empty()) finding.call.arguments = call.arguments;
      call = std::move(finding.call);
      break;
    }
  }
  std::vector<ImageAddress> waits_in;
  for (const RecordedPlace& place : recorded.waits_in) {
    if (const auto found = images_.find(place)) waits_in.push_back(*found);
  }
  if (waits_in.size() == recorded.waits_in.size()) add_waiting_lines(call, waits_in);
  images_.add_lines(call.stack);
  path_numbers_.assign(call);
  return call;
}

SteppedCall Replay::step(RecordedSteps recorded) {
  if (recorded.log.question != RecordedLog::Question::steps || !can_tell_more(recorded.log))
    return std::move(recorded.call);
  Follower& follower = follower_for(recorded.log);
  const auto log = log_of(recorded.log, recorded.call.task);
  if (!log) return std::move(recorded.call);
  SteppedCall call = steps_of(follower, *log, recorded.log.depth);
  call.caveats.emplace_back(
      "The host took times and registers at branches and behind calls. The time between two goes to one line.");
  return call;
}

}  // namespace probeline
