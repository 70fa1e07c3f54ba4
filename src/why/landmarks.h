// The branches and calls on a path, each with the statements that it can belong to. The line table names one, but a
// compiler that merges the code of two statements keeps only one line. So all that it could have merged are owners too.
#pragma once

#include "code/path_values.h"
#include "why/scope_text.h"

namespace probeline {

struct Landmark {
  std::size_t position = 0;
  bool is_call = false;
  std::string_view callee;     ///< Empty for an indirect call.
  std::uint32_t child = none;  ///< The inlined call that it is part of.
  StatementIds owners;
  bool is_optional = false;  ///< No statement has to account for it.
  /// Of a branch: the statements whose own branch would have come next on another edge.
  StatementIds passed_by;

  bool may_belong_to(std::uint32_t statement) const { return std::ranges::count(owners, statement) != 0; }
};

/// What a path through the source has to agree with, besides the values.
enum class Witnesses { branches_and_calls, calls, nothing };

class Landmarks {
 public:
  explicit Landmarks(ScopeText& text);

  std::vector<Landmark> along(const Path& path, Stretch stretch, Witnesses witnesses) const;
  /// Whether the line table gives a statement a branch, on any path.
  bool has_branch(std::uint32_t statement) const { return branch_counts_[statement] != 0; }
  /// The same for an inlined call, and a branch or a call.
  bool has_landmark(std::uint32_t child) const { return children_with_code_.contains(child); }
  /// Whether a statement that calls this function is sure to run an instruction that does.
  bool is_called(std::string_view function) const { return callees_.contains(function); }

 private:
  Landmark as_filed(std::uint32_t instruction) const;
  void add_other_owners(Landmark& landmark, bool is_inside_call) const;
  void drop_owners_of_other_operands(Landmark& branch, std::uint32_t instruction) const;
  bool lacks_branch(std::uint32_t statement) const;
  bool may_be_joined(std::uint32_t test, std::uint32_t other) const;
  StatementIds next_branches(std::uint32_t instruction) const;

  ScopeText& text_;
  std::map<std::uint32_t, Landmark> filed_;  ///< By instruction.
  std::vector<unsigned> branch_counts_;
  std::vector<bool> has_call_;
  std::set<std::string_view> callees_;
  std::set<std::uint32_t> children_with_code_;
};

}  // namespace probeline
