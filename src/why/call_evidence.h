// What is known of one call while its source is worked out, and the values that this goes by.
#pragma once

#include "code/path_values.h"
#include "variables/fetch.h"
#include "why/scope_text.h"

namespace probeline {

/// Where a variable got the wanted value.
struct Provenance {
  enum class Kind : std::uint8_t {
    none,
    constant,
    inlined_call,  ///< `number` is its place among the `inlined_calls`.
    parameter,     ///< `number` counts the parameters.
    call,          ///< `number` is its position on the path.
    computed,      ///< It was loaded or worked out.
    other,         ///< It came out of a macro, or of a function without source.
  };
  Kind kind = Kind::none;
  std::uint32_t statement = 0;
  std::size_t number = 0;

  friend auto operator<=>(const Provenance&, const Provenance&) = default;  // NOLINT(modernize-use-nullptr)
};

struct SourceValue {
  KnownBits known;
  Provenance provenance;
  bool is_unwanted = false;     ///< Whatever it is, it is not the wanted value.
  bool is_foreseeable = false;  ///< The compiler may have known it on this path, and left out a test of it.

  friend auto operator<=>(const SourceValue&, const SourceValue&) = default;  // NOLINT(modernize-use-nullptr)
};

/// By their numbers among the locals.
using SourceVariables = std::map<std::uint32_t, SourceValue>;
/// Two more numbers: for the function's result, and for the last wanted value that it has stored through a pointer.
inline constexpr std::uint32_t result_variable = none;
inline constexpr std::uint32_t stored_variable = none - 1;

/// An inlined call that is supposed to have given the wanted value.
struct InlinedCall {
  std::uint32_t scope;
  Stretch stretch;
  std::vector<SourceValue> arguments;
  bool stores_it = false;  ///< Through a pointer.

  friend bool operator==(const InlinedCall&, const InlinedCall&) = default;
};

struct TypedValue : SourceValue {
  Type type;
  bool is_constant = false;
  std::optional<Fetch> place;
  bool is_unread = false;  ///< It depends on memory that no instruction of the path has read.
};

/// What the source of one real function gives, whichever path a call took.
struct SourceTexts {
  std::map<std::uint32_t, std::unique_ptr<ScopeText>> by_scope;
  std::map<std::string_view, std::uint32_t> copies;
  std::map<std::pair<std::string, std::string_view>, bool> error_namers;
};

/// What all the copies of functions in one call have in common.
struct CallEvidence {
  MappedFunction& code;
  SourceTexts& texts;
  const Path& path;
  const PathValues& values;
  std::uint64_t wanted;
  bool may_be_computed = false;  ///< Else the instructions show that the value was a constant of this function.
  /// The position of a call that gave back the wanted value which it was passed.
  std::optional<std::size_t> passed_through;

  std::string macros_file;  ///< The source file whose headers have the macros.
  std::size_t evaluations = 0;
  bool is_exhausted = false;  ///< There were too many ways to try them all.

  std::vector<InlinedCall> inlined_calls;

  std::map<const void*, std::optional<ParsedExpression>> expansions;  ///< By the syntax or the token that they are of.

  /// Null without the source.
  ScopeText* text_of(std::uint32_t scope);
  /// Any scope of the unit that is an inlined copy of a function, or `none`.
  std::uint32_t copy_of(const std::string& function);
  /// Whether the text of a function or a macro has the name of the wanted error.
  bool names_error(const std::string& function);
  bool is_wanted(KnownBits known) const { return known.number(32) == (wanted & low_mask(32)); }
};

}  // namespace probeline
