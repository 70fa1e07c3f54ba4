// What there is to probe: lines, variables and functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probeline/probes.h"

namespace probeline {

struct ListedLine {
  std::uint32_t line = 0;    ///< In the file.
  std::uint32_t number = 0;  ///< As a spec counts it: from the function's declaration, if the range names a function.
  bool probeable = false;
  std::optional<std::string> source;  ///< Its text; missing if that is not available.
  bool traceable =
      false;  ///< A live trace takes it. That holds for every probeable line, and with the source for more.
};

struct Listing {
  std::string function;  ///< Empty for a file.
  std::string file;      ///< As a spec names it.
  std::string path;      ///< Of the source that was read; empty if it was not found.
  std::uint32_t start = 0;
  std::vector<ListedLine> lines;  ///< Without the source, only the probeable ones.
};

/// `range` is `FUNC[@FILE][:START[+COUNT|-END]]`, or the same for a FILE. One listing for each function or file it
/// names.
Result<std::vector<Listing>> list_lines(Session& session, const Target& target, std::string_view range,
                                        const ProbeOptions& options = {});

/// In bytes from a site's symbol.
struct OffsetRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;  ///< Exclusive.
};

struct ListedVariable {
  std::string name;
  std::string type;
  bool available = false;  ///< Whether tracefs can record it, or a member of it, at the site.
  bool external = false;
  std::string reason;               ///< Why it is not available.
  std::vector<OffsetRange> ranges;  ///< Where it has a value.
};

struct SiteVariables {
  Site site;
  std::vector<ListedVariable> variables;
};

struct VariableOptions {
  bool externals = false;  ///< Add the file-scope variables of each site's unit.
  std::string filter = "!__k???tab_* & !__crc_*";
};

/// The variables in scope at each site of a spec.
Result<std::vector<SiteVariables>> list_variables(Session& session, const Target& target, std::string_view spec,
                                                  const VariableOptions& wanted = {}, const ProbeOptions& options = {});

inline constexpr std::string_view usual_functions = "!_* & !*@plt";

/// The target's function symbols, sorted, each spelt as a spec takes it.
Result<std::vector<std::string>> list_functions(Session& session, const Target& target,
                                                std::string_view filter = usual_functions);

}  // namespace probeline
