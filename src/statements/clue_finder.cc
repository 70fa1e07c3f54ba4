#include "statements/clue_finder.h"

#include <algorithm>
#include <set>

#include "statements/joined_tests.h"

namespace probeline {
namespace {

/// What the kernel's `guard`, `CLASS` and `__free` run at the end of a block is filed under their declaration.
bool is_cleanup(std::string_view callee) {
  return (callee.starts_with("class_") && callee.ends_with("_destructor")) || callee.starts_with("__free_");
}

class ClueFinder {
 public:
  ClueFinder(MappedFunction& function, std::uint32_t scope, const SourceGraph& source)
      : function_(function),
        unit_(function.unit()),
        scope_(scope),
        source_(source),
        definition_(unit_.function_of(scope)),
        is_piece_(unit_.scopes[scope].is_piece || (scope == function.entry().real && function.entry().is_in_piece)) {}

  std::optional<Clues> find() {
    clues_.has_pieces = is_piece_;
    clues_.clues.push_back({Clue::Kind::boundary, 0, outside()});
    if (!is_inlined() && !is_piece_) clues_.clues.front().statements = {SourceGraph::header};
    for (const Filing& filing : function_.filings()) add(filing);
    const auto is_in_body = [](const Clue& clue) {
      return !clue.statements.empty() && clue.statements.front() > SourceGraph::header;
    };
    if (std::ranges::none_of(clues_.clues, is_in_body) && has_macro_for_name()) return std::nullopt;
    find_visible();
    if (is_inlined()) find_first_instructions();
    tell_joined_tests_apart(function_, scope_, source_, clues_.clues);
    return std::move(clues_);
  }

 private:
  bool is_inlined() const { return unit_.scopes[scope_].is_inlined(); }

  void find_first_instructions() {
    clues_.first_instructions = {function_.flow().instruction_at(unit_.scopes[scope_].entry)};
    for (const Range& range : unit_.ranges_of(scope_))
      clues_.first_instructions.push_back(function_.flow().instruction_at(range.low));
    std::erase(clues_.first_instructions, none);
    if (clues_.first_instructions.empty()) clues_.first_instructions = {0};
  }

  bool has_macro_for_name() const { return !source_[SourceGraph::header].has(unit_.text(definition_.name)); }

  /// Where a piece is entered and left is not known.
  std::vector<std::uint32_t> outside() const {
    return is_piece_ ? std::vector<std::uint32_t>() : std::vector{SourceGraph::outside};
  }

  bool is_own(std::uint32_t scope) const {
    while (scope != scope_ && scope != none && unit_.scopes[scope].is_piece) scope = unit_.scopes[scope].parent;
    return scope == scope_;
  }

  bool is_named_at(SourceLine line, std::uint32_t callee) const {
    const std::vector<std::uint32_t> heads = source_.heads_of_line(line.line);
    return !heads.empty() && source_[heads.front()].has(unit_.text(unit_.function_of(callee).name));
  }

  bool calls_own_piece(const Instruction& instruction) const {
    return is_piece_symbol(instruction.callee) && symbol_stem(instruction.callee) == unit_.text(definition_.name);
  }

  void add(const Filing& filing) {
    const Instruction& instruction = function_.flow().instructions[filing.instruction];
    if (filing.scope < scope_ || filing.scope >= unit_.scopes[scope_].end) {
      if (filing.kind != Clue::Kind::instruction && (filing.file != none || filing.kind == Clue::Kind::call))
        push({filing.kind, filing.instruction, outside()});
      return;
    }
    if (filing.kind == Clue::Kind::call && calls_own_piece(instruction) && is_own(filing.scope)) {
      clues_.has_pieces = true;
      return push({filing.kind, filing.instruction});
    }
    std::uint32_t callee = none;
    SourceLine source{filing.file, filing.point.line};
    std::uint32_t column = filing.point.column;
    for (std::uint32_t scope = filing.scope; !is_own(scope); scope = unit_.scopes[scope].parent)
      std::tie(callee, source, column) = std::tuple(scope, unit_.scopes[scope].call, unit_.scopes[scope].call_column);
    if ((callee != none && filing.kind == Clue::Kind::marker) ||
        (callee != none && is_cleanup(unit_.text(unit_.function_of(callee).name)) && !is_named_at(source, callee)))
      return;
    std::uint32_t statement = definition_.owns(source) ? source_.at({source.line, column}) : none;
    if (statement != none && filing.kind == Clue::Kind::decision && source_[statement].loop_test != none &&
        callee == none)
      statement = source_[statement].loop_test;
    if (filing.kind == Clue::Kind::call && callee == none) {
      if (statement == none || instruction.next.empty()) return add_by_callee(filing, statement);
    }
    if (statement != none && can_be_at(source_[statement], filing, callee))
      push({filing.kind, filing.instruction, {statement}, callee});
  }

  /// Clang gives no line to a call that it merged. GCC gives it one of the lines, and if the call does not return, no
  /// later clue shows that up.
  void add_by_callee(const Filing& filing, std::uint32_t statement) {
    const std::string_view name = symbol_stem(function_.flow().instructions[filing.instruction].callee);
    Clue clue{filing.kind, filing.instruction};
    const bool is_spelt = statement == none || source_[statement].has(name);
    for (std::uint32_t other = SourceGraph::header + 1; other < source_.size(); ++other) {
      if (is_spelt ? source_[other].has(name) : source_[other].callees() == source_[statement].callees())
        clue.statements.push_back(other);
    }
    unfiled_callees_.insert(name);
    if (!clue.statements.empty()) push(std::move(clue));
  }

  /// The prologue and epilogue are shared by all paths, and a label has no code.
  bool can_be_at(const Statement& statement, const Filing& filing, std::uint32_t callee) const {
    using enum Statement::Kind;
    if (statement.kind == header)
      return filing.kind == Clue::Kind::marker && filing.scope == scope_ && is_inlined() && !is_piece_;
    if (statement.kind == label || statement.kind == end) return false;
    if (filing.kind != Clue::Kind::decision || callee != none || statement.decides()) return true;
    return !statement.callees().empty() || statement.has("?") || statement.has("&&") || statement.has("||") ||
           statement.tokens.size() <= 2;
  }

  void push(Clue clue) {
    const Clue& last = clues_.clues.back();
    const bool repeats = !clue.is_its_instruction() && last.kind == clue.kind && last.statements == clue.statements &&
                         last.instruction + 1 == clue.instruction && clue.kind == Clue::Kind::instruction &&
                         !function_.flow().starts_block(clue.instruction);
    if (!repeats) clues_.clues.push_back(std::move(clue));
  }

  bool is_function(std::string_view name) const {
    const auto symbols = function_.image().symbols().named(name);
    return !symbols.empty() && symbols.front()->is_code();
  }

  void find_visible() {
    clues_.is_visible.resize(source_.size());
    std::vector<bool> has_clue(source_.size());
    for (const Clue& clue : clues_.clues) {
      for (const std::uint32_t statement : clue.statements) has_clue[statement] = true;
    }
    for (std::uint32_t index = SourceGraph::header + 1; index < source_.size(); ++index) {
      const Statement& statement = source_[index];
      const auto is_missing = [&](std::string_view name) {
        return !unfiled_callees_.contains(name) && is_function(name);
      };
      const bool is_conditional = statement.has("?") || statement.has("&&") || statement.has("||");
      clues_.is_visible[index] =
          !has_clue[index] && !is_conditional && std::ranges::any_of(statement.callees(), is_missing);
    }
    if (!clues_.has_pieces) return;
    for (const Row& row : unit_.rows) {
      const std::uint32_t statement =
          row.is_statement != 0 && definition_.owns(row.source()) ? source_.at({row.line, row.column}) : none;
      if (statement != none && statement != SourceGraph::header && !has_clue[statement] &&
          source_[statement].kind != Statement::Kind::label && source_[statement].kind != Statement::Kind::end)
        clues_.is_visible[statement] = true;
    }
  }

  MappedFunction& function_;
  const Unit& unit_;
  std::uint32_t scope_;
  const SourceGraph& source_;
  const Function& definition_;
  bool is_piece_;
  Clues clues_;
  std::set<std::string_view> unfiled_callees_;
};

}  // namespace

std::optional<Clues> find_clues(MappedFunction& function, std::uint32_t scope, const SourceGraph& source) {
  return ClueFinder(function, scope, source).find();
}

}  // namespace probeline
