// The compiler notes a line and a column for each operator, call and statement. Those of an unchanged function fall on
// its tokens wherever the function has moved to, and nearly any edit makes one miss. What is left is an edit that keeps
// all columns, so each line is then held against its own instructions.
#include "statements/near_source.h"

#include "base/text.h"
#include "resolve/frames.h"
#include "resolve/source_lines.h"
#include "statements/line_witness.h"

namespace probeline {
namespace {

/// `SYSCALL_DEFINE3(dup3, ...)` defines `__do_sys_dup3`.
bool may_define(std::string_view line, std::string_view name) {
  if (line.empty() || is_space(line.front()) || line.starts_with('#') || !contains(line, "(")) return false;
  const std::vector<std::string_view> words = split(line, " \t*(),");
  return std::ranges::count(words, name) != 0 ||
         (words.size() > 1 && contains_one_of(words[0], {"DEFINE", "BPF_CALL"}) &&
          name.ends_with(fmt::format("_{}", words[1])));
}

/// The places that the compiler has noted in any copy of a function.
std::vector<SourcePoint> noted_points(const Unit& unit, const Function& function) {
  std::vector<SourcePoint> points;
  for (const Row& row : unit.rows) {
    if (function.owns(row.source())) points.push_back({row.line, row.column});
  }
  for (const Scope& scope : unit.scopes) {
    if (scope.is_inlined() && !scope.is_piece && function.owns(scope.call))
      points.push_back({scope.call.line, scope.call_column});
  }
  sort_unique(points);
  return points;
}

/// They have the lines that they would have if the function started where the compiled one does.
std::vector<Token> moved_tokens(const SourceText& text, std::uint32_t first_line, std::uint32_t shift,
                                const std::vector<SourcePoint>& points) {
  const auto has_code = [&](std::uint32_t after, std::uint32_t before) {
    const auto next = std::ranges::upper_bound(points, after + shift, {}, &SourcePoint::line);
    return next != points.end() && next->line < before + shift;
  };
  std::vector<Token> tokens = tokens_of_function(text.lines, first_line, has_code);
  for (Token& token : tokens) token.start.line += shift;
  return tokens;
}

/// No compiler notes the token that ends an operand.
bool falls_on(Tokens tokens, const std::vector<SourcePoint>& points) {
  return !tokens.empty() && std::ranges::all_of(points, [&](SourcePoint point) {
    const auto token = std::ranges::lower_bound(tokens, point, {}, &Token::start);
    if (token == tokens.end() || point.column == 0) return token != tokens.end() && token->start.line == point.line;
    return token->start == point && !token->is(")") && !token->is("]") && !token->is(",");
  });
}

bool has_parameters(Tokens tokens, const Locals& locals) {
  const auto open = static_cast<std::size_t>(std::ranges::find(tokens, "(", &Token::text) - tokens.begin());
  if (open == 0 || open == tokens.size()) return false;
  const Tokens list = tokens.subspan(open + 1, closing_bracket(tokens, open) - open - 1);
  // Such a macro has the function's name first, and a comma after each type.
  const bool is_by_macro = contains(tokens[open - 1].text, "DEFINE") || contains(tokens[open - 1].text, "BPF_CALL");
  std::vector<Tokens> declared = list.size() > 1 ? split_at_commas(list) : std::vector<Tokens>();
  std::erase_if(declared, [](Tokens one) { return one.size() == 1 && one[0].is("..."); });
  std::size_t count = 0;
  for (const Variable* parameter : parameters_of(locals)) {
    const std::size_t place = is_by_macro ? 2 * ++count : count++;
    if (place >= declared.size() || std::ranges::count(declared[place], parameter->name, &Token::text) == 0)
      return false;
  }
  return count == (is_by_macro ? declared.size() / 2 : declared.size());
}

}  // namespace

std::optional<ConfirmedLines> confirmed_lines(MappedFunction& code, std::uint32_t scope, const SourceText& text) {
  const Unit& unit = code.unit();
  const Function& function = unit.function_of(scope);
  const std::vector<SourcePoint> points = noted_points(unit, function);
  const auto locals = code.image().locals(code.entry(), scope);
  if (!locals || std::ranges::all_of(points, [](SourcePoint point) { return point.column == 0; })) return {};
  std::optional<ConfirmedLines> confirmed;
  for (std::uint32_t first = 1; first <= text.lines.size(); ++first) {
    if (!may_define(text.line(first), unit.text(function.name))) continue;
    const std::uint32_t shift = function.declaration.line - first;
    const std::vector<Token> tokens = moved_tokens(text, first, shift, points);
    const auto source =
        falls_on(tokens, points) && has_parameters(tokens, **locals) ? SourceGraph::parse(tokens) : std::nullopt;
    if (!source) continue;
    ConfirmedLines lines;
    for (const std::uint32_t line : witnessed_lines(code, scope, *source)) lines[line] = text.line(line - shift);
    // The arms of an `#if` may each define it.
    if (confirmed && *confirmed != lines) return {};
    confirmed = std::move(lines);
  }
  return confirmed;
}

std::string quoted_line(OpenImage& image, const Position& position, std::uint32_t scope, SourceLine source) {
  const Unit& unit = *position.unit;
  std::string exact = source_text(image, unit, scope, source);
  if (!exact.empty() || scope == none || !unit.function_of(scope).owns(source)) return exact;
  const auto text = image.sources().find(std::string(unit.full_path(source.file)));
  if (!text || (*text)->other_version.empty()) return "";
  const auto [known, is_new] = (*text)->confirmed.try_emplace(unit.scopes[scope].die);
  if (is_new) {
    MappedFunction code(image, position);
    known->second = confirmed_lines(code, scope, **text).value_or(ConfirmedLines());
  }
  const auto line = known->second.find(source.line);
  return line == known->second.end() ? "" : fmt::format("{}  // as in Linux {}", line->second, (*text)->other_version);
}

std::vector<std::string> source_of_frames(OpenImage& image, const Position& position) {
  const std::uint32_t scope = position.innermost();
  return source_of_frames(image, position, scope, position.unit ? line_at(position, scope) : SourceLine());
}

std::vector<std::string> source_of_frames(OpenImage& image, const Position& position, std::uint32_t scope,
                                          SourceLine source) {
  if (!position.unit) return {""};
  const Unit& unit = *position.unit;
  std::vector<std::string> texts{quoted_line(image, position, scope, source)};
  for (; scope != none && unit.scopes[scope].is_inlined(); scope = unit.scopes[scope].parent)
    texts.push_back(quoted_line(image, position, unit.scopes[scope].parent, unit.scopes[scope].call));
  return texts;
}

}  // namespace probeline
