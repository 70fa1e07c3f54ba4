// For --why: from one run of a function, and what is known of a value in it, to the lines that people read.
#pragma once

#include "base/errno_names.h"
#include "resolve/points.h"
#include "why/function_run.h"
#include "why/proof.h"

namespace probeline {

/// Errors are the same in an `int` and in a `long`.
inline std::uint64_t widened(std::uint64_t value) {
  return is_error_number(sign_extend(value, 32)) ? static_cast<std::uint64_t>(sign_extend(value, 32)) : value;
}

/// A value in a run, and what is done with it.
struct ValueUse {
  ValueId id;
  std::uint64_t value;
  std::optional<Goal> goal = Goal();   ///< Nothing if the source cannot be asked.
  std::optional<std::size_t> used_at;  ///< Unless it is the result.
  bool is_passed_through = false;      ///< The call there gave it back.
};

Proof prove_in(const FunctionRun& run, const Origin& origin, const ValueUse& use, SourceTexts& texts);

/// The function, its arguments, and its path up to the origin, by the line table.
Call explain_origin(const CallLog& log, const FunctionRun& run, const Origin& origin);

/// The same with the source's own statements, if the proof has any.
Call explain_proof(const CallLog& log, const FunctionRun& run, const Origin& origin, const Proof& proof);

}  // namespace probeline
