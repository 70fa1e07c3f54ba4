// The events of one call as they come out of its journal, sorted into the invocations of it and its callees.
#pragma once

#include <deque>

#include "code/path_values.h"
#include "follow/followed_function.h"

namespace probeline {

struct Event {
  const EventSite* site;
  EventHeader header;
  std::vector<std::uint8_t> bytes;
  bool follows_gap = false;

  // From a recording, which has these in place of bytes.
  bool is_replayed = false;
  std::vector<std::pair<std::uint32_t, Value>> replayed_values;
  std::vector<std::uint64_t> replayed_registers;
  FollowedFunction* replayed_target = nullptr;

  /// Decodes the readings that have this tag.
  std::vector<Value> values(std::uint32_t tag = 0) const;
  /// The registers before the instruction ran, by their DWARF numbers; empty if they were not kept.
  std::vector<std::uint64_t> registers() const;
  /// At the tracepoints of a system call these are the program's, and `registers` is empty. Elsewhere the two agree.
  std::vector<std::uint64_t> saved_registers() const;
};

/// Instructions of one kernel function that takes no kprobe, for hardware breakpoints.
using Breakpoints = std::pair<FollowedFunction*, std::vector<std::uint32_t>>;

/// One run of one followed function.
struct Invocation {
  FollowedFunction* function;
  std::vector<std::size_t> events;  ///< The first is its entry.
  Path path;                        ///< Its sightings are the events, up to one at an exit elsewhere.

  const Instruction& instruction_at(std::size_t position) const {
    return function->flow().instructions[path.instructions[position]];
  }
  /// The number among `events` of the last one at or before a position.
  std::size_t sighting_before(std::size_t position) const;
};

/// All that is known of a system call that ran without a journal.
struct SparseCall {
  struct Frame {
    FollowedFunction* function;
    std::vector<std::uint32_t> instructions;  ///< It was at one of these: a call, or in the last frame the error site.
    KnownBits callees_result;
  };
  FollowedFunction* root;
  std::uint64_t result;
  std::vector<Value> arguments;
  std::uint64_t saved_registers;  ///< This is the address of the program's.
  std::vector<std::uint64_t> argument_words;
  std::set<LinkAddress> unreached;  ///< These are the kernel's error sites that it did not pass.

  std::vector<Frame> frames;  ///< They lead from the root to an error site that it did pass, if there is one.
  Observation registers;
  std::uint64_t flags = 0;
  bool was_site_hit_once = false;

  std::set<std::uint32_t> unreached_in(const FollowedFunction& function) const;
};

struct CallLog {
  static constexpr std::size_t most_events = 65536;  ///< A longer call keeps its last events.

  Task task;
  std::vector<Event> events;
  std::vector<Invocation> invocations;  ///< They are sorted by entry, so the call's own is the first.
  bool is_whole = true;
  std::vector<StackFrame> stack;  ///< It is taken at the return, if it was asked for.
  std::string stack_problem;
  /// Their events are among `events`, and belong to no invocation.
  std::optional<Breakpoints> breakpoints;

  std::optional<SparseCall> sparse;  ///< With this, there are no events.

  const Invocation& root() const { return invocations.front(); }
  std::vector<Value> root_arguments() const { return sparse ? sparse->arguments : arguments_of(root()); }
  const Event& entry_of(const Invocation& invocation) const { return events[invocation.events.front()]; }
  /// Null if the instruction at that position had no probe.
  const Event* event_at(const Invocation& invocation, std::size_t position) const;
  std::vector<Value> arguments_of(const Invocation& invocation) const {
    return entry_of(invocation).values(argument_tag);
  }
  /// The last event up to a position, and the first after it, which for a callee's last instructions is a caller's.
  std::pair<std::size_t, std::size_t> events_around(const Invocation& invocation, std::size_t position) const;
  /// All that began between those two.
  std::span<const Invocation> invocations_during(const Invocation& caller, std::size_t position) const;
  bool returns_behind(const Invocation& invocation, const OpenImage& image, const Instruction& call) const;
  /// The invocation of `callee` that the call or tail call at a position started; null if it was not seen.
  const Invocation* started_by(const Invocation& caller, std::size_t position, const FollowedFunction* callee) const;
  /// What is not known of an invocation's path.
  std::vector<std::string> caveats_of(const Invocation& invocation) const;
  /// The instructions of a function without probes at which breakpoints were in force during all of this call.
  std::span<const std::uint32_t> breakpoints_in(const FollowedFunction& function) const;
  /// The six argument registers of a system call that is sparse, or whose root `is_unprobed`; empty for any other call.
  std::vector<std::uint64_t> system_call_arguments() const;
};

/// Fills in the invocations. False if the events do not start with a root's entry.
bool sort_into_invocations(CallLog& log);

/// Puts the parts of journals together.
class CallLogReader {
 public:
  explicit CallLogReader(const std::deque<EventSite>& sites) : sites_(sites) {}

  /// Returns the log of a wanted call once its last part has come.
  std::optional<CallLog> take(const Record& record);
  /// The events so far of a call that is under way, given what is still in its journal. It has no invocations.
  CallLog peek(const Record& journal) const;

 private:
  struct Unfinished {
    CallLog log;
    std::uint32_t next_part = 0;
  };

  void add_events(const Journal::Part& part, Unfinished& call) const;

  const std::deque<EventSite>& sites_;
  std::map<std::tuple<std::uint64_t, int, std::uint32_t>, Unfinished>
      unfinished_;  ///< The key is time, thread and CPU.
};

}  // namespace probeline
