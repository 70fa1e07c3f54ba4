// One out-of-line function with its control flow, and the statement map of each function that is inlined in it.
#pragma once

#include <memory>

#include "code/ssa_form.h"
#include "resolve/open_image.h"
#include "resolve/site.h"
#include "statements/statement_map.h"
#include "variables/value_names.h"

namespace probeline {

class MappedFunction {
 public:
  /// `position` is anywhere in the function.
  MappedFunction(OpenImage& image, const Position& position);

  OpenImage& image() const { return image_; }
  const Position& entry() const { return entry_; }
  const Unit& unit() const { return *entry_.unit; }
  const FlowGraph& flow() const { return flow_; }
  Position position_of(std::uint32_t instruction) const;
  /// The innermost scope that has an instruction.
  std::uint32_t scope_at(std::uint32_t instruction);
  /// Whether a name that is called is a function, rather than a macro. One that left no code is taken for a macro.
  bool is_function(std::string_view name) const;
  const SsaForm& values() const;
  ValueNames& names();

  /// Null if the function's text is not available, or is not C.
  const SourceGraph* source_of(std::uint32_t scope);
  /// Null without the source, and if the code is too complex to match with it.
  const StatementMap* map_of(std::uint32_t scope);

 private:
  OpenImage& image_;
  FlowGraph flow_;
  Position entry_;
  mutable std::optional<SsaForm> values_;
  std::optional<ValueNames> names_;
  std::vector<std::uint32_t> scopes_;                            ///< By instruction.
  std::map<std::uint32_t, std::optional<SourceGraph>> sources_;  ///< By function.
  std::map<std::uint32_t, std::optional<StatementMap>> maps_;    ///< By scope.
};

/// Builds each function once.
class MappedFunctions {
 public:
  MappedFunction& at(OpenImage& image, const Position& position);

 private:
  std::map<const Symbol*, std::shared_ptr<MappedFunction>> by_part_;
};

}  // namespace probeline
