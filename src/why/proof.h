// Where the source made a value, on the paths through it that agree with the path through the code. That goes on into
// inlined calls, and out again where one gives back what it was passed.
#pragma once

#include "probeline/trace.h"
#include "why/reasons.h"

namespace probeline {

struct SourceAnswer : Reason {
  /// Never `inlined_call`. With a kind other than `constant`, `made_at` is just where the value came into the function.
  Provenance provenance;
  Witnesses witnesses = Witnesses::branches_and_calls;

  bool is_own_constant() const { return provenance.kind == Provenance::Kind::constant; }
};

struct Proof {
  std::vector<SourceAnswer> answers;  ///< If there are several, the evidence does not tell them apart.
  std::string obstacle;               ///< Why there is none, as a sentence.
  bool refutes_source = false;
  bool fits_no_path = false;  ///< The values along this path of the code allow none through the source.

  bool is_certain() const { return answers.size() == 1 && answers.front().is_own_constant(); }
  /// For another path that the code may have taken.
  void add(const Proof& other);
};

/// `arguments` are those of the real function, by name. An arrival is in `scope`, and the path counts up to `end`.
Proof prove(CallEvidence& evidence, Goal goal, const std::vector<Value>& arguments, std::uint32_t scope = none,
            std::size_t end = SIZE_MAX);

}  // namespace probeline
