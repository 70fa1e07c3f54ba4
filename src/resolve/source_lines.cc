#include "resolve/source_lines.h"

#include "base/errno_names.h"
#include "c/tokens.h"
#include "image/demangle.h"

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

/// A macro may also rename a function, as `__libc_malloc` or `kmalloc_noprof`; then a part of the name is left.
bool may_declare(std::string_view line, std::string_view name) {
  const auto declared = split(before_any(line, "("), " \t*");
  return contains(line, name) || may_define_by_macro(line) ||
         (contains(line, "(") && !declared.empty() && declared.back().size() > 3 && !is_space(line.front()) &&
          contains(name, declared.back()));
}

/// What the compiler filed under the lines of a function.
struct FiledCode {
  std::vector<const Row*> rows;
  std::vector<const Scope*> calls;
  std::uint32_t last_line = 0;
};

/// A function of a header can have thousands of copies, so those in the first few real functions stand for all.
FiledCode code_of(const Unit& unit, const Function& function) {
  constexpr int most_real_functions = 4;
  FiledCode code{.last_line = function.declaration.line};
  const auto has_line = [&](SourceLine source) {
    if (function.owns(source)) code.last_line = std::max(code.last_line, source.line);
    return function.owns(source);
  };
  for (std::uint32_t copy = 0, found = 0; copy < unit.scopes.size() && found < most_real_functions; ++copy) {
    if (&unit.function_of(copy) != &function) continue;
    const std::uint32_t real = unit.chain_to(copy).front();
    for (const Range range : unit.ranges_of(real)) {
      for (const Row& row : unit.rows_in(range)) {
        if (has_line(row.source())) code.rows.push_back(&row);
      }
    }
    for (const Scope& scope : unit.scopes.slice(real, unit.scopes[real].end - real)) {
      if (scope.is_inlined() && !scope.is_piece && has_line(scope.call)) code.calls.push_back(&scope);
    }
    copy = unit.scopes[real].end - 1;
    ++found;
  }
  return code;
}

/// From the token that starts at a point, or without a column from the line's first. Empty if there is none.
Tokens tokens_from(Tokens tokens, SourcePoint point) {
  const Tokens rest(std::ranges::lower_bound(tokens, point, {}, &Token::start), tokens.end());
  const bool is_there =
      !rest.empty() && rest[0].start.line == point.line && (point.column == 0 || rest[0].start == point);
  return is_there ? rest : Tokens();
}

/// Whether the callee is missing from the statement of its call, and is at that column of a line without such a call.
/// Either alone proves nothing: a macro hides its calls, and GCC files a call in an argument under the outer call.
bool has_moved(const Unit& unit, const Scope& call, const FiledCode& code, Tokens tokens) {
  const std::string_view callee = unit.text(unit.functions[call.function].name);
  const Tokens rest = tokens_from(tokens, {call.call.line, call.call_column});
  if (rest.empty()) return true;
  const auto ends_search = [&](const Token& token) { return token.is(callee) || token.is(";") || token.is("{"); };
  if (const auto end = std::ranges::find_if(rest, ends_search); end == rest.end() || end->is(callee)) return false;
  return std::ranges::any_of(tokens, [&](const Token& token) {
    return token.start.column == call.call_column && token.is(callee) &&
           std::ranges::none_of(code.calls, [&](const Scope* other) { return other->call.line == token.start.line; });
  });
}

/// Whether the code at `-EINVAL` loads -EBADF, and that at `-EBADF` -EINVAL. Checks that have changed places often
/// have their tokens in the same columns. One wrong number proves nothing: GCC lends a line to an unrelated constant.
bool has_crossed_errors(const Image& image, const FiledCode& code, Tokens tokens) {
  std::set<std::pair<int, int>> wrong;
  for (const Row* row : code.rows) {
    const Tokens rest = tokens_from(tokens, {row->line, row->column});
    const auto spelled = rest.size() > 1 && rest[0].is("-") ? errno_by_name(rest[1].text) : std::nullopt;
    if (!spelled) continue;
    const MicroOperations operations = image.arch->lift(image.bytes_at(row->address), row->address);
    if (operations.size() != 1 || operations[0].opcode != Opcode::copy || !operations[0].a.is_constant()) continue;
    const auto loaded = static_cast<int>(operations[0].a.number);
    if (wrong.contains({loaded, -*spelled})) return true;
    if (loaded != -*spelled) wrong.emplace(-*spelled, loaded);
  }
  return false;
}

}  // namespace

bool agrees_with_code(const Image& image, const Unit& unit, const Function& function, const SourceText& text) {
  const std::string_view name = search_key(unit.text(function.name));
  const std::uint32_t first_line = function.declaration.line;
  if (!is_identifier(name) || name == "operator" || is_mangled(unit.text(function.linkage_name))) return true;
  if (!may_declare(text.line(first_line), name)) return false;
  // Other languages have other tokens, and a generated file may give the lines of its input.
  const std::string_view path = unit.path(function.declaration.file);
  if (!path.ends_with(".c") && !path.ends_with(".h")) return true;
  const FiledCode code = code_of(unit, function);
  if (code.last_line > text.lines.size()) return false;
  std::vector<Token> tokens = tokens_of_text({text.line(first_line).begin(), text.line(code.last_line).end()});
  for (Token& token : tokens) token.start.line += first_line - 1;
  const auto is_at_token = [&](const Row* row) { return !tokens_from(tokens, {row->line, row->column}).empty(); };
  return std::ranges::all_of(code.rows, is_at_token) && !has_crossed_errors(image, code, tokens) &&
         std::ranges::none_of(code.calls, [&](const Scope* call) { return has_moved(unit, *call, code, tokens); });
}

bool check_source_version(OpenImage& image, const Unit& unit, const Function& function) {
  const SourceLine declaration = function.declaration;
  const auto text = declaration.line == 0 ? fail(Error()) : text_of_file(image, unit, declaration.file);
  if (!text) return true;
  const Md5& md5 = unit.files[declaration.file].md5;
  const auto [verdict, is_new] = (*text)->agreement.try_emplace(md5 == Md5{} ? declaration.line : 0);
  // A patch release changes single operators and constants, of which the debug information shows nothing.
  const std::string& other_version = (*text)->other_version;
  if (is_new)
    verdict->second =
        md5 == Md5{} ? other_version.empty() && agrees_with_code(image, unit, function, **text) : (*text)->has_md5(md5);
  if (is_new && !verdict->second && !other_version.empty()) {
    image.warn_once(make_error(
        ErrorKind::other_build,
        "The source is that of Linux {}, and the kernel is {}. Only lines that the code confirms are quoted, and no "
        "condition is taken from it.",
        other_version, image.running->identity().name(), image.running->advice_on_source()));
  } else if (is_new && !verdict->second) {
    image.warn_once(
        make_error(ErrorKind::other_build,
                   "{} does not match the debug information: it is of another version than the one that was compiled.",
                   (*text)->path));
  }
  return verdict->second;
}

std::string source_text(OpenImage& image, const Unit& unit, std::uint32_t scope, SourceLine source) {
  const auto file = source.line == 0 ? fail(Error()) : text_of_file(image, unit, source.file);
  if (!file) return "";
  // An instruction can have the line of another function than the one whose ranges hold it.
  const auto owns = [&](const Function& function) { return function.owns(source); };
  const Function* owner = scope != none ? &unit.function_of(scope) : nullptr;
  if (owner == nullptr || !owns(*owner)) {
    if (const auto* const other = std::ranges::find_if(unit.functions, owns); other != unit.functions.end())
      owner = other;
  }
  return owner == nullptr || check_source_version(image, unit, *owner) ? std::string((*file)->line(source.line)) : "";
}

}  // namespace probeline
