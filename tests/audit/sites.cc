#include "sites.h"

#include <algorithm>

#include "rules.h"
#include "text.h"

namespace audit {
namespace {

using Form = Spec::Form;

bool is_named(const Function& function, const Spec& spec) {
  return function.name == spec.function && file_matches(function.declared.file, spec.file);
}

void add_typed_symbols(const Facts& facts, const Spec& spec, std::set<Address>& sites) {
  for (const Symbol& symbol : facts.symbols) {
    const bool is_inside = spec.number == 0 || spec.number < symbol.size;
    if (symbol.name == spec.function && is_inside) sites.insert(symbol.address + spec.number);
  }
}

void add_symbols_and_clones(const Facts& facts, const Spec& spec, std::set<Address>& sites) {
  for (const Symbol& symbol : facts.symbols) {
    if (before(symbol.name, ".") != spec.function || is_piece(symbol)) continue;
    const Body* body = facts.body_holding(symbol.address);
    if (file_matches(body != nullptr ? body->front().function->declared.file : "", spec.file)) {
      sites.insert(symbol.address);
    }
  }
}

void add_instances(const Facts& facts, const Spec& spec, std::set<Address>& sites) {
  for (const Body& body : facts.bodies) {
    for (const Scope& scope : body) {
      if (scope.parent != nullptr && is_named(*scope.function, spec) && !is_piece(scope)) sites.insert(scope.entry);
    }
  }
}

void add_lines(const Facts& facts, const Spec& spec, std::set<Address>& sites) {
  // One pass over five million rows for each spec is bearable only with a cheap test first.
  std::set<std::uint64_t> numbers{spec.number};
  for (const Body& body : facts.bodies) {
    for (const Scope& scope : body) {
      if (is_named(*scope.function, spec)) numbers.insert(scope.function->declared.number + spec.number);
    }
  }
  for (const Row& row : facts.rows) {
    if (row.kind != Row::Kind::statement || !numbers.contains(row.line.number)) continue;
    if (asks_for(facts, spec, facts.body_holding(row.address), row.line)) sites.insert(row.address);
  }
  for (const Body& body : facts.bodies) {
    for (const Scope& scope : body) {
      if (scope.parent == nullptr || is_piece(scope) || !numbers.contains(scope.call.number)) continue;
      if (asks_for(facts, spec, &body, scope.call)) sites.insert(scope.entry);
    }
  }
}

bool is_dead(const Facts& facts, Address address) {
  const Body* body = facts.body_holding(address);
  return body != nullptr && body->front().function->declared.number != 0 && facts.symbol_holding(address) == nullptr;
}

}  // namespace

Spec parse_spec(std::string_view text) {
  if (text.ends_with("%return")) return {Form::function_return, before(text, "%"), {}, 0};
  if (contains(text, "@")) return {Form::function, before(text, "@"), source_path(after(text, "@")), 0};
  if (contains(text, "+")) return {Form::offset, before(text, "+"), {}, number(after(text, "+"))};
  if (!contains(text, ":")) return {Form::function, text, {}, 0};
  const std::string_view name = before(text, ":");
  const std::uint64_t line = number(after(text, ":"));
  return contains(name, ".") ? Spec{Form::file_line, {}, source_path(name), line}
                             : Spec{Form::function_line, name, {}, line};
}

bool file_matches(std::string_view path, std::string_view name) {
  return name.empty() || path == name || (path.ends_with(name) && path[path.size() - name.size() - 1] == '/');
}

bool asks_for(const Facts& facts, const Spec& spec, const Body* body, Line line) {
  if (spec.form == Form::file_line) return line.number == spec.number && file_matches(line.file, spec.file);
  if (spec.form != Form::function_line || body == nullptr) return false;
  return std::any_of(body->begin(), body->end(), [&](const Scope& scope) {
    const Function* function = scope.function;
    return is_named(*function, spec) && line.number == function->declared.number + spec.number &&
           facts.owns(function, line);
  });
}

std::set<Address> expected_sites(const Facts& facts, const Spec& spec) {
  std::set<Address> sites;
  if (spec.form == Form::file_line || spec.form == Form::function_line) {
    add_lines(facts, spec, sites);
  } else if (spec.number != 0 || contains(spec.function, ".")) {
    add_typed_symbols(facts, spec, sites);
  } else {
    add_symbols_and_clones(facts, spec, sites);
    if (spec.form != Form::function_return) add_instances(facts, spec, sites);
  }
  std::erase_if(sites, [&](Address site) { return is_dead(facts, site); });
  return sites;
}

}  // namespace audit
