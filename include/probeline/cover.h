// How often each line of a function ran.
#pragma once

#include "probeline/trace.h"

namespace probeline {

struct CoveredLine {
  std::uint32_t line = 0;
  std::optional<std::string> source;   ///< Missing if it is not available.
  bool has_code = false;               ///< False for a comment, say, and for a line that only continues a test.
  std::optional<std::uint64_t> count;  ///< Missing without code, and where it cannot be known.
  std::uint64_t at_least = 0;          ///< Where hits were missed, and so there is no count: those that were seen.

  /// Nothing without code, and where it cannot be known.
  std::optional<bool> ran() const {
    if (at_least != 0) return true;
    return count ? std::optional(*count != 0) : std::nullopt;
  }
};

struct CoveredFunction {
  std::string function;
  std::string file;
  std::vector<CoveredLine> lines;  ///< Without the source, only those that the line table has a start for.
};

struct Coverage {
  TraceSummary summary;  ///< Its hits are the calls of the functions.
  std::vector<CoveredFunction> functions;
};

struct CoverOptions {
  bool counts = true;  ///< Else a probe goes once it has fired, and a line that ran has only `at_least`.
  std::string patch;   ///< The text of a unified diff, which the source has already. Its added lines are covered too.
  Target target_of_patch;
};

/// Counts in the kernel, over all copies of each `FUNC[@FILE]`, or of the functions of each `FILE[:FIRST-LAST]`. Of a
/// range and a patch, only their own lines are given. A `condition` chooses calls at their entry.
Result<Coverage> cover(Session& session, const std::vector<Request>& functions, const TraceScope& scope,
                       std::string_view condition = {}, const ProbeOptions& options = {},
                       const CoverOptions& more = {});

}  // namespace probeline
