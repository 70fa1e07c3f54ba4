#include "c/macro_table.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace probeline {
namespace {

/// Removes a line from the front of a text, with those that continue it.
std::string_view take_logical_line(std::string_view& text) {
  std::size_t end = text.find('\n');
  while (end != std::string_view::npos && trim(text.substr(0, end)).ends_with('\\')) end = text.find('\n', end + 1);
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Removes a text up to the next `#` that starts a line, and that too. False if there is none.
bool skip_to_directive(std::string_view& text) {
  for (std::size_t at = text.find('#'); at != std::string_view::npos; at = text.find('#', at + 1)) {
    std::size_t start = at;
    while (start != 0 && (text[start - 1] == ' ' || text[start - 1] == '\t')) --start;
    if (start != 0 && text[start - 1] != '\n') continue;
    text.remove_prefix(at + 1);
    return true;
  }
  return false;
}

std::string_view take_name(std::string_view& text) {
  consume_while(text, is_space);
  return consume_while(text, is_word_character);
}

bool has_same_tokens(std::string_view a, std::string_view b) {
  return std::ranges::equal(tokens_of_text(a), tokens_of_text(b), {}, &Token::text, &Token::text);
}

}  // namespace

MacroTable::MacroTable(const std::string& path, Build build) : build_(std::move(build)) {
  for (const std::string_view lines : build_.prelude) scan("", lines);
  scan(path, build_.read(path).value_or(""));
}

void MacroTable::include(const std::string& from, std::string_view spelled) {
  const std::string name(before_any(spelled.substr(1), "\">"));
  std::vector<std::string> paths;
  if (spelled.starts_with('"')) paths.push_back(join_path(directory_of(from), name));
  if (!included_.insert(paths.empty() ? name : paths.front()).second) return;
  for (const std::string& folder : build_.include_folders) paths.push_back(join_path(folder, name));
  for (const std::string& path : paths) {
    if (const auto text = build_.read(path)) return scan(path, *text);
  }
  // The kernel's build makes a wrapper for each header that a processor lacks.
  if (const std::size_t folder = name.find("asm/"); folder != std::string::npos)
    include(from, "<" + name.substr(0, folder) + "asm-generic/" + name.substr(folder + 4));
}

MacroTable::Arm MacroTable::arm_of(std::string_view directive, std::string_view rest,
                                   std::string_view following) const {
  if (directive == "if") return Arm::unknown;
  const std::string_view name = take_name(rest);
  const bool is_defined = definitions_.contains(name) && definitions_.at(name).is_certain;
  if (is_defined || undefined_.contains(name)) return is_defined == (directive == "ifdef") ? Arm::taken : Arm::skipped;
  // A header's guard, or a default.
  consume_while(following, is_space);
  const bool defines_it = consume(following, "#") && take_name(following) == "define" && take_name(following) == name;
  return directive == "ifndef" && defines_it ? Arm::guard : Arm::unknown;
}

void MacroTable::scan(const std::string& path, std::string_view text) {
  std::vector<Arm> arms;
  texts_.push_back(text);
  while (skip_to_directive(text)) {
    std::string_view line = take_logical_line(text);
    const std::string_view directive = take_name(line);
    line = trim(line);
    if (directive.starts_with("if")) arms.push_back(arm_of(directive, line, text));
    if (directive == "endif" && !arms.empty()) arms.pop_back();
    if (directive.starts_with("el") && !arms.empty() && arms.back() != Arm::unknown)
      arms.back() = arms.back() != Arm::skipped ? Arm::skipped : directive == "else" ? Arm::taken : Arm::unknown;
    if (line.empty() || std::ranges::count(arms, Arm::skipped) != 0) continue;
    if (directive == "include") include(path, line);
    std::string_view after_name = line;
    const std::string_view name = take_name(after_name);
    if (directive == "undef" && path.empty()) undefined_.insert(name);
    if (directive != "define") continue;
    const bool is_certain = std::ranges::count(arms, Arm::unknown) == 0;
    const auto [known, is_new] = definitions_.try_emplace(name, Definition{line, is_certain});
    if (!is_new) further_definitions_.emplace(name, line);
    if (!is_new && known->second.is_certain) known->second.is_certain = has_same_tokens(known->second.text, line);
  }
}

bool MacroTable::mentions(std::string_view definition, std::string_view word) const {
  if (definitions_.contains(definition) && contains(definitions_.at(definition).text, word)) return true;
  const std::string head = std::string(definition) + "(";
  for (const std::string_view text : texts_) {
    for (std::size_t at = text.find(head); at != std::string_view::npos; at = text.find(head, at + 1)) {
      // A function's name is on a line that is not indented, and its body ends with a brace on such a line.
      const std::string_view rest = text.substr(at);
      const bool is_defined_here = !is_space(text[text.rfind('\n', at) + 1]) &&
                                   !is_word_character(text[at - (at != 0 ? 1 : 0)]) && rest.find('{') < rest.find(';');
      if (is_defined_here && contains(rest.substr(0, rest.find("\n}")), word)) return true;
    }
  }
  return false;
}

bool MacroTable::may_spell(Tokens tokens, std::string_view word) const {
  std::set<std::string_view> seen;
  std::vector<std::string_view> open;
  bool has_pasted_part = false;
  const auto add = [&](Tokens more) {
    for (const Token& token : more) {
      if (token.is_word() && seen.insert(token.text).second) open.push_back(token.text);
      if (!token.is("##") || &token == &more.front() || &token == &more.back()) continue;
      has_pasted_part |= word.starts_with((&token)[-1].text) || word.ends_with((&token)[1].text);
    }
  };
  for (add(tokens); !open.empty() && !seen.contains(word) && !has_pasted_part;) {
    const std::string_view name = open.back();
    open.pop_back();
    if (definitions_.contains(name)) add(tokens_of_text(definitions_.at(name).text));
    for (auto [further, end] = further_definitions_.equal_range(name); further != end; ++further)
      add(tokens_of_text(further->second));
  }
  return seen.contains(word) || has_pasted_part;
}

void MacroTable::paste(std::vector<Token>& tokens) {
  for (std::size_t index = 1; index + 1 < tokens.size(); ++index) {
    if (!tokens[index].is("##")) continue;
    tokens[index - 1].text = pasted_.emplace_back(std::string(tokens[index - 1].text).append(tokens[index + 1].text));
    const auto first = tokens.begin() + static_cast<std::ptrdiff_t>(index--);
    tokens.erase(first, first + 2);
  }
}

std::optional<ParsedExpression> MacroTable::expand(std::string_view name,
                                                   const std::optional<std::vector<Tokens>>& arguments) {
  const auto definition = definitions_.find(name);
  if (definition == definitions_.end() || !definition->second.is_certain ||
      definition->second.text.substr(name.size()).starts_with('(') != arguments.has_value())
    return std::nullopt;
  const std::vector<Token> whole = tokens_of_text(definition->second.text);
  const std::size_t body = arguments ? std::min(closing_bracket(whole, 1) + 1, whole.size()) : 1;
  std::map<std::string_view, Tokens> bound;
  for (std::size_t index = 2; index + 1 < body; index += 2) {
    if (!whole[index].is_word() || bound.size() == arguments->size()) return std::nullopt;
    bound.emplace(whole[index].text, (*arguments)[bound.size()]);
  }
  if (arguments && bound.size() != arguments->size()) return std::nullopt;
  ParsedExpression expansion;
  for (const Token& token : Tokens(whole).subspan(body))
    std::ranges::copy(bound.contains(token.text) ? bound.at(token.text) : Tokens(&token, 1),
                      std::back_inserter(expansion.tokens));
  paste(expansion.tokens);
  expansion.syntax = parse_expression(expansion.tokens);
  return expansion;
}

}  // namespace probeline
