#include "resolve/advice.h"

#include <map>

#include "base/path.h"
#include "base/report.h"
#include "image/demangle.h"
#include "resolve/line_sites.h"

namespace probeline {
namespace {

std::string with_suggestion(const std::string& sentence, const SimilarNames& similar) {
  const std::string suggestion = similar.suggestion();
  return suggestion.empty() ? sentence : fmt::format("{} {}", sentence, suggestion);
}

std::string describe_unknown_file(OpenImage& image, const std::string& file) {
  SimilarNames similar(base_name(file));
  if (const auto debug = image.dwarf()) {
    for (const Selection& other :
         select_files(image, std::string(base_name(file))).value_or(std::vector<Selection>())) {
      for (const std::uint32_t index : other.files) similar.consider(base_name(file), other.unit->path(index));
    }
    if (similar.suggestion().empty()) {
      (*debug)->files().each_name([&](std::string_view name) {
        if (name != base_name(file)) similar.consider(name);
      });
    }
  }
  return with_suggestion(fmt::format("No code in {} comes from a file {}.", image.name, file), similar);
}

std::vector<std::string> files_defining(OpenImage& image, const std::string& function) {
  std::vector<std::string> specs;
  for (const Selection& selection :
       select_functions(image, NamePattern(function), "").value_or(std::vector<Selection>())) {
    for (const std::uint32_t index : selection.functions) {
      const std::string_view path = selection.unit->path(selection.unit->functions[index].declaration.file);
      if (!path.empty()) specs.push_back(fmt::format("{}@{}", quote_function(function), quote_file(path)));
    }
  }
  sort_unique(specs);
  return specs;
}

/// The part of a spec between its function and its file.
std::string suffix_of(const Place& place) {
  if (place.kind == Place::Kind::line) return fmt::format(":+{}", place.number);
  if (place.kind == Place::Kind::offset) return fmt::format("+{}", place.number);
  return place.is_return ? "%return" : "";
}

void note_shared_address(const OpenImage& image, const Spec& spec, const Sites& sites) {
  std::set<std::uint32_t> others;
  for (const ResolvedSite& site : sites) {
    const Unit& unit = *site.position.unit;
    if (site.scope == none) continue;
    for (const Row& row : unit.rows_in({site.address(), site.address() + 1})) {
      if (row.is_statement == 0 || row.line == site.source.line || !unit.function_of(site.scope).owns(row.source()))
        continue;
      others.insert(row.line - (site.source.line - static_cast<std::uint32_t>(spec.place.number)));
    }
  }
  std::vector<std::string> lines;
  for (const std::uint32_t line : others)
    lines.push_back(fmt::format("{}{}", spec.place.function.empty() ? "" : "+", line));
  if (!lines.empty()) note(image.options(), "{} shares an address with line {}.", spec.place_text, list_some(lines, 6));
}

void note_symbol_kinds(const OpenImage& image, const Spec& spec, const Sites& sites) {
  std::vector<std::string> versions;
  for (const ResolvedSite& site : sites) {
    const std::string_view name = image.symbols().name(*site.position.symbol);
    if (site.address() != site.position.symbol->address) continue;
    if (contains(name, "@") && without_version(name) == spec.place.function) versions.emplace_back(name);
    if (site.position.symbol->kind != Symbol::Kind::indirect_function) continue;
    warn(image.options(), "Warning: The probe function ({}) is a GNU indirect function.", site.position.symbol_name,
         advice("Its symbol is the code that picks an implementation when the program starts."),
         Advice{"Probe the implementations instead. List them with", Control::list_functions,
                compose("*{}*", without_version(name))});
  }
  if (versions.size() > 1)
    note(image.options(), "{} has several versions, and all are probed: {}.", spec.place.function,
         join(versions, ", "));
}

bool has_instructions(const std::vector<Selection>& selections, const Place& place) {
  const auto number = static_cast<std::uint32_t>(place.number);
  for (const Selection& selection : selections) {
    std::vector<SourceLine> wanted;
    for (const std::uint32_t file : selection.files) wanted.push_back({file, number});
    for (const std::uint32_t index : selection.functions) {
      const Function& function = selection.unit->functions[index];
      const SourceLine line{function.declaration.file, function.declaration.line + number};
      if (function.owns(line)) wanted.push_back(line);
    }
    if (std::ranges::find_first_of(selection.unit->rows, wanted, {}, &Row::source) != selection.unit->rows.end())
      return true;
  }
  return false;
}

/// Unlike an alias, a folded function has a description of its own.
void note_folded_functions(OpenImage& image, const Sites& sites) {
  std::set<LinkAddress> seen;
  for (const ResolvedSite& site : sites) {
    const LinkAddress start = site.position.symbol->address;
    const std::span<const Symbol> symbols = image.symbols().nearest(start);
    if (symbols.size() < 2 || !seen.insert(start).second) continue;
    std::map<std::pair<std::string_view, std::uint32_t>, std::string> by_declaration;
    for (const Symbol& symbol : symbols) {
      for (const Selection& selection :
           select_functions(image, NamePattern(image.shown_name(symbol)), "").value_or(std::vector<Selection>())) {
        for (const Scope& scope : selection.unit->scopes) {
          const SourceLine declaration = selection.unit->functions[scope.function].declaration;
          if (!scope.is_inlined() && scope.entry == start && declaration.line != 0 &&
              std::ranges::count(selection.functions, scope.function) != 0)
            by_declaration.emplace(std::pair(selection.unit->full_path(declaration.file), declaration.line),
                                   image.shown_name(symbol));
        }
      }
    }
    std::vector<std::string> names;
    for (const auto& [declaration, name] : by_declaration) names.push_back(name);
    if (names.size() > 1)
      note(image.options(), "The linker has folded {} into one function, so a probe there fires for each.",
           list_some(names, 4));
  }
}

std::string why_name_is_unknown(OpenImage& image, const std::string& function, const std::string& file) {
  if (function.empty()) return describe_unknown_file(image, file);
  if (const auto elsewhere = file.empty() ? std::vector<std::string>() : files_defining(image, function);
      !elsewhere.empty()) {
    return fmt::format("{} is not defined in {}. Try {}.", function, file, list_some(elsewhere, 5));
  }
  const Symbols& symbols = image.symbols();
  if (const auto named = symbols.named(function); !named.empty()) {
    return fmt::format(fmt::runtime(named.front()->is_code() ? "{} has no source lines in the debug information."
                                                             : "{} is a variable, not a function."),
                       function);
  }

  if (function.size() == 16 && parse_hex(function)) return fmt::format("An address starts with 0x: 0x{}.", function);
  const auto debug = image.dwarf();
  if (debug && is_identifier(function) && !(*debug)->functions().units_with(function).empty())
    return fmt::format("{} was compiled, but has no code in {}: it was optimized away, or the linker discarded it.",
                       function, image.name);

  const std::string_view key = search_key(function);
  SimilarNames similar(key);
  for (const Symbol& symbol : symbols.all()) {
    const std::string_view name = symbols.name(symbol);
    if (symbol.is_code() && !is_padding_symbol(name) && !is_mangled(name)) similar.consider(symbol_stem(name));
  }
  const std::string scopes = function.substr(0, static_cast<std::size_t>(key.data() - function.data()));
  if (debug)
    (*debug)->functions().each_name([&](std::string_view name) {
      similar.consider(name, name == key ? std::string(name) : scopes + std::string(name));
    });
  if (is_glob(function)) return fmt::format("No function in {} matches {}.", image.name, function);
  return with_suggestion(fmt::format("No function with code in {} is called {}.", image.name, function), similar);
}

/// Gives a spec for each function or file that the sites are of, if there are several.
std::vector<std::string> specs_that_pick(const OpenImage& image, const Place& place, const Sites& sites) {
  struct Pick {
    std::string_view shown_path;
    std::string signature;
  };
  std::map<std::pair<std::string_view, std::uint32_t>, Pick> definitions;
  for (const ResolvedSite& site : sites) {
    if (!site.position.unit) continue;
    const Unit& unit = *site.position.unit;
    const std::uint32_t scope = place.kind == Place::Kind::offset ? site.position.real : site.scope;
    SourceLine key{site.source.file, 0};
    std::string_view linkage_name = image.symbols().name(*site.position.symbol);
    if (!place.function.empty() && scope != none && unit.function_of(scope).declaration.line != 0) {
      key = unit.function_of(scope).declaration;
      if (scope != site.position.real) linkage_name = unit.text(unit.function_of(scope).linkage_name);
    }
    const auto [known, is_new] =
        definitions.try_emplace({unit.full_path(key.file), key.line}, Pick{unit.path(key.file)});
    if (is_new && is_mangled(linkage_name)) known->second.signature = demangle_signature(linkage_name);
  }
  std::vector<std::string> specs;
  for (const auto& [key, pick] : definitions) {
    const std::string_view full = key.first;
    const std::string_view shown = pick.shown_path;
    const bool is_shown_alike = std::ranges::any_of(
        definitions, [&](const auto& other) { return other.second.shown_path == shown && other.first.first != full; });
    const std::string path = quote_file(is_shown_alike ? full : shown);
    const std::string name = quote_function(pick.signature.empty() ? place.function : pick.signature);
    specs.push_back(place.function.empty() ? fmt::format("{}:{}", path, place.number)
                                           : fmt::format("{}{}@{}", name, suffix_of(place), path));
  }
  sort_unique(specs);
  if (specs.size() < 2) specs.clear();
  return specs;
}

}  // namespace

Failure point_not_found(const Spec& spec, std::string_view reason) {
  return point_not_found(spec, advice("{}", reason));
}

Failure point_not_found(const Spec& spec, const Advice& reason, ErrorKind kind) {
  return fail(kind, "Probe point '{}' not found.", spec.place_text, reason);
}

Advice describe_unknown_name(OpenImage& image, const std::string& function, const std::string& file) {
  if (contains(function, "/") || function.ends_with(".c") || function.ends_with(".h"))
    return {compose("A file needs a line, as in {}:123. See those that can be probed with", function),
            Control::list_lines, function};
  return advice("{}", why_name_is_unknown(image, function, file));
}

Failure explain_unknown_name(OpenImage& image, const Spec& spec) {
  const Place& place = spec.place;
  const auto debug = image.dwarf();
  if (debug && (*debug)->problem()) return fail(*(*debug)->problem());
  if (place.kind == Place::Kind::offset && has_name(image, place.function, place.file)) {
    std::vector<std::string> clones;
    for (const Symbol* symbol : image.symbols().family(place.function))
      clones.emplace_back(image.symbols().name(*symbol));
    return point_not_found(
        spec, fmt::format("An offset counts from a symbol, and {} has none of that name. {}", place.function,
                          clones.empty() ? "It is only ever inlined; probe a line instead."
                                         : fmt::format("Try {}.", list_some(clones, 5))));
  }
  Failure failure = point_not_found(spec, describe_unknown_name(image, place.function, place.file),
                                    !debug || place.is_return ? ErrorKind::no_such_symbol : ErrorKind::no_such_point);
  if (!debug) add_advice(failure.value(), "Inlined functions cannot be seen. {}", debug.error());
  return failure;
}

std::string nearest_lines(const std::set<std::uint32_t>& lines, const Place& place) {
  auto first = lines.lower_bound(static_cast<std::uint32_t>(place.number));
  auto last = first;
  for (int step = 0; step < 2; ++step) {
    if (first != lines.begin()) --first;
    if (last != lines.end()) ++last;
  }
  std::vector<std::string> specs;
  for (; first != last; ++first) {
    specs.push_back(place.function.empty() ? fmt::format("{}:{}", place.file, *first)
                                           : fmt::format("{}:+{}", quote_function(place.function), *first));
  }
  return join(specs, ", ");
}

std::string explain_missing_line(OpenImage& image, const std::vector<Selection>& selections, const Place& place) {
  const bool from_function = !place.function.empty();
  std::string reason = fmt::format("Line {} of {} has no code of its own.", place.number, place.file);
  if (from_function) {
    const Unit& unit = *selections.front().unit;
    const Function& function = unit.functions[selections.front().functions.front()];
    if (function.declaration.line == 0)
      return fmt::format("{} has no declaration to count lines from. Use FILE:LINE.", place.function);
    const std::uint64_t line = function.declaration.line + place.number;
    const std::string_view path = unit.path(function.declaration.file);
    reason = line < function.end_line ? fmt::format("Line {} of {} has no code of its own.", line, path)
                                      : fmt::format("Line {} of {} is past the end of {}.", line, path, place.function);
    if (line >= function.end_line &&
        function.owns({function.declaration.file, static_cast<std::uint32_t>(place.number)})) {
      reason += fmt::format(" After a function, lines count from its start; you may mean {}:{}.", path, place.number);
    }
  }
  if (has_instructions(selections, place))
    reason =
        "The line has instructions, but the line table does not say where it starts. That takes the source, and "
        "even then the compiler may have mixed it too much with other lines.";
  std::set<std::uint32_t> lines;
  for (const ResolvedSite& site : probeable_line_sites(image, selections))
    lines.insert(line_number_of(site, from_function));
  if (lines.empty()) return reason + " No line near it can be probed either.";
  return fmt::format("{} The nearest lines that can be probed: {}.", reason, nearest_lines(lines, place));
}

void note_surprises(OpenImage& image, const Spec& spec, const Sites& sites) {
  const Place& place = spec.place;
  if (const auto debug = image.dwarf(); debug && (*debug)->problem()) {
    warn(image.options(), "{}", *(*debug)->problem(),
         advice("Sites of {} in the units that cannot be read are missed.", spec.place_text));
  }
  if (place.kind == Place::Kind::address) return;
  if (!is_glob(place.function) && place.kind != Place::Kind::pattern) {
    if (const auto specs = specs_that_pick(image, place, sites); !specs.empty()) {
      note(image.options(), "{} names {} different {}, and all are used. To pick one: {}.",
           place.function.empty() ? place.file : place.function, specs.size(),
           place.function.empty() ? "files" : "functions", list_some(specs, 12));
    }
  }
  if (place.kind == Place::Kind::line) note_shared_address(image, spec, sites);
  if (place.kind == Place::Kind::entry) note_symbol_kinds(image, spec, sites);
  if (!image.is_in_kernel() && image.debug && !is_glob(place.function)) note_folded_functions(image, sites);
}

}  // namespace probeline
