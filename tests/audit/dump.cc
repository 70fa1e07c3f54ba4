#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "commands.h"
#include "records.h"
#include "rules.h"
#include "text.h"

namespace audit {
namespace {

const Function* copy_function(const Function* function, Facts& part) {
  return part.define(function->name, function->declared);
}

void copy_neighbours(const Facts& facts, Line line, Facts& part) {
  for (const Function* owner : facts.owners(line)) copy_function(owner, part);
  for (const Function* bound : facts.bounds(line)) copy_function(bound, part);
}

Facts cut(const Facts& facts, const Body& body) {
  Facts part;
  Body& copy = part.bodies.emplace_back(body);
  for (Scope& scope : copy) {
    scope.function = copy_function(scope.function, part);
    copy_neighbours(facts, scope.call, part);
  }
  std::set<const Symbol*> hot_and_cold;
  for (const Range range : body.front().ranges) hot_and_cold.insert(facts.symbol_holding(range.low));
  for (const Symbol* symbol : hot_and_cold) {
    for (const Symbol& alias : facts.symbols_at(symbol->address)) {
      if (alias.size != 0) part.symbols.push_back(alias);
    }
    for (const Row& row : facts.rows_in({symbol->address, symbol->address + symbol->size})) {
      if (row.kind == Row::Kind::trailing) continue;
      part.rows.push_back(row);
      copy_neighbours(facts, row.line, part);
    }
  }
  part.finish();
  return part;
}

}  // namespace

void print_dump(const Facts& facts, std::string_view symbol_name) {
  const auto symbol = std::find_if(facts.symbols.begin(), facts.symbols.end(),
                                   [&](const Symbol& candidate) { return candidate.name == symbol_name; });
  const Body* body = symbol == facts.symbols.end() ? nullptr : facts.body_holding(symbol->address);
  if (body == nullptr) throw std::runtime_error(fmt::format("no function is under a symbol '{}'", symbol_name));

  const Facts part = cut(facts, *body);
  print_records(part);
  for (const Address address : part.statement_addresses()) {
    const Expected expected = expected_point(part, address);
    if (expected.texts.front() != expected_point(facts, address).texts.front()) {
      throw std::runtime_error(fmt::format("the dump lacks something that decides {:#x}", address));
    }
    fmt::print("expect {:#x} {}\n", address, expected.texts.front());
  }
}

}  // namespace audit
