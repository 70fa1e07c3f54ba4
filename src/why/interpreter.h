// Works out a statement of the source on the values that the path shows. What those do not settle can go either way, so
// a statement may have several outcomes.
#pragma once

#include "why/call_evidence.h"
#include "why/landmarks.h"

namespace probeline {

/// What is worth showing of one run of a statement.
struct StatementValues {
  std::map<std::string, std::pair<std::uint64_t, Type>> objects;
  std::string operand;                                   ///< Of `a || b` or `a && b`, the one that settled it.
  std::vector<std::pair<std::uint64_t, Type>> compared;  ///< The two sides of the last comparison.
};

/// What it would take for an outcome to have left no landmark.
struct Doubts {
  bool needs_test = false;           ///< It rests on a value that the compiler cannot have known.
  bool is_guessed = false;           ///< The values do not settle it.
  bool tests_unread_memory = false;  ///< No instruction of the path has read what it rests on.
  bool skips_inlined_code = false;   ///< An inlined call has landmarks, and ran none of them.
};

struct StatementOutcome {
  std::uint32_t next = 0;
  SourceVariables variables;
  StatementValues values;
  Doubts doubts;
};

/// One run of a statement, as far as the path shows it.
struct StatementRun {
  std::uint32_t statement = 0;
  std::vector<const Landmark*> landmarks;
  Stretch between_calls;            ///< From after the last call before it, to the first one after it.
  Stretch between_landmarks;        ///< The same for branches too.
  const Landmarks* code = nullptr;  ///< Unless this is null, a call that left no landmark did not happen.
  bool may_read_locations = true;   ///< Whether its place on the path is exact enough for those of variables.
  int helper_depth = 0;             ///< How many inlined calls are being worked out for their result.
};

std::vector<StatementOutcome> run_statement(CallEvidence& evidence, ScopeText& text, const StatementRun& run,
                                            const SourceVariables& variables);

/// The statements that can follow one, going by some variables alone.
StatementIds successors_given(CallEvidence& evidence, ScopeText& text, std::uint32_t statement,
                              const SourceVariables& variables);

}  // namespace probeline
