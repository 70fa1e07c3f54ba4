#include "resolve/entry_sites.h"

#include "base/report.h"
#include "code/instructions.h"
#include "resolve/frames.h"

namespace probeline {
namespace {

ResolvedSite instruction_site(Position position) {
  ResolvedSite site{std::move(position)};
  if (!site.position.unit) return site;
  site.scope = site.position.innermost();
  site.source = line_at(site.position, site.scope);
  return site;
}

ResolvedSite symbol_site(Position position) {
  if (!position.is_at_entry()) return instruction_site(std::move(position));
  ResolvedSite site{.position = std::move(position), .view = 0, .is_entry = true};
  site.scope = site.position.real;
  if (site.scope != none) site.source = site.position.unit->function_of(site.scope).declaration;
  if (site.position.unit && site.source.line == 0) site.source = line_at(site.position, site.scope);
  return site;
}

/// The symbols that a place names, under the name that it gave, and in its file if it gave one.
Result<std::vector<Position>> locate_symbols(OpenImage& image, const Place& place, Clones clones) {
  const std::vector<const Symbol*> symbols = select_symbols(image, NamePattern(place.function), clones);
  if (!place.file.empty() && !symbols.empty()) TRY(image.dwarf());
  std::vector<Position> positions;
  FileChoice choice(place.file);
  for (const Symbol* symbol : symbols) {
    // An entry needs no more than its symbol, so damaged debug information does not stand in its way.
    auto position = image.locate(symbol->address);
    if (!position && position.error().kind != ErrorKind::not_found && !place.file.empty())
      return fail(position.error());
    auto found = position ? std::move(*position) : image.locate_in(nullptr, symbol->address);
    if (!found) continue;
    if (found->symbol->address == symbol->address) {
      found->symbol = symbol;
      found->symbol_name = image.shown_name(*symbol);
    }
    if (found->unit) choice.offer(*found->unit, found->file());
    positions.push_back(std::move(*found));
  }
  std::erase_if(positions, [&](const Position& position) {
    return !place.file.empty() && !(position.unit && choice.is_chosen(*position.unit, position.file()));
  });
  return positions;
}

/// Of functions that were folded into one, the address finds any, and the name the one that is meant.
void take_own_description(ResolvedSite& of_symbol, std::span<const ResolvedSite> described, const NamePattern& name) {
  for (const ResolvedSite& own : described) {
    if (own.address() != of_symbol.address() || own.scope != own.position.real ||
        !name.matches(*own.position.unit, own.position.unit->function_of(own.scope)))
      continue;
    ResolvedSite site = own;
    site.position.symbol = of_symbol.position.symbol;
    site.position.symbol_name = of_symbol.position.symbol_name;
    return void(of_symbol = std::move(site));
  }
}

/// A kprobe in the middle of an instruction is refused on x86; a uprobe there corrupts the program.
Result<void> check_boundary(const OpenImage& image, const Position& position) {
  const Symbol& symbol = *position.symbol;
  const bool starts_row = position.unit && !position.unit->rows_in({position.address, position.address + 1}).empty();
  if (position.address == symbol.address || starts_row) return {};
  const std::string place = fmt::format("{}+{}", position.symbol_name, position.address - symbol.address);
  const auto instruction = instruction_holding(image, symbol, position.address);
  if (!instruction && image.is_in_kernel()) {
    note(image.options(),
         "The instructions before {} cannot be read, so it is left to the kernel to check that one starts there.",
         place);
    return {};
  }
  if (!instruction)
    return fail(ErrorKind::bad_instruction,
                "The instructions before {} cannot be decoded, so a probe there is not safe.", place);
  if (instruction->low == position.address) return {};
  return fail(ErrorKind::bad_instruction, "{} is inside an instruction. The nearest ones start at {}+{} and +{}.",
              place, position.symbol_name, instruction->low - symbol.address, instruction->high - symbol.address);
}

Result<ResolvedSite> offset_site(OpenImage& image, const Position& start, const Place& place) {
  const Symbol& symbol = *start.symbol;
  if (image.has_made_up_addresses) {
    Position position = start;
    position.address = start.address + place.number;
    return ResolvedSite{position};
  }
  if (place.size && !has_size(symbol, *place.size)) {
    return fail(ErrorKind::invalid,
                "The frame says that {} is {:#x} bytes long, but in {} it is {:#x}. The frame is from another build.",
                start.symbol_name, *place.size, image.name, symbol.kallsyms_size);
  }
  if (place.number >= symbol.size - (start.address - symbol.address)) {
    return fail(ErrorKind::invalid, "Offset {} is bigger than the size of {} ({} bytes).", place.number,
                start.symbol_name, symbol.size);
  }
  Position position = TRY(image.locate(start.address + place.number));
  if (position.symbol->address == symbol.address) {
    position.symbol = &symbol;
    position.symbol_name = start.symbol_name;
  }
  TRY(check_boundary(image, position));
  return symbol_site(std::move(position));
}

}  // namespace

Sites entries_of(const OpenImage& image, const Selection& selection, std::uint32_t function) {
  const Unit& unit = *selection.unit;
  Sites sites;
  for (std::uint32_t index = 0; index < unit.scopes.size(); ++index) {
    const Scope& scope = unit.scopes[index];
    if (scope.function != function || scope.is_piece) continue;
    if (scope.is_inlined()) {
      auto position = scope.has_entry ? image.locate_in(selection.unit, scope.entry) : std::nullopt;
      if (position)
        sites.push_back({std::move(*position), index, unit.functions[function].declaration, scope.entry_view, true});
      continue;
    }
    // The entry is the range that starts at a symbol, which the cold one does not.
    for (const Range& range : unit.ranges_of(index)) {
      const auto start = image.locate_in(selection.unit, range.low);
      if (!start || !start->is_at_entry()) continue;
      auto entry = image.locate_in(selection.unit, start->symbol->address);
      if (!entry) continue;
      // The linker may have folded several functions into one.
      if (unit.functions[function].declaration.line != 0) entry->real = index;
      sites.push_back(symbol_site(std::move(*entry)));
    }
  }
  return sites;
}

Result<Sites> entry_sites(OpenImage& image, const Place& place) {
  const NamePattern name(place.function);
  Sites sites;
  std::vector<Selection> selections;
  if (image.debug && !name.is_symbol()) {
    auto selected = select_functions(image, name, place.file);
    if (!selected)
      warn(image.options(), "{}", selected.error(), advice("Going by symbols alone, which miss inlined copies."));
    if (selected) selections = std::move(*selected);
  }
  // Symbols come first, so that where both give an address, the alias that was typed is kept.
  for (Position& position : TRY(locate_symbols(image, place, Clones::yes))) {
    // `f@kernel/sys.c` may have meant an inlined `f` there, rather than a symbol in `arch/x86/kernel/sys.c`.
    const bool is_described = position.real != none && position.unit->function_of(position.real).declaration.line != 0;
    if (place.file.empty() || selections.empty() || !is_described || name.is_glob() ||
        std::ranges::count(selections, position.unit, &Selection::unit) != 0)
      sites.push_back(symbol_site(std::move(position)));
  }
  const std::size_t symbols = sites.size();
  for (const Selection& selection : selections) {
    for (const std::uint32_t function : selection.functions)
      std::ranges::move(entries_of(image, selection, function), std::back_inserter(sites));
  }
  if (name.is_glob() || image.is_in_kernel()) return sites;
  for (ResolvedSite& site : std::span(sites).first(symbols))
    take_own_description(site, std::span(sites).subspan(symbols), name);
  return sites;
}

Result<Sites> offset_sites(OpenImage& image, const Place& place) {
  Sites sites;
  std::optional<Error> first_error;
  // Of several functions of one name, the size or the offset often fits only one.
  for (const Position& start : TRY(locate_symbols(image, place, Clones::no))) {
    auto site = offset_site(image, start, place);
    if (site) sites.push_back(std::move(*site));
    if (!site && !first_error) first_error = site.error();
  }
  if (sites.empty() && first_error) return fail(*first_error);
  return sites;
}

Result<ResolvedSite> address_site(OpenImage& image, LinkAddress address) {
  Position position = TRY(image.locate(address));
  TRY(check_boundary(image, position));
  return symbol_site(std::move(position));
}

}  // namespace probeline
