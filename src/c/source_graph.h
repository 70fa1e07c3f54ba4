// A C function's statements, and which can follow which.
#pragma once

#include <optional>

#include "base/flat_array.h"
#include "c/syntax.h"

namespace probeline {

struct Statement {
  enum class Kind {
    outside,  ///< The caller.
    header,
    declaration,  ///< Without anything to run.
    plain,
    condition,   ///< Of an `if` or a loop. The first of `next` is for true.
    selector,    ///< Of a `switch`. `next` has its labels, or macros with labels, and last what is past it if
                 ///< it has no `default`.
    loop_macro,  ///< Such as `list_for_each(p, head)`, before a statement of its own.
    label,
    jump,
    return_,
    end,  ///< The closing brace, where the function runs into it.
  };

  Kind kind = Kind::plain;
  Tokens tokens;      ///< Of a condition or selector, those in its parentheses.
  SourcePoint first;  ///< What compilers may file its code under.
  SourcePoint last;
  std::uint32_t line = 0;  ///< The one that it is known by.
  std::vector<std::uint32_t> next;
  std::vector<std::uint32_t> previous;
  std::uint32_t loop_test = none;  ///< For the start of a `for`, whose keyword gets the branch of that test.
  /// The condition, selector or loop macro of the innermost statement that has it in its body or `else`.
  std::uint32_t parent = none;
  Syntax syntax{Syntax::Kind::opaque};  ///< Of `tokens`. It is empty for the header, a label or a jump.

  bool decides() const { return kind == Kind::condition || kind == Kind::selector || kind == Kind::loop_macro; }
  bool has(std::string_view token) const;
  /// Whether an operator may leave some of it unevaluated.
  bool has_optional_part() const { return has("&&") || has("||") || has("?"); }
  /// Whether the two may well compile to the same instructions.
  bool is_like(const Statement& other) const;
  /// The functions and macros that it calls, and the members that it calls through.
  std::vector<std::string_view> callees() const;
  /// The variables that it may change, or change something through, as far as its own operators tell.
  std::vector<std::string_view> assigned() const;
  bool takes_address_of(std::string_view variable) const;
};

/// The statements are in the order of the text, and refer to the graph's own tokens.
class SourceGraph {
 public:
  static constexpr std::uint32_t outside = 0;
  static constexpr std::uint32_t header = 1;

  /// Nothing if the tokens are no function of C. Of the macros it takes only where they may jump.
  static std::optional<SourceGraph> parse(std::vector<Token> tokens, const Macros& macros = {});

  SourceGraph(SourceGraph&&) = default;
  SourceGraph& operator=(SourceGraph&&) = default;

  const Statement& operator[](std::uint32_t index) const { return statements_[index]; }
  std::uint32_t size() const { return count_of(statements_); }
  std::uint32_t first_line() const { return tokens_.front().start.line; }
  std::uint32_t last_line() const { return tokens_.back().start.line; }

  /// Without a column, the line's only statement. `none` if there is no such one.
  std::uint32_t at(SourcePoint point) const;
  /// Those that run whenever a line does, or that run it again. For a label, the statement that it labels.
  std::vector<std::uint32_t> heads_of_line(std::uint32_t line) const;
  /// Whether the same words run from both statements on, until the two meet.
  bool do_the_same(std::uint32_t a, std::uint32_t b) const;

 private:
  SourceGraph() = default;

  std::vector<Token> tokens_;
  std::vector<Statement> statements_;
};

}  // namespace probeline
