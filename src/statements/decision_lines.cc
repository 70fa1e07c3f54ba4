#include "statements/decision_lines.h"

#include <algorithm>

#include "base/errno_names.h"
#include "c/expressions.h"
#include "resolve/frames.h"
#include "statements/row_decisions.h"
#include "statements/tested_variables.h"

namespace probeline {
namespace {

using Ids = std::vector<std::uint32_t>;

/// The tests of one copy that no branch stands for: they became conditional moves, or arithmetic.
Ids tests_without_branch(const SourceGraph& source, const StatementMap& map) {
  Ids tests;
  for (std::uint32_t index = 0; index < source.size(); ++index) {
    const auto stands_for_it = [&](const auto& decision) { return decision.second == Ids{index}; };
    if (source[index].kind == Statement::Kind::condition && source[index].next.size() == 2 &&
        std::ranges::none_of(map.tested, stands_for_it))
      tests.push_back(index);
  }
  return tests;
}

/// Of `if (end < 0) goto out; if (end < start) goto out;`, GCC makes one comparison. These are the tests next to one,
/// with the same body, that no branch can stand for.
Ids tests_folded_into(const SourceGraph& source, const StatementMap& map, std::uint32_t test) {
  if (source[test].kind != Statement::Kind::condition) return {};
  Ids folded = tests_without_branch(source, map);
  std::erase_if(folded, [&](std::uint32_t other) {
    const auto may_be_it = [&](const auto& decision) { return std::ranges::count(decision.second, other) != 0; };
    const bool is_neighbour = source[other].next.back() == test || source[test].next.back() == other;
    return !is_neighbour || !source[source[other].next.front()].is_like(source[source[test].next.front()]) ||
           std::ranges::any_of(map.tested, may_be_it);
  });
  return folded;
}

/// The map's word, or else the statement that the instruction is filed under. If that names none of the variables that
/// the instruction tests, the tests without a branch that do are likelier.
Ids statements_of(MappedFunction& function, const ResolvedSite& site, std::uint32_t instruction) {
  const SourceGraph& source = *function.source_of(site.scope);
  const StatementMap& map = *function.map_of(site.scope);
  Ids found = map.tested.contains(instruction) ? map.tested.at(instruction) : source.heads_of_line(site.source.line);
  if (!map.tested.contains(instruction)) found.resize(std::min<std::size_t>(found.size(), 1));
  // A conditional move is filed under the line whose value it picks.
  if (found.size() == 1 && !source[found.front()].decides() &&
      !function.flow().instructions[instruction].is_decision()) {
    const Ids& previous = source[found.front()].previous;
    if (previous.size() == 1 && source[previous.front()].kind == Statement::Kind::condition) found = previous;
  }
  if (site.position.innermost() != site.scope) return found;
  if (tests_stored_truth(function, site.scope, instruction)) {
    std::ranges::copy(tests_without_branch(source, map), std::back_inserter(found));
    sort_unique(found);
    return found;
  }

  const auto tested = tested_variables(function, site.scope, instruction);
  const auto tests_them = [&](std::uint32_t statement) {
    return (source[statement].decides() || source[statement].has("?")) &&
           std::ranges::any_of(tested, [&](const std::set<std::string>& names) {
             return std::ranges::any_of(names, [&](const std::string& name) { return source[statement].has(name); });
           });
  };
  if (std::ranges::any_of(found, tests_them)) {
    if (found.size() == 1)
      std::ranges::copy_if(tests_folded_into(source, map, found.front()), std::back_inserter(found), tests_them);
    return found;
  }
  Ids others;
  std::ranges::copy_if(tests_without_branch(source, map), std::back_inserter(others), tests_them);
  // `end = start + len; if (end < start)` is one addition, and a branch on its carry.
  if (found.size() == 1 && source[found.front()].kind == Statement::Kind::plain &&
      source[found.front()].callees().empty() && std::ranges::count(others, found.front() + 1) != 0)
    return {found.front() + 1};
  std::ranges::copy(found, std::back_inserter(others));
  sort_unique(others);
  return others;
}

/// GCC turns `if (a) return -1; if (b) return -1;` into two branches to one `return`, both filed under one line. They
/// mostly keep their order, so the n-th branch is taken for the n-th line.
std::uint32_t likeliest_of(const MappedFunction& function, const ResolvedSite& site, std::uint32_t instruction,
                           const Ids& lines) {
  const std::vector<Instruction>& instructions = function.flow().instructions;
  const auto line_of = [&](std::uint32_t other) {
    const ResolvedSite filed = site_of_instruction(function, other);
    return filed.scope == site.scope ? filed.source.line : 0;
  };
  const Ids& targets = instructions[instruction].next;
  Ids branches;
  for (std::uint32_t other = 0; other < instructions.size(); ++other) {
    if (instructions[other].is_decision() &&
        std::ranges::find_first_of(instructions[other].next, targets) != instructions[other].next.end() &&
        line_of(other) == site.source.line)
      branches.push_back(other);
  }
  const bool has_body = std::ranges::any_of(targets, [&](std::uint32_t to) {
    return to != function_exit && line_of(to) > lines[0] && line_of(to) < lines[1];
  });
  const auto own = std::ranges::find(branches, instruction);
  if (has_body && branches.size() == lines.size() && own != branches.end())
    return lines[static_cast<std::size_t>(own - branches.begin())];
  return std::ranges::count(lines, site.source.line) != 0 ? site.source.line : lines.front();
}

/// Whether a line has a test that leads straight to an error, as in `if (len < 0) return -EINVAL;`.
bool tests_for_error(const SourceGraph& source, std::uint32_t line) {
  const auto is_error = [](const Token& token) { return token.text.starts_with('E') && errno_by_name(token.text); };
  const auto names_error = [&](std::uint32_t arm) {
    return source[arm].kind == Statement::Kind::return_ && std::ranges::any_of(source[arm].tokens, is_error);
  };
  for (std::uint32_t index = 0; index < source.size(); ++index) {
    const Statement& test = source[index];
    if (test.decides() && test.line <= line && line <= test.last.line && std::ranges::any_of(test.next, names_error))
      return true;
  }
  return false;
}

/// As `site_in_own_file`, but it stops at a line of a header's helper if `stands_alone` says so.
ResolvedSite innermost_site(const Position& position, const auto& stands_alone) {
  // The view is that of the instruction, and still counts as a line's for looking names up.
  ResolvedSite site{.position = position, .view = Row::last_view - 1};
  if (position.real == none) return site;
  const Unit& unit = *position.unit;
  site.scope = position.innermost();
  site.source = line_at(position, site.scope);
  while (site.scope != position.real) {
    const Function& function = unit.function_of(site.scope);
    if (function.owns(site.source) && (function.declaration.file == position.file() || stands_alone(site))) break;
    site.source = unit.scopes[site.scope].call;
    site.scope = unit.scopes[site.scope].parent;
  }
  return site;
}

/// A helper from a header is part of the line that calls it, except where it makes an error itself: that one line would
/// stand for all the helper's ways to fail.
ResolvedSite site_of_decision(MappedFunction& function, std::uint32_t instruction) {
  return innermost_site(function.position_of(instruction), [&](const ResolvedSite& site) {
    const SourceGraph* source = function.source_of(site.scope);
    return source != nullptr && tests_for_error(*source, site.source.line);
  });
}

}  // namespace

ResolvedSite site_in_own_file(const Position& position) {
  return innermost_site(position, [](const ResolvedSite&) { return false; });
}

DecisionLines lines_of_decision(MappedFunction& function, std::uint32_t instruction) {
  DecisionLines decision{site_of_decision(function, instruction)};
  ResolvedSite& site = decision.site;
  if (site.scope == none) return decision;

  std::map<std::uint32_t, const Statement*> by_line;
  if (function.map_of(site.scope) != nullptr) {
    for (const std::uint32_t index : statements_of(function, site, instruction)) {
      const Statement& statement = (*function.source_of(site.scope))[index];
      const bool holds_filed_line = statement.line <= site.source.line && site.source.line <= statement.last.line;
      by_line.emplace(holds_filed_line ? site.source.line : statement.line, &statement);
    }
  } else {
    for (const std::uint32_t line : rival_rows(function, site, instruction)) by_line[line];
    decision.may_be_later_line = by_line.size() == 1 && may_have_lost_its_row(function, site, instruction);
    decision.may_hide_other_line = by_line.size() == 1 && is_copied_test(function, site, instruction);
    for (const std::set<std::string>& names : tested_variables(function, site.scope, instruction))
      decision.operands.insert(decision.operands.end(), names.begin(), names.end());
    sort_unique(decision.operands);
  }
  if (by_line.empty()) return decision;

  Ids lines;
  for (const auto& [line, statement] : by_line) lines.push_back(line);
  site.source.line = lines.size() == 1 ? lines.front() : likeliest_of(function, site, instruction, lines);
  std::ranges::remove_copy(lines, std::back_inserter(decision.rivals), site.source.line);
  decision.statement = by_line[site.source.line];
  if (decision.statement != nullptr) decision.operands = objects_in(decision.statement->tokens);
  return decision;
}

std::vector<std::uint32_t> tests_behind_switch(MappedFunction& function, const DecisionLines& decision,
                                               std::string_view constant) {
  if (decision.statement == nullptr || decision.statement->kind != Statement::Kind::selector) return {};
  const SourceGraph& source = *function.source_of(decision.site.scope);
  std::set<std::uint32_t> with_branch;
  for (std::uint32_t instruction = 0; instruction < function.flow().instructions.size(); ++instruction) {
    const ResolvedSite site = function.flow().instructions[instruction].is_decision()
                                  ? site_of_instruction(function, instruction)
                                  : ResolvedSite();
    if (site.scope == decision.site.scope) with_branch.insert(site.source.line);
  }
  Ids lines;
  for (std::uint32_t test : decision.statement->next) {
    while (source[test].kind == Statement::Kind::label && test + 1 < source.size()) ++test;
    const auto names_it = [&](std::uint32_t arm) { return source[arm].has(constant); };
    if (source[test].kind == Statement::Kind::condition && !with_branch.contains(source[test].line) &&
        std::ranges::any_of(source[test].next, names_it))
      lines.push_back(source[test].line);
  }
  sort_unique(lines);
  return lines;
}

std::string deciding_operand(MappedFunction& function, const DecisionLines& decision, Edge edge,
                             const ObjectValue& value_of) {
  const Statement* test = decision.statement;
  if (test == nullptr || test->kind != Statement::Kind::condition || test->next.size() != 2 || !decision.rivals.empty())
    return "";
  const StatementMap& map = *function.map_of(decision.site.scope);
  auto [parts, settled_by] = split_operands(test->tokens);
  // With the other outcome, all operands had their say.
  if (parts.size() < 2 || !map.passed.contains(edge) || map.passed.at(edge).front() != test->next[settled_by ? 0 : 1])
    return "";

  const auto is_own = [&](const auto& other) {
    return map.tested.contains(edge.from) && other.second == map.tested.at(edge.from);
  };
  const bool has_branch_each = std::ranges::count_if(map.tested, is_own) >= std::ssize(parts);
  const auto tested = has_branch_each ? tested_variables(function, decision.site.scope, edge.from)
                                      : std::vector<std::set<std::string>>();
  std::erase_if(parts, [&, settled_by = settled_by](Tokens part) {
    const auto is_in_part = [&](const std::string& name) { return std::ranges::count(part, name, &Token::text) != 0; };
    const auto names_one = [&](const std::set<std::string>& names) { return std::ranges::any_of(names, is_in_part); };
    return truth_of(part, value_of) == !settled_by ||
           (truth_of(part, value_of) != settled_by && !std::ranges::all_of(tested, names_one));
  });
  return parts.size() == 1 || (!parts.empty() && truth_of(parts.front(), value_of) == settled_by)
             ? spelling(parts.front())
             : "";
}

std::vector<ResolvedSite> lines_that_name(MappedFunction& function, std::string_view constant) {
  std::vector<ResolvedSite> lines;
  const std::uint32_t real = function.entry().real;
  for (std::uint32_t scope = real; real != none && scope < function.unit().scopes[real].end; ++scope) {
    const std::uint32_t file = function.unit().function_of(scope).declaration.file;
    const SourceGraph* source = file == function.entry().file() ? function.source_of(scope) : nullptr;
    for (std::uint32_t index = 0; source != nullptr && index < source->size(); ++index) {
      const Statement& statement = (*source)[index];
      const bool follows_test = statement.kind == Statement::Kind::return_ && statement.previous.size() == 1 &&
                                (*source)[statement.previous.front()].decides();
      const SourceLine line{file, follows_test ? (*source)[statement.previous.front()].line : statement.line};
      if (statement.has(constant) && !statement.decides() &&
          std::ranges::count(lines, line, &ResolvedSite::source) == 0)
        lines.push_back({function.entry(), scope, line});
    }
  }
  return lines;
}

}  // namespace probeline
