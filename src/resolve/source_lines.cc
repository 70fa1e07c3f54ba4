#include "resolve/source_lines.h"

#include "image/demangle.h"
#include "resolve/frames.h"

namespace probeline {
namespace {

Result<const SourceText*> text_of_file(OpenImage& image, const Unit& unit, std::uint32_t file) {
  return image.sources().find(std::string(unit.full_path(file)));
}

/// A macro that defines a function need not spell its name: `SYSCALL_DEFINE3(dup3, ...)`, `module_init(f)`.
bool may_define_by_macro(std::string_view line) {
  const std::string_view head = trim(before_any(line, "("));
  const std::string_view name = head.substr(head.find_last_of(" \t") + 1);
  return is_identifier(name) && ((line.starts_with(name) && contains(line, "(")) ||
                                 std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; }));
}

}  // namespace

bool check_source_version(OpenImage& image, const Unit& unit, const Function& function) {
  const std::string_view name = search_key(unit.text(function.name));
  const std::uint32_t line = function.declaration.line;
  if (line == 0 || !is_identifier(name) || name == "operator" || is_mangled(unit.text(function.linkage_name)))
    return true;
  const auto source = text_of_file(image, unit, function.declaration.file);
  if (!source) return true;
  // A macro may also rename a function, as `__libc_malloc` or `kmalloc_noprof`; then a part of the name is left.
  const std::string_view text = (*source)->line(line);
  const auto declared = split(before_any(text, "("), " \t*");
  if (contains(text, name) || may_define_by_macro(text) ||
      (contains(text, "(") && !declared.empty() && declared.back().size() > 3 && !is_space(text.front()) &&
       contains(name, declared.back())))
    return true;
  image.warn_once(
      make_error(ErrorKind::other_build,
                 "{} does not match the debug information: it is of another version than the one that was compiled.",
                 (*source)->path));
  return false;
}

std::string source_text(OpenImage& image, const Unit& unit, std::uint32_t scope, SourceLine source) {
  if (source.line == 0 || (scope != none && !check_source_version(image, unit, unit.function_of(scope)))) return "";
  const auto file = text_of_file(image, unit, source.file);
  return file ? std::string((*file)->line(source.line)) : "";
}

std::vector<std::string> source_of_frames(OpenImage& image, const Position& position) {
  const std::uint32_t scope = position.innermost();
  return source_of_frames(image, position, scope, position.unit ? line_at(position, scope) : SourceLine());
}

std::vector<std::string> source_of_frames(OpenImage& image, const Position& position, std::uint32_t scope,
                                          SourceLine source) {
  if (!position.unit) return {""};
  const Unit& unit = *position.unit;
  std::vector<std::string> texts{source_text(image, unit, scope, source)};
  for (; scope != none && unit.scopes[scope].is_inlined(); scope = unit.scopes[scope].parent)
    texts.push_back(source_text(image, unit, unit.scopes[scope].parent, unit.scopes[scope].call));
  return texts;
}

}  // namespace probeline
