#include "c/syntax.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace probeline {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_qualifier(std::string_view word) {
  return is_among(word, {"const", "volatile", "restrict", "static", "extern", "register", "__force", "__user", "__rcu",
                         "__iomem", "__percpu", "__kernel", "__restrict", "__maybe_unused", "__always_unused"});
}

bool is_type_keyword(std::string_view word) {
  return is_among(word, {"void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"});
}

bool is_typeof(std::string_view word) { return word.starts_with("typeof") || word.starts_with("__typeof"); }
bool is_asm(std::string_view word) { return is_among(word, {"asm", "__asm", "__asm__", "asm_inline"}); }

/// C needs the declarations to tell `(a) - 1` from `(u32) -1`. These names are taken for types without them.
bool is_surely_type(std::string_view name) {
  if (name.ends_with("_t") || contains(name, " ") || is_type_keyword(name) || is_typeof(name)) return true;
  consume(name, "__");
  return (consume(name, "s") || consume(name, "u") || consume(name, "be") || consume(name, "le")) &&
         is_among(name, {"8", "16", "32", "64", "128"});
}

constexpr int comma_level = 1, assignment_level = 2, conditional_level = 3;

/// Higher for an operator that binds tighter, and 0 for a token that is none between two operands.
int level_of(const Token& token) {
  static const std::vector<std::vector<std::string_view>> levels = {
      {","},          {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="},
      {"?"},          {"||"},
      {"&&"},         {"|"},
      {"^"},          {"&"},
      {"==", "!="},   {"<", "<=", ">", ">="},
      {"<<", ">>"},   {"+", "-"},
      {"*", "/", "%"}};
  if (token.kind != Token::Kind::punctuation) return 0;
  const auto found = std::ranges::find_if(levels, [&](auto& signs) { return std::ranges::count(signs, token.text); });
  return found == levels.end() ? 0 : static_cast<int>(found - levels.begin()) + 1;
}

/// Nothing for one above 127, whose sign depends on the compiler's flags.
std::optional<std::uint64_t> value_of_character(std::string_view text) {
  constexpr std::string_view escapes = "abefnrtv\\'\"?", escaped = "\a\b\x1b\f\n\r\t\v\\'\"?";
  if (text.size() < 3 || !text.ends_with('\'')) return std::nullopt;
  text = text.substr(1, text.size() - 2);
  std::optional<std::uint64_t> value;
  if (!consume(text, "\\")) {
    if (text.size() == 1) value = static_cast<unsigned char>(text.front());
  } else if (text.size() == 1 && contains(escapes, text)) {
    value = static_cast<unsigned char>(escaped[escapes.find(text)]);
  } else if (!text.empty()) {
    value = parse_number(std::string("0").append(text));
  }
  return value <= 127U ? value : std::nullopt;
}

struct TypeName {
  std::string name;  ///< Without qualifiers: `struct tcp_sock`, `unsigned long`.
  std::uint64_t stars = 0;
  bool is_sure = false;
  bool is_modelled = true;  ///< Not so a pointer to a function or to an array.
};

/// Nothing if the tokens cannot be a type.
std::optional<TypeName> parse_type_name(Tokens tokens) {
  TypeName type;
  for (std::size_t at = 0; at < tokens.size() && type.is_modelled; ++at) {
    const Token& token = tokens[at];
    if (is_qualifier(token.text)) {
      type.is_sure = true;
    } else if (is_typeof(token.text) && at + 1 < tokens.size() && tokens[at + 1].is("(")) {
      type.name = "typeof";
      at = closing_bracket(tokens, at + 1);
    } else if (token.is_word() && type.stars == 0 && !token.is("sizeof")) {
      type.name.append(type.name.empty() ? "" : " ").append(token.text);
    } else if (token.is("*") && !type.name.empty()) {
      ++type.stars;
    } else if (token.is("(") && at + 2 < tokens.size() && tokens[at + 1].is("*") && tokens[at + 2].is(")")) {
      type.is_modelled = false;
    } else {
      return std::nullopt;
    }
  }
  type.is_sure |= type.stars != 0 || !type.is_modelled || is_surely_type(type.name);
  return type.name.empty() ? std::nullopt : std::optional(type);
}

bool starts_declaration(Tokens tokens) {
  if (tokens.size() < 2 || !tokens[0].is_word() || is_asm(tokens[0].text)) return false;
  if (tokens[1].is_word() || tokens[1].is("*") || tokens[1].is("{") || is_typeof(tokens[0].text)) return true;
  // `int (*f)(void)`
  return tokens.size() > 5 && tokens[1].is("(") && tokens[2].is("*") && tokens[4].is(")") && tokens[5].nesting() > 0;
}

/// Attributes are macros such as `__free(kfree)` and `__initdata`, on either side of the name.
std::string_view declared_name(Tokens tokens, bool has_type) {
  std::string_view name;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    const auto is_ahead = [&](std::size_t by, std::string_view wanted) {
      return at + by < tokens.size() && tokens[at + by].is(wanted);
    };
    if (text == "(" && is_ahead(1, "*") && at > 0 && !is_typeof(tokens[at - 1].text)) {
      tokens = tokens.first(closing_bracket(tokens, at));
    } else if (tokens[at].nesting() > 0) {
      at = closing_bracket(tokens, at);
    } else if (is_among(text, {"struct", "union", "enum"})) {
      has_type = is_ahead(1, "{");
    } else if (!tokens[at].is_word() || is_qualifier(text) || (has_type && is_ahead(1, "(") && !is_ahead(2, "*"))) {
      continue;
    } else if (std::exchange(has_type, true) && !is_type_keyword(text) && (name.empty() || name.starts_with("__"))) {
      name = text;
    }
  }
  return name;
}

/// Climbs by precedence. What is wrong between a pair of brackets, or in an argument, makes only that part opaque.
class SyntaxParser {
 public:
  using enum Syntax::Kind;
  using enum SyntaxError::Kind;

  explicit SyntaxParser(Tokens tokens) : tokens_(tokens) {}

  const std::optional<SyntaxError>& error() const { return error_; }

  /// Leaves the position at `end`.
  Syntax parse_range(std::size_t first, std::size_t end) {
    const std::size_t outer_end = std::exchange(end_, end);
    const bool outer_has_failed = std::exchange(has_failed_, false);
    at_ = first;
    std::vector<Syntax> parts;
    do {
      const std::size_t before = at_;
      if (!parts.empty()) complain(unexpected_token, peek().text);
      parts.push_back(parse_operators(comma_level));
      if (at_ == before && at_ < end) ++at_;
    } while (at_ < end);
    if (has_failed_) std::erase_if(parts, [](const Syntax& part) { return part.first == part.end; });
    Syntax syntax = has_failed_ ? node(opaque, "", first) : std::move(parts.front());
    if (has_failed_) syntax.operands = std::move(parts);
    end_ = outer_end;
    has_failed_ = outer_has_failed;
    return syntax;
  }

  Syntax parse_declarations() {
    const bool is_static = std::ranges::count(tokens_, "static", &Token::text) != 0;
    Syntax all{.kind = declarations, .end = static_cast<std::uint32_t>(tokens_.size())};
    for (const Tokens part : split_at_commas(tokens_)) {
      const std::size_t first = index_of(part), equals = find_outside_brackets(part, "=");
      Syntax one{declaration, std::string(declared_name(part.first(equals), first != 0))};
      if (equals < part.size() && !is_static)
        one.operands.push_back(parse_range(first + equals + 1, first + part.size()));
      one.first = static_cast<std::uint32_t>(first);
      one.end = static_cast<std::uint32_t>(first + part.size());
      if (!one.text.empty()) all.operands.push_back(std::move(one));
    }
    return all;
  }

 private:
  /// Together they bound the height of a tree, and so the stack of whatever walks it.
  static constexpr int deepest = 64, most_operations = 1024;

  const Token& peek(std::size_t ahead = 0) const {
    static constexpr Token past_the_end;
    return at_ + ahead < end_ ? tokens_[at_ + ahead] : past_the_end;
  }

  bool take(std::string_view text) { return peek().is(text) && (++at_, true); }
  std::size_t index_of(Tokens part) const { return static_cast<std::size_t>(part.data() - tokens_.data()); }

  void note(SyntaxError::Kind kind, std::string_view token) {
    if (!error_) error_ = {kind, token};
  }

  /// Makes the whole range opaque.
  void complain(SyntaxError::Kind kind, std::string_view token = {}) {
    has_failed_ = true;
    note(kind, token);
  }

  /// It ends at the position, so its operands have to be parsed by now.
  template <class... Operands>
  Syntax node(Syntax::Kind kind, std::string_view text, std::size_t first, Operands... operands) const {
    Syntax syntax{kind, std::string(text), 0, {}, static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(at_)};
    (syntax.operands.push_back(std::move(operands)), ...);
    return syntax;
  }

  /// Counts one more operation. Past a limit it gives up the rest of the range.
  bool may_go_on() {
    if (++operations_ <= most_operations && depth_ < deepest) return true;
    complain(depth_ < deepest ? too_long : too_deep);
    at_ = end_;
    return false;
  }

  /// What is between the bracket at the position and its partner.
  Tokens bracketed() const { return tokens_.subspan(at_ + 1, closing_bracket(tokens_.first(end_), at_) - at_ - 1); }

  void close_bracket(Tokens inside, std::string_view closer) {
    at_ = index_of(inside) + inside.size();
    if (!take(closer)) complain(lacks_token, closer);
  }

  Syntax parse_part(Tokens part) {
    ++depth_;
    Syntax syntax = parse_range(index_of(part), index_of(part) + part.size());
    --depth_;
    return syntax;
  }

  Syntax parse_bracketed(std::string_view closer) {
    const Tokens inside = bracketed();
    Syntax syntax = parse_part(inside);
    close_bracket(inside, closer);
    return syntax;
  }

  /// The level above all of `level_of` gives an operand with only its prefixes and postfixes.
  Syntax parse_nested(int level = INT8_MAX) {
    ++depth_;
    Syntax syntax = parse_operators(level);
    --depth_;
    return syntax;
  }

  Syntax parse_operators(int loosest) {
    const std::size_t first = at_;
    Syntax left = may_go_on() ? parse_prefixed() : node(opaque, "", first);
    for (int level = 0; (level = level_of(peek())) >= loosest;) {
      const std::string_view sign = tokens_[at_++].text;
      if (level == assignment_level) {
        left = node(assignment, sign, first, std::move(left), parse_nested(level));
      } else if (level != conditional_level) {
        left = node(binary, sign, first, std::move(left), parse_nested(level + 1));
      } else if (take(":")) {
        left = node(conditional, "?", first, std::move(left), parse_nested(level));
      } else {
        Syntax if_true = parse_nested(comma_level);
        if (!take(":")) complain(lacks_token, ":");
        left = node(conditional, "?", first, std::move(left), std::move(if_true), parse_nested(level));
      }
    }
    return left;
  }

  Syntax parse_prefixed() {
    const std::size_t first = at_;
    if (const std::string_view sign = peek().text; is_among(sign, {"*", "&", "-", "~", "!", "+", "++", "--"})) {
      ++at_;
      return node(unary, sign, first, parse_nested());
    }
    const bool is_size = take("sizeof");
    const auto type = peek().is("(") ? parse_type_name(bracketed()) : std::nullopt;
    if (!type || !(is_size ? type->is_sure : starts_cast_operand(peek(bracketed().size() + 2), type->is_sure)))
      return is_size ? node(size_of, "", first, parse_nested()) : parse_postfixes(parse_primary(), first);
    close_bracket(bracketed(), ")");
    const bool is_compound_literal = peek().is("{");
    Syntax syntax = is_size ? node(size_of, type->name, first) : node(cast, type->name, first, parse_nested());
    syntax.number = type->stars;
    if (type->is_modelled && !is_compound_literal) return syntax;
    note(unexpected_token, tokens_[first].text);
    return {opaque, "", 0, std::move(syntax.operands), syntax.first, syntax.end};
  }

  static bool starts_cast_operand(const Token& token, bool is_surely_cast) {
    return token.kind != Token::Kind::punctuation || is_among(token.text, {"(", "{", "~", "!"}) ||
           (is_surely_cast && is_among(token.text, {"*", "&", "-", "+", "++", "--"}));
  }

  Syntax parse_postfixes(Syntax syntax, std::size_t first) {
    while (is_among(peek().text, {"[", "(", "->", ".", "++", "--"}) && may_go_on()) {
      if (peek().is("[")) {
        syntax = node(index, "", first, std::move(syntax), parse_bracketed("]"));
      } else if (peek().is("(")) {
        syntax = parse_call(std::move(syntax), first);
      } else if (take("++") || take("--")) {
        syntax = node(unary, tokens_[at_ - 1].text, first, std::move(syntax));
      } else if (++at_; peek().kind == Token::Kind::punctuation) {
        complain(lacks_member);
      } else {
        const std::string_view member_name = tokens_[at_++].text;
        syntax = node(member, member_name, first, std::move(syntax));
      }
    }
    return syntax;
  }

  Syntax parse_call(Syntax callee, std::size_t first) {
    Syntax syntax = callee.kind == name ? node(call, callee.text, first) : node(call, "", first, std::move(callee));
    const Tokens inside = bracketed();
    const std::vector<Tokens> arguments = split_at_commas(inside);
    const bool may_be_container = arguments.size() == 3 && is_among(syntax.text, {"container_of", "list_entry"});
    const auto type = may_be_container ? parse_type_name(arguments[1]) : std::nullopt;
    for (const Tokens argument : arguments) {
      const bool is_type = type && argument.data() == arguments[1].data();
      if (!is_type) syntax.operands.push_back(parse_part(argument));
    }
    close_bracket(inside, ")");
    syntax.end = static_cast<std::uint32_t>(at_);
    if (!type) return syntax;
    auto path = type->stars == 0 ? as_member_path(std::move(syntax.operands.back())) : std::nullopt;
    if (!path) complain(lacks_member);
    return node(container, type->name, first, std::move(syntax.operands.front()),
                std::move(path).value_or(node(opaque, "", at_)));
  }

  Syntax parse_primary() {
    const std::size_t first = at_;
    const Token& token = peek();
    if (token.is("(")) return parse_bracketed(")");
    if (token.is("{")) {
      note(unexpected_token, token.text);
      return node(opaque, "", first, parse_bracketed("}"));
    }
    if (token.kind == Token::Kind::punctuation) {
      complain(lacks_operand);
      return node(opaque, "", first);
    }
    // Macros such as `KERN_ERR` are strings too.
    const auto is_string = [&](std::size_t ahead) { return peek(ahead).text.starts_with('"'); };
    if (is_string(0) || (token.is_word() && is_string(1))) {
      while (is_string(0) || peek().is_word()) ++at_;
      return node(string, spelling(tokens_.subspan(first, at_ - first)), first);
    }
    ++at_;
    if (is_asm(token.text)) complain(unexpected_token, token.text);
    if (token.is_word()) return node(name, token.text, first);
    const bool is_character = token.text.starts_with('\'');
    const auto value = is_character ? value_of_character(token.text)
                                    : parse_number(token.text.substr(0, token.text.find_last_not_of("uUlL") + 1));
    if (!value) note(bad_number, token.text);
    if (!value) return node(opaque, "", first);
    Syntax syntax = node(number, is_character ? std::to_string(*value) : to_lower(token.text), first);
    syntax.number = *value;
    return syntax;
  }

  Tokens tokens_;
  std::size_t at_ = 0, end_ = 0;
  int operations_ = 0, depth_ = 0;
  bool has_failed_ = false;  ///< In the innermost range.
  std::optional<SyntaxError> error_;
};

}  // namespace

bool Syntax::is_calculated() const {
  return kind == Kind::binary || kind == Kind::cast || kind == Kind::container ||
         (kind == Kind::call && text != "READ_ONCE" && !operands.empty()) ||
         (kind == Kind::unary && text != "*" && text != "&");
}

std::string Syntax::variable() const {
  std::string found = kind == Kind::name ? text : "";
  for (const Syntax& operand : operands) {
    if (found.empty()) found = operand.variable();
  }
  return found;
}

std::string Syntax::last_member() const {
  if (kind == Kind::member) return text;
  return operands.empty() ? "" : operands.front().last_member();
}

Syntax parse_expression(Tokens tokens, std::optional<SyntaxError>* error) {
  SyntaxParser parser(tokens);
  Syntax syntax = parser.parse_range(0, tokens.size());
  if (error != nullptr) *error = parser.error();
  return syntax;
}

Syntax parse_statement(Tokens tokens) {
  tokens = tokens.first(find_outside_brackets(tokens, ";"));
  if (!tokens.empty() && tokens[0].is("return")) return SyntaxParser(tokens).parse_range(1, tokens.size());
  return starts_declaration(tokens) ? SyntaxParser(tokens).parse_declarations() : parse_expression(tokens);
}

std::optional<Syntax> as_member_path(Syntax syntax) {
  Syntax* start = &syntax;
  while (start->kind == Syntax::Kind::member || start->kind == Syntax::Kind::index) start = &start->operands.front();
  if (start->kind != Syntax::Kind::name) return std::nullopt;
  start->kind = Syntax::Kind::member;
  start->operands.push_back({.kind = Syntax::Kind::number, .first = start->first, .end = start->first});
  return syntax;
}

}  // namespace probeline
