// The lines of a function's source, as edges in all the copies that were made of it.
#pragma once

#include "resolve/selection.h"
#include "statements/mapped_function.h"

namespace probeline {

/// One copy of a function.
struct Instance {
  MappedFunction* code;
  std::uint32_t scope;
};

struct PlacedEdge {
  Instance instance;
  Edge edge;
};

/// Of one statement, or of a line that the line table alone has to stand for.
struct RunsWith {
  std::vector<PlacedEdge> sure;
  std::vector<PlacedEdge> doubtful;
};

/// The statement that calls an inlined copy.
struct CallingStatement {
  RunsWith runs;
  bool is_at_most_once = false;  ///< For each run of the statement. A macro may call any number of times.
  bool is_once = false;
};

/// What tells how often the statements of one copy ran.
struct Copy {
  const StatementMap* map = nullptr;  ///< Null if the copy left no code that shows its runs.
  std::vector<RunsWith> statements;
  std::optional<CallingStatement> call;
};

/// One function of the source.
struct SourceFunction {
  std::string name;
  std::string file;
  std::string path;
  std::uint32_t first_line = 0;
  std::vector<Instance> instances;
  const SourceGraph* source = nullptr;     ///< Null if it is not available, or is not C.
  std::vector<Copy> copies;                ///< Those that are matched with `source`.
  std::map<std::uint32_t, RunsWith> rows;  ///< By line, for the copies that have no map.
  bool lacks_copies = false;               ///< It has others than `instances`, which may run too.
};

/// A site for each copy of the selected functions. Its position is just some place in the real function.
Sites copies_of(OpenImage& image, const Selection& selection);

/// `keeps` says whether the copy at a site is wanted.
std::vector<SourceFunction> find_source_functions(OpenImage& image, const std::vector<Selection>& selections,
                                                  MappedFunctions& functions,
                                                  const std::function<bool(const ResolvedSite&)>& keeps);

}  // namespace probeline
