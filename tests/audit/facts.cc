#include "facts.h"

#include <algorithm>
#include <iterator>

namespace audit {
namespace {

// Assembly nests symbols and functions, so the nearest start below an address may not be the one that holds it.
constexpr int nesting_limit = 64;

void link_parents(Body& body) {
  std::vector<const Scope*> open;
  for (Scope& scope : body) {
    open.resize(scope.depth);
    scope.parent = open.empty() ? nullptr : open.back();
    open.push_back(&scope);
  }
}

template <class Item>
std::span<const Item> items_in(const std::vector<Item>& items, Range range) {
  const auto first_from = [&](Address address) {
    return std::partition_point(items.begin(), items.end(), [&](const Item& item) { return item.address < address; });
  };
  return {first_from(range.low), first_from(range.high)};
}

}  // namespace

bool holds(const Scope& scope, Address address) {
  return std::any_of(scope.ranges.begin(), scope.ranges.end(),
                     [&](Range range) { return range.low <= address && address < range.high; });
}

std::string_view Facts::keep(std::string_view text) {
  const auto known = strings_.find(text);
  return known != strings_.end() ? *known : *strings_.emplace(text).first;
}

const Function* Facts::define(std::string_view name, Line declared) {
  const Function function{keep(name), {keep(declared.file), declared.number}};
  const auto [at, added] = definitions_[function.declared].try_emplace(function.name, function);
  if (added && declared.number != 0) by_line_[function.declared].push_back(&at->second);
  return &at->second;
}

void Facts::finish() {
  const auto by_address = [](const auto& a, const auto& b) { return a.address < b.address; };
  std::stable_sort(symbols.begin(), symbols.end(), by_address);
  if (!std::is_sorted(rows.begin(), rows.end(), by_address)) std::stable_sort(rows.begin(), rows.end(), by_address);
  for (Body& body : bodies) {
    link_parents(body);
    for (const Range range : body.front().ranges) {
      if (range.low < range.high) extents_.emplace(range.low, Extent{range.high, &body});
    }
  }
}

const Symbol* Facts::symbol_holding(Address address) const {
  const auto below = items_in(symbols, {0, address + 1});
  int looked = 0;
  for (auto symbol = below.rbegin(); symbol != below.rend() && looked < nesting_limit; ++symbol) {
    if (address - symbol->address < symbol->size) return &*symbol;
    if (symbol->size != 0) ++looked;
  }
  return nullptr;
}

std::span<const Symbol> Facts::symbols_at(Address address) const { return items_in(symbols, {address, address + 1}); }

std::vector<std::string_view> Facts::names_at(Address address) const {
  std::vector<std::string_view> names;
  for (const Symbol& symbol : symbols_at(address)) names.push_back(symbol.name);
  for (auto [extent, end] = extents_.equal_range(address); extent != end; ++extent)
    names.push_back(extent->second.body->front().function->name);
  return names;
}

const Body* Facts::body_holding(Address address) const {
  const auto next = extents_.upper_bound(address);
  int looked = 0;
  for (auto extent = std::make_reverse_iterator(next); extent != extents_.rend() && looked < nesting_limit; ++extent) {
    if (address < extent->second.high) return extent->second.body;
    ++looked;
  }
  const Symbol* symbol = symbol_holding(address);
  const bool padding = symbol != nullptr && next != extents_.end() && symbol_holding(next->first) == symbol;
  return padding ? next->second.body : nullptr;
}

std::span<const Row> Facts::rows_in(Range range) const { return items_in(rows, range); }

std::vector<Address> Facts::statement_addresses() const {
  std::vector<Address> addresses;
  for (const Row& row : rows) {
    if (row.kind == Row::Kind::plain) continue;
    // A trailing row may lie on the first function of a unit that a sample leaves out.
    const bool is_unknown = row.kind == Row::Kind::trailing && body_holding(row.address) == nullptr &&
                            symbol_holding(row.address) != nullptr;
    if (!is_unknown) addresses.push_back(row.address);
  }
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  return addresses;
}

std::span<const Function* const> Facts::owners(Line line) const {
  const auto next = by_line_.upper_bound(line);
  if (next == by_line_.begin() || std::prev(next)->first.file != line.file) return {};
  return std::prev(next)->second;
}

std::span<const Function* const> Facts::bounds(Line line) const {
  const auto next = by_line_.upper_bound(line);
  if (next == by_line_.end() || next->first.file != line.file) return {};
  return next->second;
}

bool Facts::owns(const Function* function, Line line) const {
  if (function->declared.file != line.file || function->declared.number > line.number) return false;
  const auto candidates = owners(line);
  return std::find(candidates.begin(), candidates.end(), function) != candidates.end();
}

std::vector<const Function*> Facts::functions() const {
  std::vector<const Function*> all;
  for (const auto& on_line : definitions_) {
    for (const auto& named : on_line.second) all.push_back(&named.second);
  }
  return all;
}

}  // namespace audit
