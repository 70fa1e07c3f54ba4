#include "resolve/selection.h"

#include <array>

#include "base/path.h"
#include "image/demangle.h"

namespace probeline {
namespace {

/// Not everything after a dot is the compiler's: Go has `main.run`, which is no clone of `main`.
bool is_clone_suffix(std::string_view suffix) {
  constexpr std::array<std::string_view, 7> kinds{".isra",   ".constprop",   ".lto_priv",  ".llvm",
                                                  ".__uniq", ".specialized", ".localalias"};
  return (suffix.size() > 1 && is_digit(suffix[1])) ||
         std::ranges::any_of(kinds, [&](auto kind) { return suffix.starts_with(kind); });
}

std::string without_template_arguments(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char c : name) {
    if (c == '<' && !plain.empty() && !plain.ends_with("operator") && !plain.ends_with("operator<")) ++depth;
    if (depth == 0) plain += c;
    if (c == '>' && depth > 0) --depth;
  }
  return plain;
}

bool symbol_matches(const NamePattern& pattern, std::string_view name, Clones clones) {
  if (pattern.is_symbol()) return name == pattern.text() || without_version(name) == pattern.text();
  if (is_piece_symbol(name) || (is_padding_symbol(name) && !is_padding_symbol(pattern.text()))) return false;
  name = without_version(name);
  const std::string_view stem = symbol_stem(name);
  const bool is_clone = stem != name && is_clone_suffix(name.substr(stem.size()));
  if (is_clone && clones == Clones::no) return false;
  return pattern.matches_plain(name) || (is_clone && pattern.matches_plain(stem)) || pattern.matches_mangled(name);
}

std::vector<std::uint64_t> units_named(DebugInfo& debug, const NamePattern& name) {
  const std::string source_name = demangle(name.text());
  std::vector<std::uint64_t> offsets = debug.functions().units_with(search_key(source_name));
  if (name.is_glob()) {
    const std::size_t scopes = source_name.rfind("::");
    const std::string last = source_name.substr(scopes == std::string::npos ? 0 : scopes + 2);
    debug.functions().each_name([&](std::string_view key) {
      if (glob_matches(last, key)) std::ranges::copy(debug.functions().units_with(key), std::back_inserter(offsets));
    });
    sort_unique(offsets);
  }
  return offsets;
}

std::vector<std::uint32_t> functions_with_code(const Unit& unit, const NamePattern& name) {
  std::vector<std::uint32_t> found;
  for (std::uint32_t index = 0; index < unit.functions.size(); ++index) {
    const auto is_copy = [&](const Scope& scope) { return scope.function == index; };
    if (name.matches(unit, unit.functions[index]) && std::ranges::any_of(unit.scopes, is_copy)) found.push_back(index);
  }
  return found;
}

/// The assembler declares no file for a function, but its rows have one.
std::uint32_t file_of(const Unit& unit, std::uint32_t function) {
  if (unit.functions[function].declaration.file != none) return unit.functions[function].declaration.file;
  const Scope* copy = std::ranges::find(unit.scopes, function, &Scope::function);
  const auto rows = copy == unit.scopes.end() ? std::span<const Row>() : unit.rows_covering(copy->entry);
  return rows.empty() ? none : rows.back().file;
}

/// An alias, or a static C++ function with its namespace, has that name in the symbol table alone.
void add_functions_of_symbols(OpenImage& image, const NamePattern& name, std::vector<Selection>& selections) {
  for (const Symbol* symbol : select_symbols(image, name, Clones::yes)) {
    const auto position = image.locate(symbol->address);
    if (!position || position->real == none) continue;
    auto selection = std::ranges::find(selections, position->unit, &Selection::unit);
    if (selection == selections.end()) selection = selections.insert(selection, {position->unit});
    selection->functions.push_back(position->unit->scopes[position->real].function);
    sort_unique(selection->functions);
  }
}

}  // namespace

bool NamePattern::matches_qualified(std::string_view name) const {
  return matches_plain(name) || (name.ends_with(text_) && name.substr(0, name.size() - text_.size()).ends_with("::"));
}

bool NamePattern::matches_mangled(std::string_view linkage_name) const {
  if (!is_mangled(linkage_name)) return false;
  // Demangling takes microseconds, and a plain last name appears in the mangled one as it is, but for a few
  // classes of the standard library, which have two letters: `_ZNSdC1Ev`.
  const std::string_view key = search_key(text_);
  if (is_identifier(key) && key != "operator" && !contains(linkage_name, key) &&
      (!linkage_name.starts_with("_ZNS") || linkage_name.starts_with("_ZNSt")))
    return false;
  const std::string name = demangle(linkage_name);
  return matches_qualified(name) || matches_qualified(without_template_arguments(name)) ||
         (contains(text_, "(") && matches_qualified(demangle_signature(linkage_name)));
}

bool NamePattern::matches(const Unit& unit, const Function& function) const {
  const std::string_view name = unit.text(function.name);
  const std::string_view linkage_name = unit.text(function.linkage_name);
  return matches_plain(name) || (name.ends_with('>') && matches_plain(search_key(name))) ||
         (!linkage_name.empty() && (linkage_name == text_ || matches_mangled(linkage_name)));
}

std::vector<const Symbol*> select_symbols(const OpenImage& image, const NamePattern& name, Clones clones) {
  const Symbols& symbols = image.symbols();
  const bool may_be_mangled = !image.is_in_kernel() || contains(name.text(), "::");
  std::vector<const Symbol*> found;
  const auto consider = [&](const Symbol& symbol) {
    const bool is_new = found.empty() || found.back()->address != symbol.address;
    if (is_new && symbol.is_code() && symbol_matches(name, symbols.name(symbol), clones)) found.push_back(&symbol);
  };
  if (!name.is_glob()) {
    for (const Symbol* symbol : symbols.family(name.text())) consider(*symbol);
  }
  if (name.is_glob() || (found.empty() && may_be_mangled)) std::ranges::for_each(symbols.all(), consider);
  // A glob means functions, not the labels in and around them.
  if (name.is_glob())
    std::erase_if(found,
                  [](const Symbol* symbol) { return symbol->kind == Symbol::Kind::label && !symbol->has_stated_size; });
  return found;
}

FileChoice::FileChoice(const std::string& typed) : typed_(normal_path(typed)) {}

int FileChoice::closeness(const Unit& unit, std::uint32_t file) const {
  const std::string_view full = unit.full_path(file);
  if (unit.path(file) == typed_ || full == typed_) return 3;
  if (ends_with_components(full, typed_)) return 2;
  return ends_with_components(typed_, unit.path(file)) ? 1 : 0;
}

Result<std::vector<Selection>> select_functions(OpenImage& image, const NamePattern& name, const std::string& file) {
  DebugInfo& debug = *TRY(image.dwarf());
  std::vector<Selection> selections;
  for (Unit::Shared& unit : debug.units(units_named(debug, name))) {
    if (auto functions = functions_with_code(*unit, name); !functions.empty())
      selections.push_back({std::move(unit), std::move(functions)});
  }
  if (!name.is_glob()) add_functions_of_symbols(image, name, selections);
  if (file.empty()) return selections;

  FileChoice choice(file);
  for (const Selection& selection : selections) {
    for (const std::uint32_t index : selection.functions)
      choice.offer(*selection.unit, file_of(*selection.unit, index));
  }
  for (Selection& selection : selections) {
    const Unit& unit = *selection.unit;
    std::erase_if(selection.functions,
                  [&](std::uint32_t index) { return !choice.is_chosen(unit, file_of(unit, index)); });
  }
  std::erase_if(selections, [](const Selection& selection) { return selection.functions.empty(); });
  return selections;
}

Result<std::vector<Selection>> select_files(OpenImage& image, const std::string& file) {
  DebugInfo& debug = *TRY(image.dwarf());
  const std::vector<Unit::Shared> units = debug.units(debug.files().units_with(base_name(file)));
  FileChoice choice(file);
  const auto each_candidate = [&](const Unit& unit, auto visit) {
    for (std::uint32_t index = 0; index < unit.files.size(); ++index) {
      if (unit.path(index).ends_with(base_name(file))) visit(index);
    }
  };
  for (const Unit::Shared& unit : units)
    each_candidate(*unit, [&](std::uint32_t index) { choice.offer(*unit, index); });
  std::vector<Selection> selections;
  for (const Unit::Shared& unit : units) {
    Selection selection{unit};
    each_candidate(*unit, [&](std::uint32_t index) {
      if (choice.is_chosen(*unit, index)) selection.files.push_back(index);
    });
    if (!selection.files.empty()) selections.push_back(std::move(selection));
  }
  return selections;
}

bool has_name(OpenImage& image, const std::string& function, const std::string& file) {
  if (function.empty()) return !select_files(image, file).value_or(std::vector<Selection>()).empty();
  const NamePattern name(function);
  if (file.empty() && !select_symbols(image, name, Clones::yes).empty()) return true;
  return !select_functions(image, name, file).value_or(std::vector<Selection>()).empty();
}

}  // namespace probeline
