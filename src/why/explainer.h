// For --why: from one run of a function, and what is known of a value in it, to the lines that people read.
#pragma once

#include "resolve/points.h"
#include "why/function_run.h"
#include "why/proof.h"

namespace probeline {

/// The function, its arguments, and its path up to the origin, by the line table.
Call explain_origin(const CallLog& log, const FunctionRun& run, const Origin& origin);

/// The same with the source's own statements, if the proof has any.
Call explain_proof(const CallLog& log, const FunctionRun& run, const Origin& origin, const Proof& proof);

/// Unless it is there already.
void add_candidate(Call& call, Decision candidate);

}  // namespace probeline
