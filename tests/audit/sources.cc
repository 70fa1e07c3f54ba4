// How often the true source is refused, and how often an edited one is not.
#include <fmt/format.h>

#include <random>
#include <set>

#include "base/text.h"
#include "library_checks.h"
#include "resolve/source_lines.h"
#include "session/workspace.h"

namespace probeline::checks {
namespace {

using Lines = std::vector<std::string_view>;

/// Edits a function at one of its lines with code, after another. A swap is with the next such line that differs.
std::map<std::string_view, Lines> seeded_edits(const Unit& unit, const Function& function, const Lines& lines,
                                               std::mt19937& random) {
  std::vector<std::uint32_t> with_code;
  for (const Row& row : unit.rows) {
    if (function.owns(row.source()) && row.line > function.declaration.line) with_code.push_back(row.line - 1);
  }
  sort_unique(with_code);
  if (with_code.size() < 3) return {};
  const std::size_t chosen = random() % (with_code.size() - 2);
  const std::uint32_t line = with_code[chosen], next = with_code[chosen + 1];
  std::map<std::string_view, Lines> edits{{"inserted", lines}, {"deleted", lines}};
  edits["inserted"].insert(edits["inserted"].begin() + line, "\tcount += added(count);");
  edits["deleted"].erase(edits["deleted"].begin() + line);
  if (lines[line] != lines[next]) {
    Lines& swapped = edits["swapped"] = lines;
    std::swap(swapped[line], swapped[next]);
  }
  return edits;
}

bool agrees_with_lines(const Image& image, const Unit& unit, const Function& function, const Lines& lines) {
  SourceText text;
  for (const std::string_view line : lines) text.contents.append(line).push_back('\n');
  text.lines = split_lines(text.contents);
  return agrees_with_code(image, unit, function, text);
}

}  // namespace

bool check_sources(const std::string& vmlinux, const std::string& tree, std::size_t every) {
  constexpr std::size_t functions_per_edit = 8;
  Workspace workspace({.vmlinux = vmlinux, .source_dir = tree});
  OpenImage& image = *workspace.open({}).value();
  DebugInfo& dwarf = *image.dwarf().value();
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::set<std::pair<const SourceText*, std::uint32_t>> seen;
  std::map<std::string_view, std::pair<std::size_t, std::size_t>> caught;
  std::size_t refused = 0, refused_without_md5 = 0;
  for (std::size_t index = 0; index < dwarf.unit_count(); index += every) {
    const Unit::Shared unit = dwarf.read_unit(dwarf.file().unit_offsets()[index]).value();
    for (const Function& function : unit->functions) {
      if (function.declaration.line == 0) continue;
      const auto text = image.sources().find(std::string(unit->full_path(function.declaration.file)));
      if (!text || !seen.emplace(*text, function.declaration.line).second) continue;
      refused += check_source_version(image, *unit, function) ? 0U : 1U;
      if (!agrees_with_code(image, *unit, function, **text)) {
        ++refused_without_md5;
        fmt::print("refused {} {}:{}\n", unit->text(function.name), (*text)->path, function.declaration.line);
      } else if (seen.size() % functions_per_edit == 0) {
        for (const auto& [kind, lines] : seeded_edits(*unit, function, (*text)->lines, random)) {
          caught[kind].first += agrees_with_lines(image, *unit, function, lines) ? 0U : 1U;
          ++caught[kind].second;
        }
      }
    }
  }
  fmt::print("{} of {} functions are refused, and {} would be without MD5\n", refused, seen.size(),
             refused_without_md5);
  for (const auto& [kind, counts] : caught)
    fmt::print("{} of {} {} lines are caught without MD5\n", counts.first, counts.second, kind);
  return std::max(refused, refused_without_md5) * 1000 < seen.size();
}

}  // namespace probeline::checks
