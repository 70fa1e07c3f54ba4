#include "statements/listing.h"

#include "base/report.h"
#include "resolve/advice.h"
#include "resolve/entry_sites.h"
#include "resolve/line_sites.h"
#include "resolve/sites.h"
#include "resolve/source_lines.h"
#include "statements/near_source.h"
#include "statements/statement_sites.h"

namespace probeline {
namespace {

constexpr std::uint32_t lines_after_the_last = 3;

/// The lines with code of one function or file.
struct Subject {
  std::string function;
  std::string file;
  std::set<std::uint32_t> probeable;
  std::set<std::uint32_t> refused;
  std::set<Refusal> refusals;
  std::set<std::uint32_t> traceable;  ///< Besides the probeable ones.
  bool is_other_version = false;      ///< Some of the lines that are asked for have other text than was compiled.
  std::map<std::uint32_t, std::string> confirmed;  ///< Those of them that another patch release has too.
};
/// The full path, and the line that numbers count from.
using SubjectKey = std::pair<std::string, std::uint32_t>;

/// Adds the lines that only the statement map knows. A function of a header can have thousands of copies, so the first
/// few stand for all.
void add_mapped_lines(OpenImage& image, std::vector<Selection> selections, const LineRange& range,
                      const ProbeOptions& options, std::map<SubjectKey, Subject>& subjects) {
  constexpr std::size_t most_copies = 8;
  MappedFunctions functions;
  std::map<SubjectKey, std::size_t> copies;
  std::map<std::pair<Subject*, std::uint32_t>, Prober> found;
  for (Selection& selection : selections) {
    const Unit& unit = *selection.unit;
    for (std::uint32_t index = 0; index < unit.functions.size(); ++index) {
      const Function& function = unit.functions[index];
      if (std::ranges::count(selection.files, function.declaration.file) != 0 && function.end_line > range.start &&
          function.declaration.line <= range.end.value_or(UINT32_MAX))
        selection.functions.push_back(index);
    }
    for (const ResolvedSite& copy : copies_of(image, selection)) {
      const SourceLine declaration = unit.function_of(copy.scope).declaration;
      const std::string path(unit.full_path(declaration.file));
      const std::uint32_t base = range.function.empty() ? 0 : declaration.line;
      const auto subject = subjects.find({path, base});
      if (subject == subjects.end() || !is_inside_any(copy, options.inside) || !image.sources().find(path) ||
          image.refusals().at(copy.position.symbol->address) || ++copies[{path, declaration.line}] > most_copies)
        continue;
      for (const auto& [line, prober] : probers_by_line({&functions.at(image, copy.position), copy.scope})) {
        Prober& needed = found[{&subject->second, line - base}];
        needed = std::max(needed, prober);
      }
    }
  }
  for (const auto& [place, prober] : found) {
    const auto [subject, number] = place;
    (prober == Prober::plain && !subject->refused.contains(number) ? subject->probeable : subject->traceable)
        .insert(number);
  }
}

Result<std::map<SubjectKey, Subject>> find_subjects(OpenImage& image, const LineRange& range,
                                                    const ProbeOptions& options) {
  const bool is_function = !range.function.empty();
  const auto selections = TRY(is_function ? select_functions(image, NamePattern(range.function), range.file)
                                          : select_files(image, range.file));
  if (selections.empty())
    return fail(ErrorKind::not_found, "Specified source line is not found.",
                describe_unknown_name(image, range.function, range.file));
  std::map<SubjectKey, Subject> subjects;
  for (const ResolvedSite& site : line_sites(image, selections, every_line)) {
    if (!is_inside_any(site, options.inside)) continue;
    const Unit& unit = *site.position.unit;
    const std::uint32_t number = line_number_of(site, is_function);
    Subject& subject = subjects[{std::string(unit.full_path(site.source.file)), site.source.line - number}];
    if (subject.file.empty())
      subject = {is_function ? site.function_name() : "", std::string(unit.path(site.source.file))};
    if (site.scope != none && range.start <= number && number <= range.end.value_or(UINT32_MAX) &&
        !check_source_version(image, unit, unit.function_of(site.scope))) {
      subject.is_other_version = true;
      if (!subject.confirmed.contains(number))
        subject.confirmed[number] = quoted_line(image, site.position, site.scope, site.source);
    }
    const auto refusal = image.refusals().at(site.address());
    (refusal ? subject.refused : subject.probeable).insert(number);
    if (refusal) subject.refusals.insert(*refusal);
  }
  // `f:0` is the entry, whether or not a row has the declaration's line.
  for (const Selection& selection : selections) {
    for (const std::uint32_t function : selection.functions) {
      const SourceLine declaration = selection.unit->functions[function].declaration;
      const auto subject = subjects.find({std::string(selection.unit->full_path(declaration.file)), declaration.line});
      for (const ResolvedSite& entry : subject == subjects.end() ? Sites() : entries_of(image, selection, function)) {
        if (!image.refusals().at(entry.address()) && is_inside_any(entry, options.inside))
          subject->second.probeable.insert(0);
      }
    }
  }
  if (options.style != Style::perf) add_mapped_lines(image, selections, range, options, subjects);
  return subjects;
}

std::optional<Listing> list_subject(OpenImage& image, const SubjectKey& key, const Subject& subject,
                                    const LineRange& range) {
  const auto& [path, base] = key;
  const std::uint32_t first = std::max<std::uint32_t>(range.start, base == 0 ? 1 : 0);
  const auto last_in_range = [&](const std::set<std::uint32_t>& lines) -> std::optional<std::uint32_t> {
    const auto above = lines.upper_bound(range.end.value_or(UINT32_MAX));
    return above != lines.begin() && *std::prev(above) >= first ? std::optional(*std::prev(above)) : std::nullopt;
  };
  const auto last_code =
      std::max({last_in_range(subject.probeable), last_in_range(subject.refused), last_in_range(subject.traceable)});
  if (!last_code) return std::nullopt;
  if (!last_in_range(subject.probeable) && !last_in_range(subject.traceable)) {
    const Refusal refusal = *subject.refusals.begin();
    warn(image.options(), "{} cannot be probed{} ({}: {}).", subject.function.empty() ? subject.file : subject.function,
         subject.probeable.empty() ? "" : " in these lines", name_of(refusal), explain(refusal));
  }
  const auto source = image.sources().find(path);
  if (!source) warn(image.options(), "{}", source.error());
  Listing listing{subject.function, subject.file, source ? (*source)->path : "", range.start};
  const std::uint64_t last = range.end.value_or(*last_code + lines_after_the_last);
  const std::uint64_t text_end = source && !subject.is_other_version ? (*source)->lines.size() + 1 : 0;
  std::uint32_t number = first;
  for (; number <= last && std::uint64_t{base} + number < text_end; ++number)
    listing.lines.push_back({base + number, number, subject.probeable.contains(number),
                             std::string((*source)->line(base + number)),
                             subject.probeable.contains(number) || subject.traceable.contains(number)});
  for (auto rest = subject.probeable.lower_bound(number); rest != subject.probeable.end() && *rest <= last; ++rest) {
    const auto text = subject.confirmed.find(*rest);
    const bool has_text = text != subject.confirmed.end() && !text->second.empty();
    listing.lines.push_back({base + *rest, *rest, true, has_text ? std::optional(text->second) : std::nullopt, true});
  }
  return listing;
}

}  // namespace

Result<std::vector<Listing>> list_lines_in(OpenImage& image, const LineRange& range, const ProbeOptions& options) {
  std::vector<Listing> listings;
  for (const auto& [key, subject] : TRY(find_subjects(image, range, options))) {
    if (auto listing = list_subject(image, key, subject, range)) listings.push_back(std::move(*listing));
  }
  return listings;
}

}  // namespace probeline
