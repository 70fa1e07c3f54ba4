// The macros that a file gets from its headers. Debug information has none, and without them a test such as
// `flags & O_EXCL` cannot be worked out. The build's options are not known, so a macro that depends on one has no
// meaning here.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <unordered_map>

#include "c/syntax.h"
#include "c/tokens.h"

namespace probeline {

/// An expression with the tokens that it was parsed from.
struct ParsedExpression {
  std::vector<Token> tokens;
  Syntax syntax;
};

class MacroTable {
 public:
  struct Build {
    std::vector<std::string> include_folders;
    std::vector<std::string_view> prelude;  ///< `#define` and `#undef` lines for what is certain of the build.
    /// The text has to outlive the table.
    std::function<std::optional<std::string_view>(const std::string& path)> read;
  };
  MacroTable(const std::string& path, Build build);

  /// Nothing unless it is a macro whose meaning is certain. `arguments` are given if parentheses follow the name.
  std::optional<ParsedExpression> expand(std::string_view name, const std::optional<std::vector<Tokens>>& arguments);

  /// Whether the definition of a function or a macro, in the file or its headers, has a word in it.
  bool mentions(std::string_view definition, std::string_view word) const;

  /// Whether some tokens have a word, or can get it from macros under any options.
  bool may_spell(Tokens tokens, std::string_view word) const;

 private:
  struct Definition {
    std::string_view text;  ///< From the name on.
    bool is_certain = true;
  };
  enum class Arm { taken, skipped, unknown, guard };

  void include(const std::string& from, std::string_view spelled);
  void scan(const std::string& path, std::string_view text);
  Arm arm_of(std::string_view directive, std::string_view rest, std::string_view following) const;
  void paste(std::vector<Token>& tokens);

  Build build_;
  std::unordered_map<std::string_view, Definition> definitions_;
  std::unordered_multimap<std::string_view, std::string_view> further_definitions_;
  std::set<std::string_view> undefined_;
  std::set<std::string> included_;
  std::vector<std::string_view> texts_;
  std::deque<std::string> pasted_;
};

}  // namespace probeline
