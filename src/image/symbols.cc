#include "image/symbols.h"

#include <tuple>

#include "base/radix_sort.h"

namespace probeline {
namespace {

std::uint32_t clamp_size(std::uint64_t size) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(size, UINT32_MAX));
}

void measure_gaps(std::vector<Symbol>& symbols) {
  std::optional<LinkAddress> next;
  for (std::size_t index = symbols.size(); index-- > 0;) {
    Symbol& symbol = symbols[index];
    if (index + 1 < symbols.size() && symbols[index + 1].address != symbol.address) next = symbols[index + 1].address;
    symbol.is_last_of_section = !next || *next - symbol.address > symbol.kallsyms_size;
    if (!symbol.is_last_of_section) symbol.kallsyms_size = clamp_size(*next - symbol.address);
    if (!symbol.has_stated_size && symbol.is_code()) symbol.size = symbol.kallsyms_size;
  }
}

void link_to_functions(std::vector<Symbol>& symbols) {
  std::uint32_t current = 0;
  for (std::uint32_t index = 0; index < symbols.size(); ++index) {
    const Symbol& open = symbols[current];
    Symbol& symbol = symbols[index];
    const bool is_inner_label = open.is_code() && open.has_stated_size && open.holds(symbol.address) &&
                                !(symbol.is_code() && symbol.has_stated_size);
    if (symbol.address != open.address && !is_inner_label) current = index;
    symbol.enclosing = current;
  }
}

}  // namespace

void Symbols::Builder::add(std::string_view name, LinkAddress address, std::uint64_t size, Symbol::Kind kind,
                           bool is_global, LinkAddress limit) {
  symbols_.push_back({.address = address,
                      .name = add_to_pool(names_, name),
                      .size = clamp_size(size),
                      .enclosing = hash_name(symbol_stem(name)),  // Until `finish`; the name is in the cache now.
                      .kind = kind,
                      .has_stated_size = size != 0,
                      .is_global = is_global,
                      .kallsyms_size = limit > address ? clamp_size(limit - address) : 0});
}

Symbols Symbols::Builder::finish() {
  Symbols built;
  built.names_ = FlatArray(std::move(names_));
  // Of `__libc_malloc` and `malloc`, people know the one with fewer underscores.
  const auto rank = [&](const Symbol& symbol) {
    const std::string_view name = built.name(symbol);
    // The kernel's early boot code has a second name for what it calls.
    return std::tuple(symbol.kind, !symbol.has_stated_size, name.starts_with("__pi_"), name.find_first_not_of('_'),
                      symbol.name.offset);
  };
  std::vector<Symbol> sorted;
  sorted.reserve(symbols_.size());
  for (const auto& [address, index] :
       ascending_order(symbols_, [](const Symbol& symbol) { return symbol.address.value; }))
    sorted.push_back(symbols_[index]);
  symbols_ = std::move(sorted);
  for (auto first = symbols_.begin(); first != symbols_.end();) {
    const auto last =
        std::find_if(first, symbols_.end(), [&](const Symbol& symbol) { return symbol.address != first->address; });
    if (last - first > 1) std::ranges::sort(first, last, {}, rank);
    first = last;
  }
  std::vector<HashIndex::Entry> stems;
  stems.reserve(symbols_.size());
  for (const Symbol& symbol : symbols_) stems.push_back({symbol.enclosing, count_of(stems)});
  measure_gaps(symbols_);
  link_to_functions(symbols_);
  built.by_stem_ = HashIndex(stems);
  built.symbols_ = FlatArray(std::move(symbols_));
  return built;
}

std::span<const Symbol> Symbols::nearest(LinkAddress address) const {
  const Symbol* end = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  const Symbol* first = end;
  while (first != symbols_.begin() && first[-1].address == end[-1].address) --first;
  return {first, end};
}

const Symbol* Symbols::function_at(LinkAddress address) const {
  const auto above = nearest(address);
  if (above.empty()) return nullptr;
  const Symbol& symbol = symbols_[above.front().enclosing];
  if (symbol.is_code() && symbol.holds(address)) return &symbol;
  // Assembly can have one function inside another, which goes on after it.
  const auto before = symbol.address.value == 0 ? above.first(0) : nearest(symbol.address - 1);
  const Symbol* outer = before.empty() ? nullptr : &symbols_[before.front().enclosing];
  return outer != nullptr && outer->is_code() && outer->holds(address) ? outer : nullptr;
}

std::vector<const Symbol*> Symbols::family(std::string_view name) const {
  const std::string_view stem = symbol_stem(name);
  std::vector<const Symbol*> found;
  for (const std::uint32_t index : by_stem_.find(stem)) {
    if (symbol_stem(this->name(symbols_[index])) == stem) found.push_back(&symbols_[index]);
  }
  return found;
}

std::vector<const Symbol*> Symbols::named(std::string_view name) const {
  std::vector<const Symbol*> found = family(name);
  std::erase_if(found, [&](const Symbol* symbol) { return this->name(*symbol) != name; });
  return found;
}

std::optional<LinkAddress> Symbols::address_of(std::string_view name) const {
  const auto found = named(name);
  if (found.empty()) return std::nullopt;
  return found.front()->address;
}

}  // namespace probeline
