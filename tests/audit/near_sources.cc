// Holds each line that is quoted from another patch release against the true source.
#include <fmt/format.h>

#include <regex>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "library_checks.h"
#include "session/workspace.h"
#include "statements/near_source.h"

namespace probeline::checks {
namespace {

std::string without_comments_and_spaces(std::string_view line) {
  static const std::regex unread(R"(/\*.*?(\*/|$)|//.*|\s)");
  return std::regex_replace(std::string(line), unread, "");
}

/// It runs from its name through the next brace at the start of a line.
bool is_unchanged(const std::vector<std::string_view>& lines, std::uint32_t first_line, const std::string& other) {
  std::string text;
  for (std::size_t index = first_line - 1; index < lines.size() && !text.ends_with("\n}\n"); ++index)
    text.append(lines[index]).push_back('\n');
  return contains(other, text);
}

bool declaration_lacks_name(const std::vector<std::string_view>& lines, const Unit& unit, const Function& function) {
  const std::string_view name = unit.text(function.name);
  return function.declaration.line > lines.size() ||
         (!contains(lines[function.declaration.line - 1], name) && !name.starts_with("__do_sys_"));
}

struct NearTally {
  std::size_t files = 0, unchanged = 0, changed = 0, found = 0, quoted = 0, lines = 0, quoted_lines = 0, wrong = 0;
};

void judge_function(MappedFunction& code, std::uint32_t scope, const SourceText& near,
                    const std::vector<std::string_view>& truth, NearTally& tally) {
  const Unit& unit = code.unit();
  const Function& function = unit.function_of(scope);
  const auto confirmed = confirmed_lines(code, scope, near);
  const auto quoted = confirmed.value_or(ConfirmedLines());
  for (const auto& [line, text] : quoted) {
    const std::string_view right = line <= truth.size() ? truth[line - 1] : "";
    if (text == right || without_comments_and_spaces(text) == without_comments_and_spaces(right)) continue;
    ++tally.wrong;
    fmt::print("wrong {} {}:{}\n  {}\n  {}\n", unit.text(function.name), near.path, line, trim(text), trim(right));
  }
  // The wrappers that a macro defines have no text of their own.
  if (declaration_lacks_name(truth, unit, function)) return;
  if (!is_unchanged(truth, function.declaration.line, near.contents)) return void(++tally.changed);
  ++tally.unchanged;
  tally.quoted += quoted.empty() ? 0U : 1U;
  tally.found += confirmed ? 1U : 0U;
  if (!confirmed) fmt::print("not found {} {}:{}\n", unit.text(function.name), near.path, function.declaration.line);
  std::set<std::uint32_t> with_code;
  for (std::uint32_t index = 0; index < code.flow().instructions.size(); ++index) {
    const auto rows = unit.rows_covering(code.flow().instructions[index].address);
    if (code.scope_at(index) == scope && !rows.empty() && function.owns(rows.back().source()))
      with_code.insert(rows.back().line);
  }
  tally.lines += with_code.size();
  for (const std::uint32_t line : with_code) tally.quoted_lines += quoted.count(line);
}

}  // namespace

bool check_near_sources(const std::string& vmlinux, const std::string& true_tree, const std::string& near_tree,
                        std::size_t every) {
  Workspace workspace({.vmlinux = vmlinux, .source_dir = near_tree});
  OpenImage& image = *workspace.open({}).value();
  DebugInfo& dwarf = *image.dwarf().value();
  NearTally tally;
  for (std::size_t index = 0; index < dwarf.unit_count(); index += every) {
    const Unit::Shared unit = dwarf.read_unit(dwarf.file().unit_offsets()[index]).value();
    std::map<std::uint32_t, std::string> truths;
    std::set<std::uint32_t> seen;
    MappedFunctions functions;
    for (std::uint32_t scope = 0; scope < unit->scopes.size(); ++scope) {
      const SourceLine declaration = unit->function_of(scope).declaration;
      if (declaration.line == 0 || !unit->path(declaration.file).ends_with(".c") || unit->ranges_of(scope).empty())
        continue;
      const auto near = image.sources().find(std::string(unit->full_path(declaration.file)));
      const auto position = image.locate_in(unit, unit->ranges_of(scope).front().low);
      if (!near || !position || position->real != unit->chain_to(scope).front() ||
          !seen.insert(unit->scopes[scope].function).second)
        continue;
      const auto [truth, is_new] = truths.try_emplace(declaration.file);
      if (is_new) truth->second = read_file(fmt::format("{}/{}", true_tree, unit->path(declaration.file))).value_or("");
      judge_function(functions.at(image, *position), scope, **near, split_lines(truth->second), tally);
    }
    tally.files += truths.size();
  }
  fmt::print(
      "{} files: of {} unchanged functions, {} are found and {} quoted; so are {} of their {} lines with "
      "instructions\n",
      tally.files, tally.unchanged, tally.found, tally.quoted, tally.quoted_lines, tally.lines);
  fmt::print("{} functions have changed, and {} quoted lines are wrong\n", tally.changed, tally.wrong);
  return tally.wrong == 0 && tally.found * 10 >= tally.unchanged * 9 && tally.changed != 0;
}

}  // namespace probeline::checks
