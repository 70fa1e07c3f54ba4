#include "records.h"

#include <fmt/format.h>

#include <string>
#include <unordered_map>

#include "text.h"

namespace audit {
namespace {

std::string_view or_dash(std::string_view text) { return text.empty() ? "-" : text; }

std::string_view take_optional_word(std::string_view& text) {
  const std::string_view word = take_word(text);
  return word == "-" ? std::string_view{} : word;
}

Line take_line(std::string_view& text, Facts& facts) {
  const std::string_view file = facts.keep(take_optional_word(text));
  return {file, number(take_word(text))};
}

std::string_view name_of(Row::Kind kind) {
  if (kind == Row::Kind::plain) return "-";
  return kind == Row::Kind::statement ? "stmt" : "trailing";
}

Row::Kind kind_named(std::string_view name) {
  if (name == "-") return Row::Kind::plain;
  return name == "stmt" ? Row::Kind::statement : Row::Kind::trailing;
}

Scope parse_scope(std::string_view text, const std::vector<const Function*>& functions, Facts& facts) {
  Scope scope;
  scope.depth = number(take_word(text));
  scope.function = functions.at(number(take_word(text)));
  scope.entry = number(take_word(text));
  scope.call = take_line(text, facts);
  while (!text.empty()) {
    const std::string_view range = take_word(text);
    scope.ranges.push_back({number(range), number(after(range, "-"))});
  }
  return scope;
}

}  // namespace

void print_records(const Facts& facts) {
  for (const Symbol& symbol : facts.symbols) {
    fmt::print("symbol {} {:#x} {:#x}\n", symbol.name, symbol.address, symbol.size);
  }
  std::unordered_map<const Function*, std::size_t> ids;
  for (const Function* function : facts.functions()) {
    const std::size_t id = ids.size();
    ids[function] = id;
    fmt::print("function {} {} {} {}\n", id, or_dash(function->name), or_dash(function->declared.file),
               function->declared.number);
  }
  for (const Body& body : facts.bodies) {
    for (const Scope& scope : body) {
      fmt::print("scope {} {} {:#x} {} {}", scope.depth, ids.at(scope.function), scope.entry, or_dash(scope.call.file),
                 scope.call.number);
      for (const Range range : scope.ranges) fmt::print(" {:#x}-{:#x}", range.low, range.high);
      fmt::print("\n");
    }
  }
  for (const Row& row : facts.rows) {
    fmt::print("row {:#x} {} {} {}\n", row.address, row.line.file, row.line.number, name_of(row.kind));
  }
}

Facts read_records(std::istream& text) {
  Facts facts;
  std::vector<const Function*> functions;
  for (std::string line; std::getline(text, line);) {
    std::string_view rest = line;
    const std::string_view record = take_word(rest);
    if (record == "row") {
      facts.rows.push_back({number(take_word(rest)), take_line(rest, facts), kind_named(take_word(rest))});
    } else if (record == "scope") {
      Scope scope = parse_scope(rest, functions, facts);
      if (scope.depth == 0) facts.bodies.emplace_back();
      facts.bodies.back().push_back(std::move(scope));
    } else if (record == "function") {
      take_word(rest);
      const std::string_view name = take_optional_word(rest);
      functions.push_back(facts.define(name, take_line(rest, facts)));
    } else if (record == "symbol") {
      facts.symbols.push_back({facts.keep(take_word(rest)), number(take_word(rest)), number(take_word(rest))});
    }
  }
  if (facts.rows.empty()) throw std::runtime_error("the digest has no rows");
  facts.finish();
  return facts;
}

}  // namespace audit
