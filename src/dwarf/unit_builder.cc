#include "dwarf/unit_builder.h"

#include <map>

namespace probeline {

std::uint32_t UnitBuilder::add_file(const std::string& full, std::size_t shown_from, const Md5& md5) {
  const auto [known, is_new] = file_numbers_.try_emplace(full, count_of(files_));
  if (is_new) {
    const PooledText pooled = add_to_pool(pool_, full);
    const auto skipped = static_cast<std::uint32_t>(shown_from);
    files_.push_back({pooled, {pooled.offset + skipped, pooled.size - skipped}, md5});
  }
  return known->second;
}

std::uint32_t UnitBuilder::add_function(std::string_view name, std::string_view linkage_name, SourceLine declaration,
                                        bool is_nested) {
  if (declaration.file == none) declaration.line = 0;
  functions_.push_back({add_to_pool(pool_, name), add_to_pool(pool_, linkage_name), declaration});
  is_nested_.push_back(is_nested);
  return count_of(functions_) - 1;
}

std::uint32_t UnitBuilder::add_scope(Scope scope, std::span<const Range> ranges) {
  scope.first_range = count_of(ranges_);
  std::ranges::copy_if(ranges, std::back_inserter(ranges_), [](const Range& range) { return !range.empty(); });
  scope.range_count = count_of(ranges_) - scope.first_range;
  scopes_.push_back(scope);
  return count_of(scopes_) - 1;
}

void UnitBuilder::add_sequence(std::span<const Row> sequence) {
  // Rows at the very end cover no instruction; the address belongs to whatever the linker put next.
  std::size_t count = sequence.size() - 1;
  while (count > 0 && sequence[count - 1].address >= sequence.back().address) --count;
  if (count == 0) return;
  sequences_.emplace_back(rows_.size(), count + 1);
  rows_.insert(rows_.end(), sequence.data(), sequence.data() + count);
  rows_.push_back({.address = sequence.back().address, .file = Row::no_file, .ends_sequence = 1});
}

void UnitBuilder::declare_functions_by_first_rows() {
  std::map<LinkAddress, SourceLine> first_rows;
  for (const Row& row : rows_) {
    if (row.ends_sequence == 0) first_rows.emplace(row.address, row.source());
  }
  for (const Scope& scope : scopes_) {
    SourceLine& declaration = functions_[scope.function].declaration;
    const auto row = scope.is_inlined() || declaration.line != 0 ? first_rows.end() : first_rows.find(scope.entry);
    if (row != first_rows.end()) declaration = row->second;
  }
}

void UnitBuilder::bound_functions() {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> starts;
  for (std::size_t index = 0; index < functions_.size(); ++index) {
    if (!is_nested_[index]) starts.emplace_back(functions_[index].declaration.file, functions_[index].declaration.line);
  }
  sort_unique(starts);
  for (Function& function : functions_) {
    const auto next = std::ranges::upper_bound(starts, std::pair(function.declaration.file, function.declaration.line));
    function.end_line = next != starts.end() && next->first == function.declaration.file ? next->second : UINT32_MAX;
  }
}

// DWARF puts a nested function's body among the scopes of its parent; here each real function's scopes lie together.
void UnitBuilder::order_scopes() {
  std::vector<std::uint32_t> sizes(scopes_.size(), 1);
  for (std::size_t index = scopes_.size(); index-- > 0;) {
    if (scopes_[index].is_inlined()) sizes[scopes_[index].parent] += sizes[index];
  }
  std::vector<Scope> ordered(scopes_.size());
  std::vector<std::uint32_t> places(scopes_.size());
  std::vector<std::uint32_t> next_child(scopes_.size());
  std::uint32_t next_root = 0;
  for (std::size_t index = 0; index < scopes_.size(); ++index) {
    Scope scope = scopes_[index];
    std::uint32_t& next = scope.is_inlined() ? next_child[scope.parent] : next_root;
    places[index] = next;
    next_child[index] = next + 1;
    scope.end = next += sizes[index];
    if (scope.is_inlined()) scope.parent = places[scope.parent];
    ordered[places[index]] = scope;
  }
  scopes_ = std::move(ordered);
}

// GCC 10 can give an instance a range that the instance around it lacks.
void UnitBuilder::widen_parents() {
  for (std::size_t index = scopes_.size(); index-- > 0;) {
    const Scope& child = scopes_[index];
    if (!child.is_inlined() || !scopes_[child.parent].is_inlined()) continue;
    Scope& parent = scopes_[child.parent];
    for (std::uint32_t number = 0; number < child.range_count; ++number) {
      const Range range = ranges_[child.first_range + number];
      const auto own = std::span(ranges_).subspan(parent.first_range, parent.range_count);
      if (std::ranges::any_of(own,
                              [&](const Range& outer) { return outer.low <= range.low && range.high <= outer.high; }))
        continue;
      if (parent.first_range + parent.range_count != ranges_.size()) {
        const std::vector<Range> moved(own.begin(), own.end());
        parent.first_range = count_of(ranges_);
        ranges_.insert(ranges_.end(), moved.begin(), moved.end());
      }
      ranges_.push_back(range);
      ++parent.range_count;
    }
  }
}

void UnitBuilder::collect_bodies() {
  for (std::uint32_t real = 0; real < scopes_.size(); real = scopes_[real].end) {
    for (const Range& range : std::span(ranges_).subspan(scopes_[real].first_range, scopes_[real].range_count)) {
      bodies_.push_back({range, real});
    }
  }
  // The assembler describes aliases as functions of their own; of equals, the first is kept.
  std::ranges::stable_sort(bodies_, {}, [](const Body& body) { return body.range.low; });
  bodies_.erase(std::unique(bodies_.begin(), bodies_.end(),
                            [](const Body& a, const Body& b) { return a.range.low == b.range.low; }),
                bodies_.end());
}

void UnitBuilder::order_rows(const Unit& unit) {
  std::ranges::stable_sort(sequences_, {}, [&](const auto& sequence) { return rows_[sequence.first].address; });
  std::vector<Row> ordered;
  ordered.reserve(rows_.size());
  for (const auto& [first, count] : sequences_) {
    for (const Row& row : std::span(rows_).subspan(first, count)) {
      // A function that ends in a call to `noreturn` code can leave rows at its end, which is the next one's start.
      // GCC tells them apart by counting views from 0 again.
      const auto is_left_over = [&] {
        return !ordered.empty() && ordered.back().address == row.address && ordered.back().ends_sequence == 0;
      };
      if (row.view == 0 && is_left_over() &&
          unit.real_function_at(row.address) != unit.real_function_at(row.address - 1)) {
        while (is_left_over()) ordered.pop_back();
      }
      ordered.push_back(row);
    }
  }
  if (!std::ranges::is_sorted(ordered, {}, &Row::address)) std::ranges::stable_sort(ordered, {}, &Row::address);
  rows_ = std::move(ordered);
}

// Clang 14 starts a statement only where the line's number changes, even if its file or its inlined copy does. Only
// clang marks the ends of prologues.
void UnitBuilder::add_statements_of_clang(const Unit& unit) {
  if (std::ranges::none_of(rows_, [](const Row& row) { return row.ends_prologue != 0; })) return;
  std::vector<LinkAddress> entries;
  for (const Scope& scope : unit.scopes) {
    if (scope.is_inlined() && scope.has_entry) entries.push_back(scope.entry);
  }
  std::ranges::sort(entries);
  SourceLine previous;
  for (Row& row : rows_) {
    if (row.line == 0 || row.ends_sequence != 0) continue;
    if (row.line == previous.line && (row.file != previous.file || std::ranges::binary_search(entries, row.address)))
      row.is_statement = 1;
    previous = row.source();
  }
}

Unit UnitBuilder::finish() {
  bound_functions();
  order_scopes();
  widen_parents();
  collect_bodies();
  Unit unit;
  unit.pool = FlatArray(std::move(pool_));
  unit.files = FlatArray(std::move(files_));
  unit.functions = FlatArray(std::move(functions_));
  unit.ranges = FlatArray(std::move(ranges_));
  unit.bodies = FlatArray(std::move(bodies_));

  std::uint32_t real = 0;
  for (std::uint32_t index = 0; Scope & scope : scopes_) {
    if (!scope.is_inlined()) real = index;
    ++index;
    if (!scope.is_inlined()) continue;
    const Function& function = unit.functions[scope.function];
    scope.is_piece = scope.call == function.declaration &&
                     unit.is_same_definition(function, unit.functions[scopes_[scope.parent].function]);
    // An instance with no code left can have its entry at the function's very end.
    const auto real_ranges = unit.ranges.slice(scopes_[real].first_range, scopes_[real].range_count);
    scope.has_entry = scope.has_entry &&
                      std::ranges::any_of(real_ranges, [&](const Range& range) { return range.holds(scope.entry); });
  }
  unit.scopes = FlatArray(std::move(scopes_));
  order_rows(unit);
  add_statements_of_clang(unit);
  unit.rows = FlatArray(std::move(rows_));
  return unit;
}

}  // namespace probeline
