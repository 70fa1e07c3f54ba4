#include "why/scope_text.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

std::vector<std::vector<bool>> find_reached(const SourceGraph& source, bool takes_loops) {
  std::vector reached(source.size(), std::vector<bool>(source.size()));
  for (std::uint32_t from = SourceGraph::header; from < source.size(); ++from) {
    for (StatementIds open{from}; !open.empty();) {
      const std::uint32_t statement = open.back();
      open.pop_back();
      for (const std::uint32_t next : source[statement].next) {
        if (next == SourceGraph::outside || reached[from][next] || (!takes_loops && next <= statement)) continue;
        reached[from][next] = true;
        open.push_back(next);
      }
    }
  }
  return reached;
}

void add_assigned(const Syntax& syntax, std::vector<std::string_view>& names) {
  using enum Syntax::Kind;
  const bool changes_operand = syntax.kind == assignment ||
                               (syntax.kind == unary && (syntax.text == "++" || syntax.text == "--")) ||
                               (syntax.kind == call && contains(syntax.text, "get_user") && !syntax.operands.empty());
  if (changes_operand && syntax.operands.front().kind == name) names.push_back(syntax.operands.front().text);
  if (syntax.kind == declaration && !syntax.operands.empty()) names.push_back(syntax.text);
  for (const Syntax& operand : syntax.operands) add_assigned(operand, names);
}

}  // namespace

std::unique_ptr<ScopeText> ScopeText::open(MappedFunction& code, std::uint32_t scope) {
  const SourceGraph* source = code.source_of(scope);
  const auto locals = source != nullptr ? code.image().locals(code.entry(), scope) : fail(Error());
  return locals ? std::make_unique<ScopeText>(code, scope, *source, **locals) : nullptr;
}

ScopeText::ScopeText(MappedFunction& its_code, std::uint32_t its_scope, const SourceGraph& its_source,
                     const Locals& its_locals)
    : code(its_code),
      scope(its_scope),
      source(its_source),
      locals(its_locals),
      reached_(find_reached(source, true)),
      reached_without_loops_(find_reached(source, false)) {
  for (std::uint32_t statement = SourceGraph::header + 1; statement < source.size(); ++statement) {
    for (const Token& token : source[statement].tokens) mentions_[token.text].push_back(statement);
    std::vector<std::string_view> assigned;
    add_assigned(syntax_of(statement), assigned);
    if (source[statement].kind == Statement::Kind::loop_macro) assigned = source[statement].assigned();
    for (const std::string_view name : assigned) assignments_[name].push_back(statement);
    if (source[statement].kind == Statement::Kind::return_) add_carriers_in(syntax_of(statement), false);
  }
  for (std::size_t known = SIZE_MAX; std::exchange(known, carriers_.size()) != carriers_.size();) {
    for (std::uint32_t statement = SourceGraph::header + 1; statement < source.size(); ++statement)
      syntax_of(statement).for_each([&](const Syntax& part) { add_carriers_of_assignment(part); });
  }
  const Unit& unit = code.unit();
  for (std::uint32_t inner = scope + 1; inner < unit.scopes[scope].end; ++inner) {
    if (child_holding(inner) != inner) continue;
    for (const std::uint32_t statement : statements_at(unit.scopes[inner].call, unit.scopes[inner].call_column)) {
      inlined_.emplace(std::pair(statement, name_of(inner)), inner);
      if (!source[statement].has(name_of(inner)) && !source[statement].has("CLASS"))
        inlined_.emplace(std::pair(statement, ""), inner);
    }
  }
}

// What a callee gives back of its arguments, and what is stored, is taken to be an error only if it is a signed number.
void ScopeText::add_carriers_in(const Syntax& value, bool must_be_number) {
  using enum Syntax::Kind;
  const auto is_number = [&](const Variable& variable) {
    return variable.name == value.text && variable.type().is_signed();
  };
  if (value.kind == name && (!must_be_number || std::ranges::any_of(locals.variables, is_number)))
    carriers_.insert(value.text);
  if (value.kind != cast && value.kind != conditional && value.kind != call && value.kind != assignment) return;
  for (const Syntax& operand : value.operands)
    add_carriers_in(operand, must_be_number || (value.kind == call && !contains(value.text, "ERR")));
}

void ScopeText::add_carriers_of_assignment(const Syntax& syntax) {
  if (syntax.operands.empty() || (syntax.kind != Syntax::Kind::declaration && syntax.kind != Syntax::Kind::assignment))
    return;
  const Syntax& target = syntax.kind == Syntax::Kind::declaration ? syntax : syntax.operands.front();
  const bool is_stored = target.kind == Syntax::Kind::unary;
  const bool is_variable = target.kind == Syntax::Kind::declaration || target.kind == Syntax::Kind::name;
  if (is_stored || (is_variable && carriers_.contains(target.text))) add_carriers_in(syntax.operands.back(), is_stored);
}

bool ScopeText::encloses(std::uint32_t outer, std::uint32_t statement) const {
  while (statement != none && source[statement].parent != outer) statement = source[statement].parent;
  return statement != none;
}

// Of several with one name, the one that was declared last is in scope.
std::uint32_t ScopeText::variable_named(std::string_view name, std::uint32_t statement) const {
  std::uint32_t found = none;
  for (std::uint32_t index = 0; index < locals.variables.size(); ++index) {
    const Variable& variable = locals.variables[index];
    if (variable.name != name || (variable.line > source[statement].last.line && !variable.is_parameter)) continue;
    if (found == none || variable.line > locals.variables[found].line) found = index;
  }
  return found;
}

std::vector<std::uint32_t> ScopeText::parameters() const {
  std::vector<std::uint32_t> found;
  for (std::uint32_t index = 0; index < locals.variables.size(); ++index) {
    if (locals.variables[index].is_parameter) found.push_back(index);
  }
  std::ranges::stable_sort(found, {}, [&](std::uint32_t index) { return locals.variables[index].order; });
  return found;
}

bool ScopeText::is_used_from(std::uint32_t statement, std::uint32_t variable) const {
  const auto uses = mentions_.find(locals.variables[variable].name);
  return uses != mentions_.end() && std::ranges::any_of(uses->second, [&](std::uint32_t use) {
           return use == statement || reaches(statement, use);
         });
}

bool ScopeText::assigns(std::uint32_t statement, std::uint32_t variable) const {
  const auto found = assignments_.find(locals.variables[variable].name);
  return found != assignments_.end() && std::ranges::count(found->second, statement) != 0;
}

bool ScopeText::is_assigned_once(std::uint32_t variable) const {
  const auto found = assignments_.find(locals.variables[variable].name);
  return found == assignments_.end() || (found->second.size() == 1 && !locals.variables[variable].is_parameter &&
                                         !reaches(found->second.front(), found->second.front()));
}

bool ScopeText::may_depend_on(std::uint32_t statement, std::string_view variable) const {
  std::set<std::uint32_t> seen{statement};
  for (StatementIds open{statement}; !open.empty();) {
    const std::uint32_t user = open.back();
    open.pop_back();
    if (source[user].has(variable)) return true;
    for (const Token& token : source[user].tokens) {
      if (!assignments_.contains(token.text)) continue;
      std::ranges::copy_if(assignments_.at(token.text), std::back_inserter(open), [&](std::uint32_t assignment) {
        return reaches(assignment, user) && seen.insert(assignment).second;
      });
    }
  }
  return false;
}

std::string ScopeText::target_of(std::uint32_t statement) const {
  const Syntax& syntax = syntax_of(statement);
  const auto has_value = [](const Syntax& one) { return !one.operands.empty(); };
  if (syntax.kind == Syntax::Kind::declarations) {
    // Of several, the error is the one that names a constant.
    const auto is_constant = [](const Syntax& one) {
      return !one.operands.empty() && one.operands.front().variable().starts_with('E');
    };
    auto declared = std::ranges::find_if(syntax.operands, is_constant);
    if (declared == syntax.operands.end()) declared = std::ranges::find_if(syntax.operands, has_value);
    return declared == syntax.operands.end() ? "" : declared->text;
  }
  return syntax.kind == Syntax::Kind::assignment ? spelling(syntax.operands.front().in(source[statement].tokens)) : "";
}

std::uint32_t ScopeText::child_holding(std::uint32_t inner) const {
  std::uint32_t child = none;
  for (; inner != scope; inner = code.unit().scopes[inner].parent) {
    if (!code.unit().scopes[inner].is_piece) child = inner;
  }
  return child;
}

std::uint32_t ScopeText::inlined_in(std::uint32_t statement, std::string_view function) const {
  const auto found = inlined_.find({statement, function});
  return found == inlined_.end() ? none : found->second;
}

std::string_view ScopeText::name_of(std::uint32_t other_scope) const {
  return code.unit().text(code.unit().function_of(other_scope).name);
}

StatementIds ScopeText::statements_at(SourceLine line, std::uint32_t column) const {
  if (!code.unit().function_of(scope).owns(line)) return {};
  if (const std::uint32_t exact = source.at({line.line, column}); exact != none) return {exact};
  StatementIds on_line;
  for (std::uint32_t statement = SourceGraph::header; statement < source.size(); ++statement) {
    if (source[statement].first.line <= line.line && line.line <= source[statement].last.line)
      on_line.push_back(statement);
  }
  return on_line;
}

std::string ScopeText::path() const {
  return std::string(code.unit().full_path(code.unit().function_of(scope).declaration.file));
}

}  // namespace probeline
