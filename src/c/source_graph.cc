#include "c/source_graph.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/text.h"

namespace probeline {
namespace {

using Kind = Statement::Kind;

bool is_statement_keyword(std::string_view word) {
  constexpr auto words = std::to_array<std::string_view>(
      {"if", "for", "while", "do", "switch", "return", "goto", "break", "continue", "case", "default", "else"});
  return std::ranges::count(words, word) != 0;
}

bool has_nothing_to_run(Tokens tokens) {
  if (tokens.front().is("static") || tokens.front().is("extern") || tokens.front().is("typedef")) return true;
  const bool starts_with_type = tokens.size() > 2 && tokens[0].is_word() && (tokens[1].is_word() || tokens[1].is("*"));
  return starts_with_type &&
         std::ranges::none_of(tokens, [](const Token& token) { return token.is("=") || token.is("("); });
}

/// The words that a macro expands to, through those that it uses. Its arguments stay out.
void expand(const Macros& macros, std::string_view name, std::vector<std::string_view>& words, int depth = 0) {
  constexpr std::size_t most_words = 4096;
  const auto macro = macros.find(name);
  if (macro == macros.end() || depth > 4 || words.size() > most_words) return words.push_back(name);
  for (const Token& token : macro->second) {
    if (token.is_word()) expand(macros, token.text, words, depth + 1);
  }
}

std::string_view first_name(const Syntax& syntax) {
  std::string_view found;
  syntax.for_each([&](const Syntax& part) {
    if (found.empty() && part.kind == Syntax::Kind::name) found = part.text;
  });
  return found;
}

class Parser {
 public:
  Parser(Tokens tokens, const Macros& macros, std::vector<Statement>& statements)
      : tokens_(tokens), macros_(macros), statements_(statements) {}

  bool parse_function() {
    statements_.push_back({.kind = Kind::outside, .next = {SourceGraph::header}});
    while (at_ < tokens_.size() && !peek().is("{"))
      at_ = peek().nesting() > 0 ? closing_bracket(tokens_, at_) + 1 : at_ + 1;
    if (at_ == 0 || at_ >= tokens_.size()) return false;
    const Open falls_off = parse_statement({{add(Kind::header, 0, at_ + 1, {}), 0}});
    if (has_failed_ || at_ != tokens_.size()) return false;
    if (!falls_off.empty()) statements_[add(Kind::end, at_ - 1, at_, falls_off)].next = {SourceGraph::outside};
    link_labels();
    return true;
  }

 private:
  /// Edges that still lack their end: a statement, and a place in its `next`.
  using Open = std::vector<std::pair<std::uint32_t, std::size_t>>;

  struct Enclosing {
    std::uint32_t selector = none;  ///< `none` for a loop.
    Open breaks, continues;
    bool has_default = false;
  };

  const Token& peek(std::size_t ahead = 0) const {
    static constexpr Token past_the_end{.text = "}"};
    return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead] : past_the_end;
  }

  static Open joined(Open first, const Open& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  void link(const Open& edges, std::uint32_t to) {
    for (const auto& [from, place] : edges) {
      std::vector<std::uint32_t>& next = statements_[from].next;
      next.resize(std::max(next.size(), place + 1), none);
      next[place] = to;
    }
  }

  std::uint32_t add(Kind kind, std::size_t first, std::size_t end, const Open& before) {
    const Token& last = tokens_[end - 1];
    statements_.push_back({kind,
                           tokens_.subspan(first, end - first),
                           tokens_[first].start,
                           {last.start.line, last.start.column + count_of(last.text) - 1},
                           tokens_[first].start.line});
    statements_.back().parent = parent_;
    link(before, count_of(statements_) - 1);
    return count_of(statements_) - 1;
  }

  /// The index of the next such token outside brackets, or of the bracket that ends the search.
  std::size_t find(std::string_view wanted) const {
    const std::size_t from = std::min(at_, tokens_.size());
    return std::min(from + find_outside_brackets(tokens_.subspan(from), wanted), tokens_.size() - 1);
  }

  std::uint32_t add_through(std::string_view terminator, Kind kind, const Open& before) {
    const std::size_t found = find(terminator);
    const std::size_t end = std::max(tokens_[found].is(terminator) ? found + 1 : found, at_ + 1);
    return add(kind, std::exchange(at_, end), end, before);
  }

  /// `KEYWORD (...)`
  std::uint32_t add_parenthesized(Kind kind, const Open& before) {
    const std::size_t close = std::min(closing_bracket(tokens_, at_ + 1), tokens_.size() - 1);
    has_failed_ |= !peek(1).is("(") || close < at_ + 2;
    if (has_failed_) return SourceGraph::header;
    const std::uint32_t index = add(kind, at_, close + 1, before);
    statements_[index].tokens = tokens_.subspan(at_ + 2, close - at_ - 2);
    at_ = close + 1;
    return index;
  }

  /// A test that is a literal has one outcome.
  Open outcome(std::uint32_t test, bool truth) const {
    const Tokens tokens = statements_[test].tokens;
    const bool is_true = tokens.empty() || (tokens.size() == 1 && (tokens[0].is("1") || tokens[0].is("true")));
    const bool is_false = tokens.size() == 1 && (tokens[0].is("0") || tokens[0].is("false"));
    if (truth ? is_false : is_true) return {};
    return {{test, truth || is_false ? 0 : 1}};
  }

  Open parse_statement(Open before) {
    constexpr int deepest = 400;
    has_failed_ |= at_ >= tokens_.size() || depth_ > deepest || peek().nesting() < 0;
    if (has_failed_) return {};
    ++depth_;
    Open after = parse_by_first_token(std::move(before));
    --depth_;
    return after;
  }

  Open parse_body(std::uint32_t parent, Open before) {
    const std::uint32_t outer = std::exchange(parent_, parent);
    Open after = parse_statement(std::move(before));
    parent_ = outer;
    return after;
  }

  Open parse_by_first_token(Open before) {
    const Token& first = peek();
    std::vector<std::string_view> hidden;
    if (macros_.contains(first.text)) expand(macros_, first.text, hidden);
    if (!hidden.empty() && hidden.front() == "switch" && end_of_loop_macro() != 0) return parse_switch(before);
    if (Enclosing* chooser = std::ranges::count(hidden, "case") != 0 && std::ranges::count(hidden, "switch") == 0
                                 ? innermost(true)
                                 : nullptr) {
      before.emplace_back(chooser->selector, statements_[chooser->selector].next.size());
      if (const std::size_t end = end_of_loop_macro(); end != 0)
        return parse_statement({{add(Kind::label, std::exchange(at_, end), end, before), 0}});
    }
    if (first.is("{")) return parse_block(std::move(before));
    if (first.is("if")) return parse_if(before);
    if (first.is("for")) return parse_for(before);
    if (first.is("do")) return parse_do(before);
    if (first.is("switch")) return parse_switch(before);
    if (first.is("while")) {
      const std::uint32_t test = add_parenthesized(Kind::condition, before);
      return parse_loop_body(test, outcome(test, true), test, outcome(test, false));
    }
    if (first.is("case") || (first.is_word() && peek(1).is(":"))) return parse_label(std::move(before));
    if (first.is("return") || first.is("goto") || first.is("break") || first.is("continue")) return parse_jump(before);
    if (first.is(";")) return ++at_, before;
    has_failed_ |= first.is("else") || first.is("try");
    if (const std::size_t end = end_of_loop_macro(); end != 0) {
      const std::uint32_t head = add(Kind::loop_macro, std::exchange(at_, end), end, before);
      return parse_loop_body(head, {{head, 0}}, head, {{head, 1}});
    }
    const std::uint32_t index = add_through(";", Kind::plain, before);
    if (has_nothing_to_run(statements_[index].tokens)) statements_[index].kind = Kind::declaration;
    // A jump in a statement expression or in a macro's argument may be taken, or not.
    if (const Tokens own = statements_[index].tokens; std::ranges::any_of(own, is_statement_keyword, &Token::text)) {
      hidden.emplace_back("if");
      std::ranges::transform(own, std::back_inserter(hidden), &Token::text);
    }
    return link_hidden_jumps(index, hidden);
  }

  Open link_hidden_jumps(std::uint32_t index, const std::vector<std::string_view>& words) {
    const auto has = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
    const bool has_own_loop = has("while") || has("for") || has("switch");
    std::size_t edges = 0;
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (*word == "goto" && word + 1 != words.end()) hidden_gotos_.emplace_back(index, word[1]);
    }
    if (has("return")) link({{index, edges++}}, SourceGraph::outside);
    if (has("break") && !has_own_loop && !enclosing_.empty()) enclosing_.back().breaks.emplace_back(index, edges++);
    if (Enclosing* loop = has("continue") && !has_own_loop ? innermost(false) : nullptr)
      loop->continues.emplace_back(index, edges++);
    const bool always_jumps =
        (edges != 0 || has("goto")) && !has("if") && !has("for") && !has("switch") && has("while") == has("do");
    return always_jumps ? Open() : Open{{index, edges}};
  }

  /// A call without a semicolon, and then a statement. `typeof(x) y;` looks the same, but stays on one line.
  std::size_t end_of_loop_macro() const {
    if (!peek().is_word()) return 0;
    if (peek(1).is("{")) return peek().is("struct") || peek().is("union") || peek().is("enum") ? 0 : at_ + 1;
    const std::size_t end = peek(1).is("(") ? closing_bracket(tokens_, at_ + 1) + 1 : tokens_.size();
    if (end >= tokens_.size()) return 0;
    const Token& next = tokens_[end];
    const bool is_on_next_line = next.start.line != tokens_[end - 1].start.line;
    const bool may_start_statement = next.is_word() || next.is("*") || next.is("++") || next.is("--");
    return next.is("{") || is_statement_keyword(next.text) || (is_on_next_line && may_start_statement) ? end : 0;
  }

  Open parse_block(Open open) {
    for (++at_; !peek().is("}") && !has_failed_;) open = parse_statement(std::move(open));
    ++at_;
    return open;
  }

  Open parse_if(const Open& before) {
    const std::uint32_t test = add_parenthesized(Kind::condition, before);
    const Open after_then = parse_body(test, outcome(test, true));
    if (!peek().is("else")) return joined(after_then, outcome(test, false));
    ++at_;
    return joined(after_then, parse_body(test, outcome(test, false)));
  }

  Open parse_loop_body(std::uint32_t test, const Open& into, std::uint32_t again, const Open& past) {
    enclosing_.emplace_back();
    const Open after = parse_body(test, into);
    link(joined(after, enclosing_.back().continues), again);
    return joined(past, leave_enclosing());
  }

  Open leave_enclosing() {
    Open breaks = std::move(enclosing_.back().breaks);
    enclosing_.pop_back();
    return breaks;
  }

  Open parse_for(const Open& before) {
    const std::size_t keyword = std::exchange(at_, at_ + 2);
    const std::size_t first_end = find(";");
    at_ = first_end + 1;
    const std::size_t second_end = find(";");
    const std::size_t close = closing_bracket(tokens_, keyword + 1);
    has_failed_ |= first_end >= second_end || second_end >= close || close >= tokens_.size();
    if (has_failed_) return {};
    const std::uint32_t start = add(Kind::plain, keyword, first_end + 1, before);
    statements_[start].tokens = tokens_.subspan(keyword + 2, first_end - keyword - 2);
    const std::uint32_t test = statements_[start].loop_test = add(Kind::condition, at_, second_end + 1, {{start, 0}});
    statements_[test].tokens = tokens_.subspan(at_, second_end - at_);
    const std::uint32_t step = add(Kind::plain, second_end + 1, close + 1, {});
    statements_[step].next = {test};
    at_ = close + 1;
    return parse_loop_body(test, outcome(test, true), step, outcome(test, false));
  }

  Open parse_do(const Open& before) {
    const std::uint32_t top = add(Kind::label, at_, at_ + 1, before);
    ++at_;
    enclosing_.emplace_back();
    const Open after = parse_body(top, {{top, 0}});
    has_failed_ |= !peek().is("while");
    // Clang files the branch under the brace that ends the body.
    const Token& body_end = tokens_[std::min(at_, tokens_.size()) - 1];
    const std::uint32_t test = add_parenthesized(Kind::condition, joined(after, enclosing_.back().continues));
    for (Statement& inner : std::span(statements_).subspan(top)) {
      if (inner.parent == top) inner.parent = test;
    }
    if (body_end.is("}")) statements_[test].first = body_end.start;
    if (peek().is(";")) ++at_;
    link(outcome(test, true), top);
    return joined(outcome(test, false), leave_enclosing());
  }

  Open parse_switch(const Open& before) {
    const std::uint32_t selector = add_parenthesized(Kind::selector, before);
    enclosing_.push_back({selector});
    Open after = parse_body(selector, {});
    if (!enclosing_.back().has_default) after.emplace_back(selector, statements_[selector].next.size());
    return joined(after, leave_enclosing());
  }

  Enclosing* innermost(bool is_switch) {
    const auto found = std::find_if(enclosing_.rbegin(), enclosing_.rend(),
                                    [&](const Enclosing& one) { return (one.selector != none) == is_switch; });
    return found == enclosing_.rend() ? nullptr : &*found;
  }

  Open parse_label(Open before) {
    const std::string_view name = peek().text;
    Enclosing* const chooser = name == "case" || name == "default" ? innermost(true) : nullptr;
    if (chooser != nullptr) {
      before.emplace_back(chooser->selector, statements_[chooser->selector].next.size());
      chooser->has_default |= name == "default";
    }
    const std::uint32_t index = add_through(":", Kind::label, before);
    if (chooser == nullptr) labels_[name] = index;
    return peek().is("}") ? Open{{index, 0}} : parse_statement({{index, 0}});
  }

  Open parse_jump(const Open& before) {
    const std::string_view keyword = peek().text;
    const std::uint32_t index = add_through(";", keyword == "return" ? Kind::return_ : Kind::jump, before);
    if (keyword == "return") statements_[index].next = {SourceGraph::outside};
    if (keyword == "break" && !enclosing_.empty()) enclosing_.back().breaks.emplace_back(index, 0);
    if (Enclosing* loop = keyword == "continue" ? innermost(false) : nullptr) loop->continues.emplace_back(index, 0);
    return {};
  }

  /// `goto`; and a macro or `asm goto` that is given a label, which may jump there.
  void link_labels() {
    for (const auto& [statement, name] : hidden_gotos_) {
      if (labels_.contains(name)) statements_[statement].next.push_back(labels_[name]);
    }
    for (Statement& statement : statements_) {
      const bool is_computed_goto = statement.kind == Kind::jump && statement.has("*");
      for (const auto& [name, label] : labels_) {
        const auto use = std::ranges::find(statement.tokens, name, &Token::text);
        const bool is_last_argument = statement.kind == Kind::plain && use != statement.tokens.end() &&
                                      use != statement.tokens.begin() && (use[-1].is(",") || use[-1].is(":")) &&
                                      statement.tokens.end() - use == 3 && !statement.has("=");
        if (is_computed_goto || is_last_argument || (statement.kind == Kind::jump && use != statement.tokens.end()))
          statement.next.push_back(label);
      }
    }
  }

  Tokens tokens_;
  const Macros& macros_;
  std::vector<std::pair<std::uint32_t, std::string_view>> hidden_gotos_;
  std::vector<Statement>& statements_;
  std::size_t at_ = 0;
  std::uint32_t parent_ = none;
  int depth_ = 0;
  bool has_failed_ = false;
  std::vector<Enclosing> enclosing_;
  std::map<std::string_view, std::uint32_t> labels_;
};

}  // namespace

bool Statement::has(std::string_view token) const { return std::ranges::count(tokens, token, &Token::text) != 0; }

bool Statement::is_like(const Statement& other) const {
  if (kind != other.kind) return false;
  return kind == Kind::declaration || std::ranges::equal(tokens, other.tokens, {}, &Token::text, &Token::text) ||
         (!callees().empty() && callees() == other.callees());
}

std::vector<std::string_view> Statement::callees() const {
  std::vector<std::string_view> names;
  syntax.for_each([&](const Syntax& part) {
    if (part.kind == Syntax::Kind::container) names.push_back(tokens[part.first].text);
    if (part.kind != Syntax::Kind::call) return;
    const Syntax& callee = part.text.empty() ? part.operands.front() : part;
    if (&callee == &part || callee.kind == Syntax::Kind::member) names.push_back(callee.text);
  });
  return names;
}

bool Statement::takes_address_of(std::string_view variable) const {
  bool does = false;
  syntax.for_each([&](const Syntax& part) {
    if (part.text != "&") return;
    // `(a)&b` is a cast if `a` is a type.
    const Syntax& left = part.operands.front();
    const bool may_be_cast = left.kind == Syntax::Kind::name && left.first != part.first;
    does |= (part.is_address() || may_be_cast) && first_name(part.operands.back()) == variable;
  });
  return does;
}

std::vector<std::string_view> Statement::assigned() const {
  std::vector<std::string_view> names;
  syntax.for_each([&](const Syntax& part) {
    if (part.kind == Syntax::Kind::declaration && !part.operands.empty()) names.push_back(part.text);
    if (part.kind == Syntax::Kind::assignment || part.text == "++" || part.text == "--")
      names.push_back(first_name(part.operands.front()));
  });
  // A macro's loop has its cursor among the arguments.
  if (kind == Kind::loop_macro && !syntax.operands.empty()) names.push_back(first_name(syntax));
  return names;
}

std::optional<SourceGraph> SourceGraph::parse(std::vector<Token> tokens, const Macros& macros) {
  SourceGraph graph;
  graph.tokens_ = std::move(tokens);
  if (!Parser(graph.tokens_, macros, graph.statements_).parse_function()) return std::nullopt;
  for (std::uint32_t index = 0; index < graph.size(); ++index) {
    Statement& statement = graph.statements_[index];
    if (statement.decides()) statement.syntax = parse_expression(statement.tokens);
    if (statement.kind == Kind::declaration || statement.kind == Kind::plain || statement.kind == Kind::return_)
      statement.syntax = parse_statement(statement.tokens);
    std::erase(statement.next, none);
    for (const std::uint32_t next : graph[index].next) graph.statements_[next].previous.push_back(index);
  }
  return graph;
}

std::uint32_t SourceGraph::at(SourcePoint point) const {
  const auto first =
      std::ranges::lower_bound(statements_.begin() + header, statements_.end(), point, {}, &Statement::last);
  const SourcePoint last_meant{point.line, point.column == 0 ? UINT32_MAX : point.column};
  if (first == statements_.end() || first->first > last_meant) return none;
  if (first + 1 != statements_.end() && first[1].first <= last_meant) return none;
  return static_cast<std::uint32_t>(first - statements_.begin());
}

std::vector<std::uint32_t> SourceGraph::heads_of_line(std::uint32_t line) const {
  std::vector<std::uint32_t> heads;
  const auto first = std::ranges::lower_bound(statements_.begin() + header, statements_.end(), SourcePoint{line, 0}, {},
                                              &Statement::last);
  for (auto statement = first; statement != statements_.end() && statement->line <= line; ++statement) {
    auto index = static_cast<std::uint32_t>(statement - statements_.begin());
    const bool follows_on_line = statement != first && statement->previous.size() == 1 &&
                                 statement[-1].kind != Kind::declaration &&
                                 statements_[statement->previous.front()].last.line == line;
    if (statement->kind == Kind::declaration || follows_on_line ||
        (statement->kind == Kind::header && statement->line != line))
      continue;
    // `for (;;)` has nothing to run.
    if (statement->kind == Kind::plain && statement->tokens.empty() && statement->loop_test != none &&
        statement[1].tokens.empty() && statement[2].tokens.size() == 1)
      return {};
    // The rest of `a &&\n b` does not always run.
    if (statement->line != line && (statement->has("&&") || statement->has("||") || statement->has("?"))) return {};
    for (std::uint32_t steps = 0;
         statements_[index].kind == Kind::label && steps < size() && !statements_[index].next.empty(); ++steps) {
      const Statement& next = statements_[statements_[index].next.front()];
      if (next.kind == Kind::label && next.tokens.size() == 2 && !next.has("default"))
        break;  // A `goto` may enter there.
      index = statements_[index].next.front();
    }
    heads.push_back(index);
  }
  return heads;
}

bool SourceGraph::do_the_same(std::uint32_t a, std::uint32_t b) const {
  constexpr int most_statements = 8;
  for (int count = 0; a != b; ++count) {
    if (count == most_statements || statements_[a].next.size() != 1 || statements_[b].next.size() != 1 ||
        !std::ranges::equal(statements_[a].tokens, statements_[b].tokens, {}, &Token::text, &Token::text))
      return false;
    a = statements_[a].next.front();
    b = statements_[b].next.front();
  }
  return true;
}

}  // namespace probeline
