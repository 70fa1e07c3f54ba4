// Which variables have held a value. A variable's location names a register only for some instructions, but the value
// in it is the same wherever it has been moved.
#pragma once

#include <map>
#include <set>

#include "code/ssa_form.h"
#include "resolve/open_image.h"

namespace probeline {

struct Binding {
  const Variable* variable;
  std::uint32_t scope;
  std::int64_t offset;      ///< What the variable has more than the term.
  std::uint64_t part = 0;   ///< It is these bytes into the variable that have the value.
  bool is_address = false;  ///< The value is where the variable is.
  bool is_narrow = false;
  friend bool operator==(const Binding&, const Binding&) = default;
};

class Bindings {
 public:
  /// All of them have to outlive it.
  Bindings(OpenImage& image, const Position& entry, const FlowGraph& flow, const SsaForm& values)
      : image_(image), entry_(entry), flow_(flow), values_(values) {}

  /// Reads the variables of a scope, once. Without DWARF, `none` is the function.
  void add_scope(std::uint32_t scope);
  std::span<const Binding> of(Definition term) const;

  /// Also where that is a register at the entry, or a slot of the frame.
  std::optional<SymbolicValue> value_at(const Variable& variable, std::uint32_t instruction);

  enum class Standing { holds, unknown, holds_another };
  Standing standing_at(const Binding& binding, Definition term, std::uint32_t instruction);

 private:
  std::optional<SymbolicValue> evaluate(const Expression& expression, std::uint32_t instruction, int depth = 0);
  std::vector<std::pair<Definition, Binding>> bound_at(const Variable& variable, std::uint32_t scope,
                                                       const Storage& storage, std::uint32_t instruction);

  OpenImage& image_;
  const Position& entry_;
  const FlowGraph& flow_;
  const SsaForm& values_;
  std::set<std::uint32_t> scopes_;
  std::map<Definition, std::vector<Binding>> by_term_;
};

}  // namespace probeline
