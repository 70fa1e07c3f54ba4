// The source of one copy of a function, with what holds of it on every path: its variables, its callees, and which
// statement can follow which.
#pragma once

#include <set>

#include "c/macro_table.h"
#include "statements/mapped_function.h"

namespace probeline {

using StatementIds = std::vector<std::uint32_t>;

class ScopeText {
 public:
  /// Null without the source.
  static std::unique_ptr<ScopeText> open(MappedFunction& code, std::uint32_t scope);
  ScopeText(MappedFunction& code, std::uint32_t scope, const SourceGraph& source, const Locals& locals);

  const Syntax& syntax_of(std::uint32_t statement) const { return source[statement].syntax; }
  /// Over at least one edge. Without loops, no edge counts that goes back up.
  bool reaches(std::uint32_t from, std::uint32_t to) const { return reached_[from][to]; }
  bool reaches_without_loops(std::uint32_t from, std::uint32_t to) const { return reached_without_loops_[from][to]; }
  /// Whether a statement lies in the body or an arm of another.
  bool encloses(std::uint32_t outer, std::uint32_t statement) const;

  /// Its number among `locals`, or `none`.
  std::uint32_t variable_named(std::string_view name, std::uint32_t statement) const;
  std::vector<std::uint32_t> parameters() const;
  bool is_used_from(std::uint32_t statement, std::uint32_t variable) const;
  bool assigns(std::uint32_t statement, std::uint32_t variable) const;
  /// For a parameter, that is by its caller.
  bool is_assigned_once(std::uint32_t variable) const;
  /// Whether a statement names a variable, or one that may have been worked out from it.
  bool may_depend_on(std::uint32_t statement, std::string_view variable) const;
  /// What a statement assigns to, as it is written; empty if it is no assignment.
  std::string target_of(std::uint32_t statement) const;
  /// Whether the variable's value may end up in a `return`, or where a pointer points.
  bool may_carry_result(std::string_view variable) const { return carriers_.contains(variable); }

  /// The scope that is inlined straight in this one and holds another; `none` if that one is this function's own code.
  std::uint32_t child_holding(std::uint32_t inner) const;
  /// The copy of a function that a statement has inlined, or `none`. An empty name stands for one that the statement
  /// does not spell.
  std::uint32_t inlined_in(std::uint32_t statement, std::string_view function) const;
  std::string_view name_of(std::uint32_t other_scope) const;
  /// Those that the line table may mean.
  StatementIds statements_at(SourceLine line, std::uint32_t column) const;
  std::string path() const;

  MappedFunction& code;
  const std::uint32_t scope;
  const SourceGraph& source;
  const Locals& locals;

 private:
  void add_carriers_in(const Syntax& value, bool must_be_number);
  void add_carriers_of_assignment(const Syntax& syntax);

  std::vector<std::vector<bool>> reached_, reached_without_loops_;
  std::map<std::string_view, StatementIds> mentions_, assignments_;
  std::set<std::string_view> carriers_;
  std::map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> inlined_;
};

}  // namespace probeline
