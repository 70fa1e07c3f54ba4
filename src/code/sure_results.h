// What a function is sure to return once it has come to an instruction, and the instructions that only a failing call
// runs.
#pragma once

#include <set>

#include "code/machine_state.h"
#include "code/result_sources.h"

namespace probeline {

/// The bits that the result has on every path from an instruction on that passes none of `avoided`. The state is that
/// before the instruction.
KnownBits sure_result(const CodeContext& code, std::uint32_t instruction, MachineState state,
                      const std::set<std::uint32_t>& avoided);
/// The same for the paths that follow a call.
KnownBits sure_result_after(const CodeContext& code, std::uint32_t call, KnownBits callees_result,
                            const std::set<std::uint32_t>& avoided);

/// For each wanted error that the function makes, the first instruction after which it is sure to be returned, unless
/// calls that succeed run that too. An error that is set ahead and then jumps to a common exit has none.
std::set<std::uint32_t> find_error_sites(const CodeContext& code, const ResultSources& sources,
                                         const std::function<bool(std::int64_t)>& is_wanted);

/// The branches that lead to an instruction, but cannot have with these registers and flags. The flags are the
/// processor's.
std::set<std::uint32_t> branches_ruled_out(const CodeContext& code, std::uint32_t instruction,
                                           const Observation& before, std::uint64_t flags);

/// A state in the middle of a function, of which only these registers are known.
MachineState state_with(const CodeContext& code, const Observation& seen, std::uint64_t wanted = 0);

}  // namespace probeline
