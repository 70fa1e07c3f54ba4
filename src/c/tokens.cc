#include "c/tokens.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace probeline {
namespace {

constexpr auto long_operators =
    std::to_array<std::string_view>({"<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
                                     "&&",  "||",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "::", "##"});

bool starts_word(char c) { return is_word_character(c) || c == '$'; }

std::size_t token_size(std::string_view text) {
  std::size_t size = 1;
  if (text.front() == '"' || text.front() == '\'') {
    while (size < text.size() && text[size] != text.front()) size += text[size] == '\\' ? 2U : 1U;
    return std::min(size + 1, text.size());
  }
  if (starts_word(text.front())) {
    while (size < text.size() && (is_word_character(text[size]) || (is_digit(text.front()) && text[size] == '.')))
      ++size;
    return size;
  }
  const auto* const found =
      std::ranges::find_if(long_operators, [&](std::string_view one) { return text.starts_with(one); });
  return found == long_operators.end() ? 1 : found->size();
}

class Lexer {
 public:
  Lexer(std::span<const std::string_view> lines, std::uint32_t line) : lines_(lines), line_(line) {}

  bool at_end() const { return line_ == 0 || line_ > lines_.size(); }
  std::uint32_t line() const { return line_; }

  /// A directive comes whole, with the lines that continue it.
  std::vector<Token> read_line() {
    std::vector<Token> tokens;
    bool goes_on = true;
    while (goes_on && !at_end()) {
      goes_on = trim(lines_[line_ - 1]).ends_with('\\');
      read_physical_line(tokens);
      ++line_;
    }
    return tokens;
  }

 private:
  void read_physical_line(std::vector<Token>& tokens) {
    const std::string_view whole = lines_[line_ - 1];
    for (std::string_view rest = whole; !rest.empty();) {
      if (is_in_comment_ || consume(rest, "/*")) {
        const std::size_t end = rest.find("*/");
        is_in_comment_ = end == std::string_view::npos;
        rest.remove_prefix(is_in_comment_ ? rest.size() : end + 2);
      } else if (rest.starts_with("//")) {
        return;
      } else if (is_space(rest.front()) || rest.front() == '\\') {
        rest.remove_prefix(1);
      } else {
        const char first = rest.front();
        const Token::Kind kind = is_digit(first) || first == '"' || first == '\'' ? Token::Kind::literal
                                 : starts_word(first)                             ? Token::Kind::word
                                                                                  : Token::Kind::punctuation;
        tokens.push_back({kind,
                          rest.substr(0, token_size(rest)),
                          {line_, static_cast<std::uint32_t>(whole.size() - rest.size() + 1)}});
        rest.remove_prefix(tokens.back().text.size());
      }
    }
  }

  std::span<const std::string_view> lines_;
  std::uint32_t line_;
  bool is_in_comment_ = false;
};

std::string_view directive_of(const std::vector<Token>& line) {
  return line.size() > 1 && line.front().is("#") ? line[1].text : "";
}

/// Reads through the `#elif`, `#else` or `#endif` that ends an arm, and gives its name.
std::string_view skip_arm(Lexer& lexer) {
  for (int depth = 0; !lexer.at_end();) {
    const std::string_view directive = directive_of(lexer.read_line());
    if (depth == 0 && (directive == "endif" || directive.starts_with("el"))) return directive;
    depth += directive.starts_with("if") ? 1 : directive == "endif" ? -1 : 0;
  }
  return "endif";
}

/// Behind an `#if`: moves to the first arm that has code. If none has, to the `#else`, or past them all.
void enter_compiled_arm(Lexer& lexer, const HasCode& has_code) {
  for (std::string_view opener = "if"; opener != "endif" && opener != "else";) {
    Lexer ahead = lexer;
    opener = skip_arm(ahead);
    if (has_code(lexer.line() - 1, ahead.line() - 1)) return;
    lexer = ahead;
  }
}

}  // namespace

int Token::nesting() const {
  if (kind != Kind::punctuation || text.size() != 1) return 0;
  return contains("([{", text) ? 1 : contains(")]}", text) ? -1 : 0;
}

std::vector<Token> tokens_of_text(std::string_view text) {
  const std::vector<std::string_view> lines = split_lines(text);
  std::vector<Token> tokens;
  for (Lexer lexer(lines, 1); !lexer.at_end();) std::ranges::copy(lexer.read_line(), std::back_inserter(tokens));
  return tokens;
}

std::vector<Token> tokens_of_function(std::span<const std::string_view> lines, std::uint32_t first_line,
                                      const HasCode& has_code) {
  std::vector<Token> tokens;
  int depth = 0;
  for (Lexer lexer(lines, first_line); !lexer.at_end();) {
    const std::vector<Token> line = lexer.read_line();
    if (const std::string_view directive = directive_of(line); !directive.empty()) {
      if (directive.starts_with("if")) enter_compiled_arm(lexer, has_code);
      for (std::string_view end = directive; end.starts_with("el");) end = skip_arm(lexer);
      continue;
    }
    for (const Token& token : line) {
      tokens.push_back(token);
      depth += token.nesting();
      if (depth == 0 && token.is("}")) return tokens;
      if (depth < 0 || (depth == 0 && token.is(";"))) return {};
    }
  }
  return {};
}

Macros macros_above(std::span<const std::string_view> lines, std::uint32_t line) {
  Macros macros;
  for (std::uint32_t number = 1; number < line && number <= lines.size(); ++number) {
    if (!lines[number - 1].starts_with('#') || !contains(lines[number - 1], "define")) continue;
    const std::vector<Token> tokens = Lexer(lines, number).read_line();
    if (directive_of(tokens) != "define" || tokens.size() < 4) continue;
    const bool has_parameters = tokens[3].is("(") && tokens[3].text.begin() == tokens[2].text.end();
    const Tokens body =
        Tokens(tokens).subspan(std::min(has_parameters ? closing_bracket(tokens, 3) + 1 : 3, tokens.size()));
    macros[tokens[2].text].assign(body.begin(), body.end());
  }
  return macros;
}

std::size_t closing_bracket(Tokens tokens, std::size_t open) {
  for (int depth = 0; open < tokens.size(); ++open) {
    if ((depth += tokens[open].nesting()) <= 0) return open;
  }
  return tokens.size();
}

std::size_t find_outside_brackets(Tokens tokens, std::string_view wanted) {
  std::size_t at = 0;
  while (at < tokens.size() && !tokens[at].is(wanted) && tokens[at].nesting() >= 0)
    at = closing_bracket(tokens, at) + 1;
  return std::min(at, tokens.size());
}

std::vector<Tokens> split_at_commas(Tokens tokens) {
  std::vector<Tokens> parts;
  for (std::size_t first = 0; !tokens.empty() && first <= tokens.size(); first += parts.back().size() + 1)
    parts.push_back(tokens.subspan(first, find_outside_brackets(tokens.subspan(first), ",")));
  return parts;
}

std::string_view text_of(Tokens tokens) {
  return tokens.empty() ? "" : std::string_view(tokens.front().text.begin(), tokens.back().text.end());
}

std::string spelling(Tokens tokens) {
  std::string text;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    if (index != 0 && tokens[index - 1].text.end() != tokens[index].text.begin()) text += ' ';
    text += tokens[index].text;
  }
  return text;
}

}  // namespace probeline
