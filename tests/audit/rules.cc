#include "rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "text.h"

namespace audit {
namespace {

using Texts = std::vector<std::string>;

/// Everything that the rules look at for one address.
struct Place {
  const Facts& facts;
  Address address;
  const Symbol& symbol;
  const Body* body;
  std::vector<const Scope*> chain;
  std::vector<Line> statements;  ///< The last row first.

  [[nodiscard]] bool has_declaration() const { return body != nullptr && body->front().function->declared.number != 0; }
};

Texts last_owned_row(const Place& place, const Function* function) {
  for (const Line& line : place.statements) {
    if (place.facts.owns(function, line)) return {line_text(*function, line)};
  }
  return {};
}

/// Assembly has no declaration to take a name and file from, so any name of the address will do, with the row's file.
Texts symbol_texts(const Place& place, std::string_view offset) {
  std::string_view file = place.statements.empty() ? "" : place.statements.front().file;
  if (place.has_declaration()) file = place.body->front().function->declared.file;
  Texts texts;
  for (const std::string_view alias : place.facts.names_at(place.symbol.address)) {
    const bool is_the_functions = place.body != nullptr && alias == place.body->front().function->name;
    texts.insert(is_the_functions ? texts.begin() : texts.end(), fmt::format("{}{}@{}", alias, offset, file));
  }
  return texts;
}

Texts function_entry(const Place& place) {
  if (!place.has_declaration()) return place.address == place.symbol.address ? symbol_texts(place, "") : Texts{};
  const Scope& real = place.body->front();
  if (is_piece(place.symbol) || place.symbol.address > real.entry || place.address > real.entry) return {};
  return {fmt::format("{}@{}", real.function->name, real.function->declared.file)};
}

Texts instance_entry(const Place& place) {
  for (const Scope* scope : place.chain) {
    if (scope->parent == nullptr || scope->entry != place.address || is_piece(*scope)) continue;
    const Function* caller = scope->parent->function;
    if (place.facts.owns(caller, scope->call)) return {line_text(*caller, scope->call)};
  }
  return {};
}

Texts row_of_the_chain(const Place& place) {
  for (auto scope = place.chain.rbegin(); scope != place.chain.rend(); ++scope) {
    if (Texts texts = last_owned_row(place, (*scope)->function); !texts.empty()) return texts;
  }
  return {};
}

std::uint64_t distance(const Scope& scope, Address address) {
  const auto gap = [&](Address other) { return std::max(address, other) - std::min(address, other); };
  std::uint64_t nearest = gap(scope.entry);
  for (const Range range : scope.ranges) nearest = std::min({nearest, gap(range.low), gap(range.high)});
  return holds(scope, address) ? 0 : nearest;
}

Texts row_inlined_elsewhere(const Place& place) {
  if (place.body == nullptr) return {};
  // Equal keys keep their order, so among instances that are equally near, the last row wins.
  std::multimap<std::uint64_t, std::string> by_distance;
  for (const Line& line : place.statements) {
    for (const Scope& scope : *place.body) {
      if (!place.facts.owns(scope.function, line)) continue;
      by_distance.emplace(distance(scope, place.address), last_owned_row(place, scope.function).front());
    }
  }
  Texts texts;
  for (const auto& candidate : by_distance) {
    if (std::find(texts.begin(), texts.end(), candidate.second) == texts.end()) texts.push_back(candidate.second);
  }
  return texts;
}

Texts row_without_owner(const Place& place) {
  for (const Line& line : place.statements) {
    if (place.facts.owners(line).empty()) return {fmt::format("@{}:{}", line.file, line.number)};
  }
  return {};
}

Texts bytes_from_symbol(const Place& place) {
  const std::string offset = fmt::format("+{}", place.address - place.symbol.address);
  Texts texts = symbol_texts(place, offset);
  // A function that GCC folds into an identical one keeps its rows, but has no ranges and so no file to show.
  if (place.body == nullptr) {
    for (const Symbol& alias : place.facts.symbols_at(place.symbol.address)) {
      texts.push_back(std::string(alias.name) + offset);
    }
  }
  // A table that the function includes, as of LSM hooks, has no owner in this unit. Another may make functions of it.
  for (const Line& line : place.body == nullptr ? std::vector<Line>() : place.statements) {
    const auto is_from_its_file = [&](const Scope& scope) { return scope.function->declared.file == line.file; };
    if (std::none_of(place.body->begin(), place.body->end(), is_from_its_file))
      texts.push_back(fmt::format("@{}:{}", line.file, line.number));
  }
  return texts;
}

}  // namespace

Expected expected_point(const Facts& facts, Address address) {
  const Symbol* symbol = facts.symbol_holding(address);
  if (symbol == nullptr) return {};
  Place place{facts, address, *symbol, facts.body_holding(address), {}, {}};
  if (place.body != nullptr) place.chain = scope_chain(*place.body, address);
  for (const Row& row : facts.rows_at(address)) {
    if (row.kind == Row::Kind::statement) place.statements.insert(place.statements.begin(), row.line);
  }

  char name = 'b';
  for (const auto rule : {function_entry, instance_entry, row_of_the_chain, row_inlined_elsewhere, row_without_owner}) {
    if (Texts texts = rule(place); !texts.empty()) return {name, std::move(texts)};
    ++name;
  }
  return {name, bytes_from_symbol(place)};
}

std::vector<const Scope*> scope_chain(const Body& body, Address address) {
  // GCC 10 writes an empty range at a unit's start as the end of the list, so only its children place such an instance.
  std::set<const Scope*> holders;
  for (const Scope& scope : body) {
    if (!holds(scope, address)) continue;
    for (const Scope* outer = &scope; outer != nullptr; outer = outer->parent) holders.insert(outer);
  }
  std::vector<const Scope*> chain{&body.front()};
  for (const Scope& scope : body) {
    if (scope.parent == chain.back() && holders.contains(&scope)) chain.push_back(&scope);
  }
  return chain;
}

bool is_piece(const Symbol& symbol) { return contains(symbol.name, ".part") || contains(symbol.name, ".cold"); }

bool is_piece(const Scope& scope) {
  return scope.parent != nullptr && scope.parent->function == scope.function && scope.call == scope.function->declared;
}

bool starts_line(const Facts& facts, Address address, Line line) {
  for (const Row& row : facts.rows_at(address)) {
    if (row.kind == Row::Kind::statement && row.line == line) return true;
  }
  const Body* body = facts.body_holding(address);
  return body != nullptr && std::any_of(body->begin(), body->end(), [&](const Scope& scope) {
           return scope.entry == address && scope.call == line && !is_piece(scope);
         });
}

std::string line_text(const Function& function, Line line) {
  return fmt::format("{}:+{}@{}", function.name, line.number - function.declared.number, line.file);
}

}  // namespace audit
