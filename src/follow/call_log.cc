#include "follow/call_log.h"

#include <algorithm>

#include "base/cursor.h"

namespace probeline {
namespace {

constexpr std::uint64_t largest_frame = 1 << 20;

using FrameKey = std::pair<const FollowedFunction*, std::uint64_t>;

/// A goroutine's stack moves, so a root's events are known by their journal alone.
FrameKey frame_of(const Event& event) {
  return {event.site->function, event.site->function->is_root ? 0 : event.header.frame};
}

/// Keeps the entries of the invocations that may still be under way.
void drop_older_half(CallLog& log) {
  const auto middle = log.events.end() - CallLog::most_events;
  std::vector<Event> kept;
  std::set<FrameKey> frames;
  for (auto event = std::reverse_iterator(middle); event != log.events.rend(); ++event) {
    if (event->site->is_entry && frames.insert(frame_of(*event)).second) kept.push_back(std::move(*event));
  }
  std::ranges::reverse(kept);
  middle->follows_gap = true;
  kept.insert(kept.end(), std::move_iterator(middle), std::move_iterator(log.events.end()));
  log.events = std::move(kept);
  log.is_whole = false;
}

void find_invocations(CallLog& log) {
  std::map<FrameKey, std::size_t> latest;
  for (std::size_t index = 0; index < log.events.size(); ++index) {
    const Event& event = log.events[index];
    FollowedFunction* function = event.site->function;
    if (function == nullptr || event.site->is_breakpoint) continue;
    // A callee that got its probes during the call may have run some instructions unseen.
    if (!function->is_root && function->attached_ns > log.task.time_ns) continue;
    if (event.site->is_entry) {
      latest[frame_of(event)] = log.invocations.size();
      log.invocations.push_back({function});
    }
    if (const auto own = latest.find(frame_of(event)); own != latest.end())
      log.invocations[own->second].events.push_back(index);
  }
}

/// The entry has noted where the call's output goes, and the exit has read it. It is shown among the arguments.
void move_output_to_entry(CallLog& log) {
  Event& entry = log.events.front();
  const Event& exit = log.events.back();
  const std::optional<Reading>& filled = exit.site->layout.output;
  const auto noted = std::ranges::find(entry.site->layout.readings, filled ? filled->name : "", &Reading::name);
  if (!filled || noted == entry.site->layout.readings.end() || !is_output(*noted)) return;
  std::copy_n(exit.bytes.begin() + filled->offset, size_in_record(*filled), entry.bytes.begin() + noted->offset);
}

void find_paths(CallLog& log) {
  std::vector<std::size_t> gaps_up_to;
  for (const Event& event : log.events)
    gaps_up_to.push_back((gaps_up_to.empty() ? 0 : gaps_up_to.back()) + (event.follows_gap ? 1 : 0));
  for (Invocation& invocation : log.invocations) {
    if (!invocation.function->path_probes) {
      invocation.path = {.instructions = {0, none}, .sighted_at = {0}};
      continue;
    }
    std::vector<Sighting> seen;
    for (std::size_t before = invocation.events.front(); const std::size_t index : invocation.events) {
      const Event& event = log.events[index];
      if (event.site->instruction == function_exit) break;
      Sighting& sighting = seen.emplace_back(Sighting{event.site->instruction});
      if (event.site->layout.branches)
        sighting.next = invocation.function->flow().instructions[sighting.instruction].next[event.header.branches & 1];
      sighting.follows_gap = gaps_up_to[index] != gaps_up_to[std::exchange(before, index)];
    }
    invocation.path = invocation.function->path_probes->reconstruct(seen);
  }
}

}  // namespace

std::vector<Value> Event::values(std::uint32_t tag) const {
  std::vector<Value> values;
  for (const Reading& reading : site->layout.readings) {
    if (reading.tag == tag) values.push_back(decode_value(reading, bytes));
  }
  for (const auto& [its_tag, value] : replayed_values) {
    if (its_tag == tag) values.push_back(value);
  }
  return values;
}

std::vector<std::uint64_t> Event::registers() const {
  const bool is_at_tracepoint = site->function != nullptr && site->function->is_unprobed && !site->is_breakpoint;
  return is_at_tracepoint ? std::vector<std::uint64_t>() : saved_registers();
}

std::vector<std::uint64_t> Event::saved_registers() const {
  if (site->layout.registers_at == 0) return replayed_registers;
  std::vector<std::uint64_t> registers;
  for (const std::uint16_t offset : host_arch().saved_registers)
    registers.push_back(Cursor(bytes, site->layout.registers_at + offset).u64());
  return registers;
}

std::set<std::uint32_t> SparseCall::unreached_in(const FollowedFunction& function) const {
  std::set<std::uint32_t> found;
  const std::vector<Instruction>& instructions = function.flow().instructions;
  for (std::uint32_t index = 0; &function.image() == &root->image() && index < instructions.size(); ++index) {
    if (unreached.contains(instructions[index].address)) found.insert(index);
  }
  return found;
}

std::size_t Invocation::sighting_before(std::size_t position) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(path.sighted_at, position) - path.sighted_at.begin()) - 1;
}

const Event* CallLog::event_at(const Invocation& invocation, std::size_t position) const {
  const std::size_t sighting = invocation.sighting_before(position);
  return invocation.path.sighted_at[sighting] == position ? &events[invocation.events[sighting]] : nullptr;
}

std::pair<std::size_t, std::size_t> CallLog::events_around(const Invocation& invocation, std::size_t position) const {
  const std::size_t sighting = invocation.sighting_before(position);
  const std::size_t first = invocation.events[sighting];
  if (sighting + 1 < invocation.events.size()) return {first, invocation.events[sighting + 1]};
  // A callee's return is not watched. It is over once its frame, or one above it, is another call's.
  const EventHeader& own = entry_of(invocation).header;
  const auto is_later = [&](const Event& event) {
    const bool takes_frame =
        event.site->is_entry && (event.header.value != own.value || event.site->function == invocation.function);
    return event.site->function != nullptr &&
           (event.header.frame == own.frame ? takes_frame : event.header.frame - own.frame < largest_frame);
  };
  const auto end = std::find_if(events.begin() + static_cast<std::ptrdiff_t>(first) + 1, events.end() - 1, is_later);
  return {first, std::min(static_cast<std::size_t>(end - events.begin()), events.size() - 1)};
}

std::span<const Invocation> CallLog::invocations_during(const Invocation& caller, std::size_t position) const {
  const auto [first, end] = events_around(caller, position);
  const auto entry = [](const Invocation& one) { return one.events.front(); };
  return {std::ranges::upper_bound(invocations, first, {}, entry),
          std::ranges::upper_bound(invocations, std::max(first, end - 1), {}, entry)};
}

bool CallLog::returns_behind(const Invocation& invocation, const OpenImage& image, const Instruction& call) const {
  // The sections of a module are placed one by one, so there the address says nothing.
  // Where the processor needs no retpoline, the kernel has put a shorter call in its place.
  const std::uint64_t slack = image.is_in_kernel() && call.target_register() ? call.decoded.size : 1;
  return image.kind == Image::Kind::module || (call.end().value - entry_of(invocation).header.value) % 4096 < slack;
}

// An interrupt, or a callee without probes, may run the same function in the same span of time. Only ours returns to
// the caller's next instruction, or for a tail call to where the caller would have. A return probe changes that for a
// root.
const Invocation* CallLog::started_by(const Invocation& caller, std::size_t position,
                                      const FollowedFunction* callee) const {
  const EventHeader& own = entry_of(caller).header;
  const Instruction& call = caller.instruction_at(position);
  for (const Invocation& one : invocations_during(caller, position)) {
    const EventHeader& entry = entry_of(one).header;
    const bool is_ours =
        call.is_call()
            ? own.frame - entry.frame - 1 < largest_frame && returns_behind(one, caller.function->image(), call)
            : entry.frame == own.frame && (entry.value == own.value || caller.function->is_root);
    if (one.function == callee && is_ours) return &one;
  }
  return nullptr;
}

std::vector<std::string> CallLog::caveats_of(const Invocation& invocation) const {
  if (!invocation.path.has_gaps()) return {};
  if (!is_whole) return {fmt::format("Only the last {} branches were kept.", most_events)};
  return {"Part of the path is unknown: it led where no probe can go, or the kernel missed one."};
}

std::span<const std::uint32_t> CallLog::breakpoints_in(const FollowedFunction& function) const {
  if (!breakpoints || breakpoints->first != &function) return {};
  return breakpoints->second;
}

std::vector<std::uint64_t> CallLog::system_call_arguments() const {
  if (sparse) return sparse->argument_words;
  const Event& entry = events.front();
  const std::vector<std::uint64_t> saved = entry.saved_registers();
  const Arch& arch = *entry.site->function->image().arch;
  if (!entry.site->function->is_unprobed || saved.size() != arch.saved_registers.size()) return {};
  std::vector<std::uint64_t> arguments;
  for (const auto offset : arch.kernel.system_calls->native.saved_arguments) {
    const auto place = std::ranges::find(arch.saved_registers, offset);
    // arm64 keeps a copy of the first argument, whose register still holds it at the call's start.
    arguments.push_back(
        saved[place == arch.saved_registers.end() ? arch.argument_registers.front()
                                                  : static_cast<std::size_t>(place - arch.saved_registers.begin())]);
  }
  return arguments;
}

bool sort_into_invocations(CallLog& log) {
  if (log.events.size() < 2 || !log.events.front().site->is_entry || !log.events.front().site->function->is_root)
    return false;
  find_invocations(log);
  find_paths(log);
  return true;
}

void CallLogReader::add_events(const Journal::Part& part, Unfinished& call) const {
  bool follows_gap = part.number != std::exchange(call.next_part, part.number + 1);
  for (Bytes rest = part.events; rest.size() >= sizeof(EventHeader);) {
    const auto header = Cursor(rest).read<EventHeader>();
    const EventSite& site = sites_.at(header.site);
    const Bytes bytes = rest.first(std::min<std::size_t>(site.layout.size, rest.size()));
    call.log.events.push_back({&site, header, {bytes.begin(), bytes.end()}, std::exchange(follows_gap, false)});
    rest = rest.subspan(bytes.size());
  }
  if (call.log.events.size() > 2 * CallLog::most_events) drop_older_half(call.log);
}

CallLog CallLogReader::peek(const Record& journal) const {
  const auto earlier = unfinished_.find({journal.task.time_ns, journal.task.tid, journal.task.cpu});
  Unfinished call = earlier != unfinished_.end() ? earlier->second : Unfinished{{journal.task}};
  add_events(Journal::Part(journal), call);
  return std::move(call.log);
}

std::optional<CallLog> CallLogReader::take(const Record& record) {
  constexpr std::size_t most_unfinished = 2048;  // Some calls never return.
  const Journal::Part part(record);
  auto node = unfinished_.extract({record.task.time_ns, record.task.tid, record.task.cpu});
  Unfinished call = node ? std::move(node.mapped()) : Unfinished{{record.task}};
  if (part.kind == Journal::Part::Kind::unwanted) return std::nullopt;

  add_events(part, call);
  if (part.kind == Journal::Part::Kind::more_follows) {
    if (unfinished_.size() == most_unfinished) unfinished_.erase(unfinished_.begin());
    unfinished_.emplace(std::tuple(record.task.time_ns, record.task.tid, record.task.cpu), std::move(call));
    return std::nullopt;
  }
  // Without its first part, which was counted as lost, the call has no entry.
  if (!sort_into_invocations(call.log)) return std::nullopt;
  move_output_to_entry(call.log);
  return std::move(call.log);
}

}  // namespace probeline
