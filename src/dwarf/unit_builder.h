#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "model/unit.h"

namespace probeline {

/// Takes what DWARF says, in the order that it says it, and works out the rest of a Unit.
class UnitBuilder {
 public:
  /// The same path gives the same number. `shown` is the end of `full`.
  std::uint32_t add_file(const std::string& full, std::size_t shown_from = 0, const Md5& md5 = {});
  /// A nested function or lambda does not end the lines of the function that it is written in.
  std::uint32_t add_function(std::string_view name, std::string_view linkage_name, SourceLine declaration,
                             bool is_nested);
  void mark_nested(std::uint32_t function) { is_nested_[function] = true; }

  /// Takes `scope`'s die, function, parent, call and entry. Each parent comes before its children.
  std::uint32_t add_scope(Scope scope, std::span<const Range> ranges);

  /// Rows of ascending addresses, the last of which ends the sequence.
  void add_sequence(std::span<const Row> sequence);

  /// Go gives a function no line, but its first row has that of its `func`.
  void declare_functions_by_first_rows();

  Unit finish();

 private:
  void bound_functions();
  void order_scopes();
  void widen_parents();
  void collect_bodies();
  void order_rows(const Unit& unit);
  void add_statements_of_clang(const Unit& unit);

  std::vector<char> pool_;
  std::vector<SourceFile> files_;
  std::unordered_map<std::string, std::uint32_t> file_numbers_;
  std::vector<Function> functions_;
  std::vector<bool> is_nested_;
  std::vector<Scope> scopes_;
  std::vector<Range> ranges_;
  std::vector<Body> bodies_;
  std::vector<Row> rows_;
  std::vector<std::pair<std::size_t, std::size_t>> sequences_;  ///< The first row and count of each.
};

}  // namespace probeline
