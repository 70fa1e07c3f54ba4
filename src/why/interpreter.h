// Works out a statement of the source on the values that the path shows. What those do not settle can go either way, so
// a statement may have several outcomes.
#pragma once

#include "variables/fetch.h"
#include "why/landmarks.h"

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

/// What is worth showing of one run of a statement.
struct StatementValues {
  std::map<std::string, std::pair<std::uint64_t, Type>> objects;
  std::string operand;                                   ///< Of `a || b` or `a && b`, the one that settled it.
  std::vector<std::pair<std::uint64_t, Type>> compared;  ///< The two sides of the last comparison.
};

/// What it would take for an outcome to have left no landmark.
struct Doubts {
  bool needs_test = false;           ///< It rests on a value that the compiler cannot have known.
  bool is_guessed = false;           ///< The values do not settle it.
  bool tests_unread_memory = false;  ///< No instruction of the path has read what it rests on.
  bool skips_inlined_code = false;   ///< An inlined call has landmarks, and ran none of them.
};

struct StatementOutcome {
  std::uint32_t next = 0;
  SourceVariables variables;
  StatementValues values;
  Doubts doubts;
};

/// What all the copies of functions in one call have in common.
struct CallEvidence {
  MappedFunction& code;
  const Path& path;
  const PathValues& values;
  std::uint64_t wanted;
  bool may_be_computed = false;  ///< Else the instructions show that the value was a constant of this function.
  /// The position of a call that gave back the wanted value which it was passed.
  std::optional<std::size_t> passed_through;

  std::string macros_file;    ///< The source file whose headers have the macros.
  bool is_exhausted = false;  ///< There were too many ways to try them all.

  std::vector<InlinedCall> inlined_calls;
  std::map<std::uint32_t, std::unique_ptr<ScopeText>> texts;
  std::map<const void*, std::optional<ParsedExpression>> expansions;  ///< By the syntax or the token that they are of.
  std::map<std::string_view, std::uint32_t> copies;
  std::map<std::string, bool> error_namers;

  /// Null without the source.
  ScopeText* text_of(std::uint32_t scope);
  /// Any scope of the unit that is an inlined copy of a function, or `none`.
  std::uint32_t copy_of(const std::string& function);
  /// Whether the text of a function or a macro has the name of the wanted error.
  bool names_error(const std::string& function);
  bool is_wanted(KnownBits known) const { return known.number(32) == (wanted & low_mask(32)); }
};

/// One run of a statement, as far as the path shows it.
struct StatementRun {
  std::uint32_t statement = 0;
  std::vector<const Landmark*> landmarks;
  Stretch between_calls;            ///< From after the last call before it, to the first one after it.
  Stretch between_landmarks;        ///< The same for branches too.
  const Landmarks* code = nullptr;  ///< Unless this is null, a call that left no landmark did not happen.
  bool may_read_locations = true;   ///< Whether its place on the path is exact enough for those of variables.
  int helper_depth = 0;             ///< How many inlined calls are being worked out for their result.
};

std::vector<StatementOutcome> run_statement(CallEvidence& evidence, ScopeText& text, const StatementRun& run,
                                            const SourceVariables& variables);

/// The statements that can follow one, going by some variables alone.
StatementIds successors_given(CallEvidence& evidence, ScopeText& text, std::uint32_t statement,
                              const SourceVariables& variables);

/// What the debug information says that a variable holds before the instruction at a position.
KnownBits variable_at(const CallEvidence& evidence, const Variable& variable, std::size_t position, std::uint32_t view);

}  // namespace probeline
