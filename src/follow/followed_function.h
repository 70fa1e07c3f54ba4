// One copy of a function whose calls are followed, and what its probes record.
#pragma once

#include <map>
#include <set>

#include "follow/journal.h"
#include "follow/path_probes.h"
#include "statements/decision_lines.h"
#include "statements/mapped_function.h"

namespace probeline {

/// The tags of readings, besides the scope or the 0 that a variable has.
inline constexpr std::uint32_t argument_tag = none;
inline constexpr std::uint32_t compared_tag = none - 1;

/// Where an indirect call will go, as a probe at or before it can read that.
struct CallTarget {
  std::uint32_t call;
  Expression address;
};

struct FollowedFunction {
  FollowedFunction(MappedFunction& mapped, ResolvedSite site);

  OpenImage& image() const { return code.image(); }
  const FlowGraph& flow() const { return code.flow(); }
  std::string name() const { return entry.function_name(); }
  /// Why its calls cannot be followed, if so.
  Result<void> check() const;
  /// Makes it the entry of a system call, with that call's arguments and result. It fails if no call can be followed.
  Result<void> take_for_system_call(const std::string& name, bool is_compat);
  /// `number` is the return register. There is no value if the function returns none in it.
  std::optional<Value> show_result(std::uint64_t number) const;

  /// Whether its calls can be found from within a caller's.
  bool can_be_callee() const;
  /// What its probe at an instruction reads.
  std::vector<Reading> readings_at(std::uint32_t instruction, bool is_entry) const;
  bool is_inlined_entry() const { return !dispatcher.empty(); }
  /// The instructions that can really make one of its calls: that call itself, or else its likes in the dispatcher.
  std::vector<Instruction> running_copies_of(const Instruction& call) const;
  bool has_probes() const { return attached_ns != 0; }
  bool had_probes_at(std::uint64_t time_ns) const { return has_probes() && attached_ns <= time_ns; }

  MappedFunction& code;
  ResolvedSite entry;
  Reading result;
  std::vector<Reading> arguments;
  /// The instructions to watch besides those that tell the path, with what to read at each.
  std::map<std::uint32_t, std::vector<Reading>> wanted_instructions;

  std::map<std::uint32_t, CallTarget> targets;  ///< The key is the probe's instruction.
  /// If a root has marks, a call is wanted only where one of them is not zero at its instruction.
  std::map<std::uint32_t, Expression> marks;

  bool is_root = false;
  /// This root is a system call's entry that no probe sees. Its calls begin and end at the two tracepoints.
  bool is_unprobed = false;
  std::vector<Instruction> dispatcher;  ///< The function whose inlined copy runs in place of this entry, if one does.
  std::string system_call;              ///< If it is the entry of one.
  /// The instructions that have hardware breakpoints now. For one call, ask `CallLog::breakpoints_in`.
  std::vector<std::uint32_t> breakpoints;
  bool has_unprobed_copies = false;       ///< What was asked about a root may also run elsewhere.
  std::optional<PathProbes> path_probes;  ///< It is set once the function has its probes.
  std::uint64_t attached_ns = 0;
  bool is_dropped = false;  ///< It lacks its probes for their cost, and counts as having some that no call has met.
};

/// One probe of a followed function.
struct EventSite {
  FollowedFunction* function;  ///< Null for an event that holds a stack.
  std::uint32_t instruction;   ///< `function_exit` for a root's exit outside its own code.
  /// Its value is the return address at the entry, the distance to the target at an indirect call or jump, and else
  /// the register of return values.
  EventLayout layout;
  bool is_entry = false;
  bool is_breakpoint = false;
  std::uint32_t call = none;  ///< The instruction whose target it tells.

  bool has_result() const { return !is_entry && call == none; }
};

/// The entry of the function that starts at an address, if one does.
std::optional<ResolvedSite> entry_at(OpenImage& image, LinkAddress address);

/// The type of a function's result, with its value taken from a register's.
std::optional<Value> show_result(const Reading& result, std::uint64_t number);

/// As an `int` that a function returns.
Value show_error(std::uint64_t number);
/// A system call's result is a `long`, whatever it is declared as.
Reading plan_system_call_result(const Arch& arch);
Value show_system_call_result(std::int64_t number);

/// Where a call or tail call goes, if its bytes do not say. Null if they do, or if no probe can find out.
Expression hidden_target(const MappedFunction& function, std::uint32_t instruction);

}  // namespace probeline
