#include "statements/evidence.h"

#include <algorithm>
#include <set>

#include "resolve/line_scopes.h"
#include "statements/joined_tests.h"

namespace probeline {
namespace {

using StatementKind = Statement::Kind;

/// Clang calls each new line a statement, and so does GCC without optimization.
bool has_markers(std::span<const Row> rows) {
  return std::ranges::none_of(rows, [](const Row& row) { return row.ends_prologue != 0; }) &&
         std::ranges::any_of(rows, [](const Row& row) { return row.is_statement == 0 && row.ends_sequence == 0; });
}

/// What the kernel's build adds to a function has the line of whatever came before.
bool is_instrumentation(const Instruction& instruction) {
  return instruction.callee == "__fentry__" || instruction.callee == "_mcount" ||
         instruction.callee == "__stack_chk_fail";
}

bool is_select(const Instruction& instruction) {
  return std::ranges::any_of(instruction.operations, [](const MicroOperation& operation) {
    return operation.opcode == Opcode::select || operation.opcode == Opcode::condition;
  });
}

/// What the kernel's `guard`, `CLASS` and `__free` run at the end of a block has the line of their declaration.
bool is_cleanup(std::string_view callee) {
  return (callee.starts_with("class_") && callee.ends_with("_destructor")) || callee.starts_with("__free_");
}

/// Skips what only passes control on.
std::uint32_t past_jumps(const SourceGraph& source, std::uint32_t at) {
  for (std::uint32_t steps = 0; steps < source.size() && source[at].next.size() == 1; ++steps) {
    const StatementKind kind = source[at].kind;
    if (kind != StatementKind::label && kind != StatementKind::jump && kind != StatementKind::declaration) break;
    at = source[at].next.front();
  }
  return at;
}

/// Whether the code after two statements may be the same, as it must be for a compiler to merge them.
bool go_on_alike(const SourceGraph& source, std::uint32_t a, std::uint32_t b, int depth = 0) {
  constexpr int deepest = 8;
  return std::ranges::equal(source[a].next, source[b].next, [&](std::uint32_t left, std::uint32_t right) {
    left = past_jumps(source, left);
    right = past_jumps(source, right);
    const bool both_leave = source[left].next == Statements{SourceGraph::outside} &&
                            source[right].next == source[left].next &&
                            source[left].callees() == source[right].callees();
    return left == right || both_leave ||
           (depth < deepest && source[left].is_like(source[right]) && go_on_alike(source, left, right, depth + 1));
  });
}

class EvidenceFinder {
 public:
  EvidenceFinder(MappedFunction& function, std::uint32_t scope, const SourceGraph& source)
      : function_(function),
        flow_(function.flow()),
        unit_(function.unit()),
        scope_(scope),
        source_(source),
        definition_(unit_.function_of(scope)),
        name_(unit_.text(definition_.name)) {
    for (std::uint32_t index = SourceGraph::header + 1; index < source.size(); ++index) {
      for (const std::string_view callee : source[index].callees()) callers_[callee].push_back(index);
    }
  }

  std::optional<Evidence> find() {
    const bool is_inlined = unit_.scopes[scope_].is_inlined();
    found_.has_markers = has_markers(unit_.rows.all());
    found_.can_reenter = is_inlined || callers_.contains(name_);
    for (std::uint32_t index = 0; index < flow_.instructions.size(); ++index) read_instruction(index);
    if (shown_.empty() && !source_[SourceGraph::header].has(name_)) return std::nullopt;
    if (is_inlined) {
      found_.first = SourceGraph::outside;
      mark_entry_if_unseen();
    } else if (function_.entry().is_in_piece) {
      found_.first = first_marked();
      if (found_.first == none) return std::nullopt;
      found_.has_pieces = true;
    }
    tell_joined_tests_apart(function_, scope_, source_, found_);
    add_twins();
    share_surplus_branches();
    find_absent();
    sort_unique(found_.storing);
    sort_unique(found_.repeated);
    return std::move(found_);
  }

 private:
  struct Place {
    std::uint32_t statement = none;
    std::uint32_t callee_scope = none;
  };

  bool is_inside(std::uint32_t scope) const { return scope >= scope_ && scope < unit_.scopes[scope_].end; }

  bool is_own(std::uint32_t scope) const {
    while (scope != scope_ && scope != none && unit_.scopes[scope].is_piece) scope = unit_.scopes[scope].parent;
    return scope == scope_;
  }

  /// Code of an inlined call belongs to the statement that has the call.
  Place place_of(std::uint32_t scope, const Row& row) const {
    Place place;
    SourceLine line = row.source();
    std::uint32_t column = row.column;
    for (; !is_own(scope); scope = unit_.scopes[scope].parent) {
      place.callee_scope = scope;
      line = unit_.scopes[scope].call;
      column = unit_.scopes[scope].call_column;
    }
    place.statement = definition_.owns(line) ? source_.at({line.line, column}) : none;
    if (place.statement == none) return place;
    // The prologue and epilogue are shared by all paths, and a label has no code.
    const Statement& statement = source_[place.statement];
    const std::string_view callee =
        place.callee_scope == none ? "" : unit_.text(unit_.function_of(place.callee_scope).name);
    if (statement.kind == StatementKind::label || statement.kind == StatementKind::end ||
        (is_cleanup(callee) && !statement.has(callee)))
      place.statement = none;
    return place;
  }

  /// For a copy with neither an anchor nor a marker, DWARF's entry address is all that there is.
  void mark_entry_if_unseen() {
    const auto is_outside = [](const auto& entry) { return has(entry.second.statements, SourceGraph::outside); };
    const std::uint32_t entry = flow_.instruction_at(unit_.scopes[scope_].entry);
    if (entry != none && !found_.has_marked_entry && std::ranges::all_of(found_.anchors, is_outside))
      found_.witnesses.emplace(entry, Witness{Witness::Kind::marker, SourceGraph::header});
  }

  /// The statement of the first marker or anchor that the code comes to; `none` if there is no such one.
  std::uint32_t first_marked() const {
    for (std::uint32_t at = 0, steps = 0; at != function_exit && steps < flow_.instructions.size(); ++steps) {
      const auto [first, end] = found_.witnesses.equal_range(at);
      for (auto entry = first; entry != end; ++entry) {
        const Witness& witness = entry->second;
        if (witness.kind == Witness::Kind::marker && witness.statement != SourceGraph::header) return witness.statement;
      }
      const auto anchor = found_.anchors.find(at);
      if (anchor != found_.anchors.end() && !anchor->second.statements.empty())
        return anchor->second.statements.front();
      if (flow_.instructions[at].next.size() != 1) break;
      at = flow_.instructions[at].next.front();
    }
    return none;
  }

  void add_witness(std::uint32_t instruction, Witness::Kind kind, std::uint32_t statement) {
    if (statement == none || (statement == SourceGraph::header && kind != Witness::Kind::marker)) return;
    found_.witnesses.emplace_hint(found_.witnesses.end(), instruction, Witness{kind, statement});
    found_.has_marked_entry |= statement == SourceGraph::header && unit_.scopes[scope_].is_inlined();
    if (statement != SourceGraph::header) shown_.insert(statement);
  }

  /// For a block that starts without a line, GCC repeats the row of the code above it.
  bool repeats_row(std::uint32_t index, std::span<const Row> rows) const {
    if (!found_.has_markers || index == 0 || !flow_.starts_block(index) || rows.back().is_statement != 0) return false;
    const auto above = unit_.rows_covering(flow_.instructions[index - 1].address);
    return !above.empty() && above.back().source() == rows.back().source() && above.back().column == rows.back().column;
  }

  void read_instruction(std::uint32_t index) {
    const Instruction& instruction = flow_.instructions[index];
    const std::uint32_t real = function_.entry().real;
    const auto rows = unit_.rows_in({instruction.address, instruction.address + 1});
    if (flow_.starts_block(index) || !rows.empty()) has_row_in_block_ = !rows.empty() && !repeats_row(index, rows);
    for (const Row& row : rows) {
      if (!found_.has_markers || row.is_statement == 0 || !definition_.owns(row.source())) continue;
      const std::uint32_t scope = scope_of_row(unit_, real, row);
      if (scope != none && is_own(scope)) add_witness(index, Witness::Kind::marker, place_of(scope, row).statement);
    }

    const bool is_call = instruction.is_call() || instruction.is_tail_call;
    const bool is_anchor = is_call || instruction.next.size() != 1;
    const bool is_filler = instruction.decoded.flow != DecodedInstruction::Flow::next || instruction.is_padding();
    if (is_instrumentation(instruction) || (!is_anchor && is_filler)) return;
    const auto covering = unit_.rows_covering(instruction.address);
    if (covering.empty()) return;
    const std::uint32_t scope = function_.scope_at(index);
    if (!is_anchor && is_select(instruction) && (is_inside(scope) || covering.back().line == 0))
      add_select(index, is_inside(scope) ? place_of(scope, covering.back()) : Place());
    if (!is_inside(scope)) {
      // Clang gives merged code no line, and the innermost scope that its origins share.
      if (is_anchor && covering.back().line != 0) found_.anchors[index] = {{SourceGraph::outside}};
    } else if (!is_anchor) {
      if (!has_row_in_block_) return;
      const Place place = place_of(scope, covering.back());
      add_witness(index, Witness::Kind::instruction, place.statement);
      if (place.statement != none) note_accesses(instruction, place.statement, scope, covering.back());
    } else if (is_own(scope) && is_piece_symbol(instruction.callee) && symbol_stem(instruction.callee) == name_) {
      found_.anchors[index].enters_piece = found_.has_pieces = true;
    } else {
      add_anchor(index, place_of(scope, covering.back()));
    }
  }

  /// One in an inlined callee or for a `?:` belongs to its statement.
  void add_select(std::uint32_t index, Place place) {
    if (place.statement == none || source_[place.statement].decides() ||
        (place.callee_scope == none && !source_[place.statement].has("?")))
      found_.witnesses.emplace(index, Witness{Witness::Kind::select, none});
  }

  void note_accesses(const Instruction& instruction, std::uint32_t statement, std::uint32_t scope, const Row& row) {
    for (const MicroOperation& operation : instruction.operations) {
      if (operation.opcode != Opcode::load && operation.opcode != Opcode::store) continue;
      if (operation.a.location == function_.image().arch->stack_pointer && operation.bits <= 64) continue;
      if (operation.opcode == Opcode::store && statement != SourceGraph::header) found_.storing.push_back(statement);
      const bool is_new = accesses_.emplace(scope, SourcePoint{row.line, row.column}, operation.opcode).second;
      if ((!is_new && !found_.has_markers) || operation.bits > 64) found_.repeated.push_back(statement);
    }
  }

  void add_anchor(std::uint32_t index, Place place) {
    const Instruction& instruction = flow_.instructions[index];
    const auto named = callers_.find(symbol_stem(instruction.callee));
    if (instruction.next.size() > 2 && place.callee_scope == none) place.statement = switch_of_table(place.statement);
    if (place.statement == none || place.statement == SourceGraph::header) {
      // A merged call has no line, but its callee's name leads to the statements.
      if (named == callers_.end() || place.callee_scope != none) return;
      found_.anchors[index] = {named->second};
      shown_.insert(named->second.begin(), named->second.end());
      return;
    }
    if (instruction.is_decision() && place.callee_scope == none) {
      if (source_[place.statement].loop_test != none && source_[place.statement].has_optional_part()) return;
      if (source_[place.statement].loop_test != none) place.statement = source_[place.statement].loop_test;
      const Statement& statement = source_[place.statement];
      if (!statement.decides() && statement.callees().empty() && !statement.has_optional_part() &&
          statement.tokens.size() > 2)
        return;
    }
    const bool is_named = named != callers_.end() && has(named->second, place.statement) && place.callee_scope == none;
    found_.anchors[index] = {{place.statement}, {}, place.callee_scope, is_named && always_calls(place.statement)};
    shown_.insert(place.statement);
  }

  /// A table under a line that has one way on is that of the function's `switch`, if there is just one.
  std::uint32_t switch_of_table(std::uint32_t statement) const {
    Statements switches;
    for (std::uint32_t other = 0; other < source_.size(); ++other) {
      if (source_[other].kind == StatementKind::selector) switches.push_back(other);
    }
    return switches.size() == 1 && (statement == none || source_[statement].next.size() <= 2) ? switches.front()
                                                                                              : statement;
  }

  bool is_function(std::string_view name) const {
    const auto symbols = function_.image().symbols().named(name);
    return !symbols.empty() && symbols.front()->is_code();
  }

  /// A macro need not evaluate its arguments.
  bool always_calls(std::uint32_t statement) const {
    const auto callees = source_[statement].callees();
    return !source_[statement].has_optional_part() && !callees.empty() &&
           (callees.size() == 1 || is_function(callees.front()));
  }

  /// The functions that an instruction calls or is inlined from.
  std::vector<std::string_view> functions_at(std::uint32_t index) {
    std::vector<std::string_view> names{symbol_stem(flow_.instructions[index].callee)};
    for (std::uint32_t scope = function_.scope_at(index); !is_own(scope); scope = unit_.scopes[scope].parent)
      names.push_back(unit_.text(unit_.function_of(scope).name));
    return names;
  }

  /// Merged code may keep the line of one origin. The others then lack an anchor of that kind, and go on alike.
  void add_twins() {
    std::set<std::pair<std::uint32_t, std::string_view>> owned;
    std::map<std::string_view, Statements> users = callers_;
    for (std::uint32_t scope = scope_ + 1; scope < unit_.scopes[scope_].end; ++scope) {
      const std::uint32_t statement = is_own(scope) ? none : place_of(scope, {}).statement;
      if (statement != none) users[unit_.text(unit_.function_of(scope).name)].push_back(statement);
    }
    for (const auto& [index, anchor] : found_.anchors) {
      for (const std::uint32_t one : anchor.statements) owned.emplace(one, flow_.instructions[index].callee);
    }
    std::map<std::uint32_t, Statements> alike;
    for (auto& [index, anchor] : found_.anchors) {
      if (anchor.statements.size() != 1 || anchor.statements.front() == SourceGraph::outside) continue;
      const Instruction& instruction = flow_.instructions[index];
      const std::uint32_t own = anchor.statements.front();
      const auto [known, is_new] = alike.try_emplace(own);
      for (std::uint32_t other = SourceGraph::header + 1; is_new && other < source_.size(); ++other) {
        if (source_[other].is_like(source_[own])) known->second.push_back(other);
      }
      anchor.lookalikes = known->second;
      for (const std::string_view name : functions_at(index))
        std::ranges::copy(users[name], std::back_inserter(anchor.lookalikes));
      sort_unique(anchor.lookalikes);
      std::ranges::copy_if(anchor.lookalikes, std::back_inserter(anchor.statements), [&](std::uint32_t other) {
        return !owned.contains({other, instruction.callee}) &&
               (instruction.next.empty() || go_on_alike(source_, own, other));
      });
    }
  }

  /// A test with more branches in a row than operands has those of what follows it too.
  void share_surplus_branches() {
    std::map<std::uint32_t, std::size_t> in_a_row;
    for (auto& [index, anchor] : found_.anchors) {
      if (!flow_.instructions[index].is_decision() || anchor.callee_scope != none || anchor.statements.empty())
        continue;
      const Statement& test = source_[anchor.statements.front()];
      if (test.kind != StatementKind::condition || !test.callees().empty()) continue;
      const std::vector<std::uint32_t>& previous = flow_.instructions[flow_.block_of(index)].previous;
      const bool follows_own = previous.size() == 1 && in_a_row.contains(previous.front()) &&
                               found_.anchors[previous.front()].statements.front() == anchor.statements.front();
      const std::size_t count = follows_own ? in_a_row[previous.front()] + 1 : 1;
      in_a_row[index] = count;
      for (const std::uint32_t next : count > operands_of(test) ? test.next : Statements()) {
        const std::uint32_t other = past_jumps(source_, next);
        if (source_[other].decides() || !source_[other].callees().empty()) anchor.statements.push_back(other);
      }
    }
  }

  void find_absent() {
    Statements in_piece;
    for (const Row& row : found_.has_pieces ? unit_.rows.all() : std::span<const Row>()) {
      const std::uint32_t statement =
          row.is_statement != 0 && definition_.owns(row.source()) ? place_of(scope_, row).statement : none;
      if (statement != none && statement != SourceGraph::header && !shown_.contains(statement))
        in_piece.push_back(statement);
    }
    sort_unique(in_piece);
    for (auto& [index, anchor] : found_.anchors) {
      if (anchor.enters_piece) anchor.statements = in_piece;
    }
    found_.absent = in_piece;
    for (const auto& [callee, statements] : callers_) {
      for (const std::uint32_t statement : statements) {
        if (!shown_.contains(statement) && is_function(callee) && always_calls(statement))
          found_.absent.push_back(statement);
      }
    }
  }

  MappedFunction& function_;
  const FlowGraph& flow_;
  const Unit& unit_;
  std::uint32_t scope_;
  const SourceGraph& source_;
  const Function& definition_;
  std::string_view name_;
  std::map<std::string_view, Statements> callers_;  ///< By the name of a function or macro.
  Evidence found_;
  std::set<std::uint32_t> shown_;                                      ///< The statements that have any evidence.
  std::set<std::tuple<std::uint32_t, SourcePoint, Opcode>> accesses_;  ///< With their scopes.
  bool has_row_in_block_ = false;
};

}  // namespace

std::optional<Evidence> find_evidence(MappedFunction& function, std::uint32_t scope, const SourceGraph& source) {
  return EvidenceFinder(function, scope, source).find();
}

}  // namespace probeline
