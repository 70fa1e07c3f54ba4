#include "why/log_recorder.h"

namespace probeline {

RecordedPlace LogRecorder::place_of(const FollowedFunction& function, std::uint32_t instruction) {
  return recorder_.place_of(function.image(), function.flow().instructions[instruction].address);
}

const LogRecorder::Known& LogRecorder::known(const FollowedFunction& function,
                                             const std::vector<std::uint32_t>& breakpoints) {
  const auto [entry, is_new] =
      functions_.try_emplace({&function, function.attached_ns, breakpoints}, Known{count_of(functions_), breakpoints});
  if (!is_new) return entry->second;
  std::vector<std::uint32_t>& watched = entry->second.watched;
  for (std::uint32_t instruction = 0; instruction < function.flow().instructions.size(); ++instruction) {
    if (function.path_probes && function.path_probes->is_watched(instruction)) watched.push_back(instruction);
  }
  RecordedFunction recorded{place_of(function, 0), function.is_root, function.attached_ns, {}, function.is_unprobed};
  for (const std::uint32_t instruction : watched) recorded.probes.push_back(place_of(function, instruction));
  recorder_.add(std::move(recorded));
  return entry->second;
}

void LogRecorder::fill_stack(const Event& event, RecordedEvent& recorded) {
  recorded.kind = event.header.site == Journal::sample ? RecordedEvent::Kind::sample : RecordedEvent::Kind::sleep;
  for (const RuntimeAddress address : follower_.stack_in(event)) {
    recorded.words.push_back(address.value);
    recorder_.note_address(address - 1);
  }
  recorded.value = sizeof(std::uint64_t) * recorded.words.size();
}

void LogRecorder::fill_instruction(const CallLog& log, const Event& event, RecordedEvent& recorded) {
  using enum RecordedEvent::Kind;
  const EventSite& site = *event.site;
  const Known& function = site.is_breakpoint ? known(*site.function, log.breakpoints->second) : known(*site.function);
  recorded.kind = site.is_breakpoint                  ? breakpoint
                  : site.is_entry                     ? entry
                  : site.instruction == function_exit ? exit
                                                      : step;
  recorded.function = function.number;
  recorded.probe = static_cast<std::uint32_t>(std::ranges::lower_bound(function.watched, site.instruction) -
                                              function.watched.begin());
  recorded.has_result = site.has_result();
  if (site.layout.branches) recorded.branches = event.header.branches != 0;
  recorded.words = event.saved_registers();
  for (const Reading& reading : site.layout.readings) {
    auto& values = reading.tag == argument_tag   ? recorded.arguments
                   : reading.tag == compared_tag ? recorded.compared
                                                 : recorded.variables;
    values.push_back(decode_value(reading, event.bytes));
  }
  if (const FollowedFunction* callee = follower_.target_of(event))
    recorded.target = {place_of(*site.function, site.call),
                       recorder_.place_of(callee->image(), callee->entry.address())};
}

RecordedLog LogRecorder::record(const CallLog& log, RecordedLog::Question question, unsigned depth) {
  RecordedLog recorded{question, depth, log.is_whole};
  // That a function with probes was not seen to run is evidence too.
  for (const FollowedFunction* function : follower_.probed_functions()) known(*function);
  if (log.breakpoints) recorded.breakpoints = known(*log.breakpoints->first, log.breakpoints->second).number;
  for (bool follows_gap = false; const Event& event : log.events) {
    follows_gap |= event.follows_gap;
    if (event.site->is_breakpoint && !log.breakpoints) continue;
    const EventHeader& header = event.header;
    recorded.events.push_back({.is_marked = header.is_marked != 0,
                               .follows_gap = std::exchange(follows_gap, false),
                               .frame = header.frame,
                               .value = header.value,
                               .time_ns = header.time_ns,
                               .off_cpu_ns = header.off_cpu_ns});
    event.site->function == nullptr ? fill_stack(event, recorded.events.back())
                                    : fill_instruction(log, event, recorded.events.back());
  }
  return recorded;
}

std::optional<RecordedLog> LogRecorder::record(const CallLog& log, Subject::Question question, unsigned depth) {
  using enum RecordedLog::Question;
  if (question == Subject::Question::arrival) return std::nullopt;
  return record(log,
                question == Subject::Question::result ? result
                : question == Subject::Question::time ? time
                                                      : netlink_error,
                depth);
}

}  // namespace probeline
