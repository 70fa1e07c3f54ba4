// Which functions and lines a request for coverage means: a function, a glob, a file, a range or a patch.
#pragma once

#include <set>

#include "session/live_sites.h"

namespace probeline {

struct CoverSubject {
  SourceFunction function;
  std::optional<std::set<std::uint32_t>> lines;  ///< Only these were asked for.
  bool is_named = true;                          ///< Else a glob or a whole file has it.
};

Result<std::vector<CoverSubject>> subjects_of_request(Workspace& workspace, const Request& request,
                                                      const TraceScope& scope, const ProbeOptions& options,
                                                      MappedFunctions& mapped);
Result<std::vector<CoverSubject>> subjects_of_patch(Workspace& workspace, const Target& target, std::string_view patch,
                                                    const TraceScope& scope, const ProbeOptions& options,
                                                    MappedFunctions& mapped);

}  // namespace probeline
