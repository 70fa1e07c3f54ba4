// One run of a function in a log, with the values along its path. If the function takes no probes, the path is one that
// it can have taken.
#pragma once

#include <memory>

#include "follow/follower.h"
#include "why/origin.h"

namespace probeline {

CodeContext context_of(const FollowedFunction& function);

class FunctionRun {
 public:
  /// One with probes. `caller` has to outlive it.
  FunctionRun(Follower& follower, const CallLog& log, const Invocation& invocation, std::optional<std::uint64_t> result,
              const FunctionRun* caller = nullptr, std::size_t called_at = 0);

  /// The runs that a function without probes can have had, together over all the edges that it can have taken. Nothing
  /// if there are too many. It is the root's own function if `caller` is null.
  static std::optional<std::vector<FunctionRun>> infer(Follower& follower, const CallLog& log,
                                                       FollowedFunction& function, std::uint64_t result,
                                                       const FunctionRun* caller, std::size_t called_at);

  FollowedFunction& function() const { return *function_; }
  const CodeContext& code() const { return code_; }
  const Path& path() const { return path_; }
  const PathValues& values() const { return *values_; }
  const std::vector<Value>& arguments() const { return arguments_; }
  const Instruction& instruction_at(std::size_t position) const {
    return code_.flow.instructions[path_.instructions[position]];
  }
  ValueId result() const;
  /// Null for the root.
  const FunctionRun* caller() const { return caller_; }
  std::size_t called_at() const { return called_at_; }
  /// Null if the path is inferred.
  const Invocation* invocation() const { return invocation_; }
  /// Null unless a probe or a breakpoint saw that instruction.
  const Event* event_at(std::size_t position) const;
  /// Null if it is not known where the call at a position went.
  FollowedFunction* callee_at(std::size_t position) const;
  /// Null unless that callee had probes.
  const Invocation* started_at(std::size_t position) const;
  std::vector<Value> arguments_passed_at(std::size_t position, const FollowedFunction& callee) const;
  bool was_seen_at(std::size_t position) const { return seen_at(position) != nullptr; }

  /// Makes this inferred run stand for another too. Each has the same call at its position, and of what that is passed,
  /// only what they share is then known.
  void stand_for(const FunctionRun& other, std::optional<std::pair<std::size_t, std::size_t>> calls);
  bool stands_for_others() const { return stands_for_others_; }

 private:
  /// What was seen of a function without probes: the entry of a callee, or else a breakpoint's event.
  struct Seen {
    std::size_t event;
    const Invocation* callee = nullptr;
    std::optional<std::size_t> frame = {};  ///< In a sparse log, this takes the place of both.
  };
  friend class GlimpseFinder;

  FunctionRun(Follower& follower, const CallLog& log, FollowedFunction& function, Path path);
  Observation passed_at(std::size_t position) const;
  std::pair<std::size_t, std::size_t> events_around(std::size_t position) const;
  const Seen* seen_at(std::size_t position) const;

  Follower* follower_;
  const CallLog* log_;
  FollowedFunction* function_;
  const Invocation* invocation_ = nullptr;
  const FunctionRun* caller_ = nullptr;
  std::size_t called_at_ = 0;
  CodeContext code_;
  Path path_;
  std::optional<PathValues> values_;
  std::vector<Value> arguments_;
  std::vector<KnownMemory> memory_at_entry_;
  std::vector<Seen> seen_;  ///< By sighting.
  bool stands_for_others_ = false;
  std::map<std::size_t, Observation> shared_arguments_;  ///< The key is the call's position.
  std::pair<std::size_t, std::size_t> events_;           ///< It ran between these two.
};

}  // namespace probeline
