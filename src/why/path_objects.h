// The source's variables, and what pointers lead to, as one path through the code shows them.
#pragma once

#include "variables/declarations.h"
#include "why/call_evidence.h"

namespace probeline {

class PathObjects {
 public:
  explicit PathObjects(const CallEvidence& evidence)
      : declarations(evidence.code.image(), evidence.code.unit().offset), evidence_(evidence) {}

  /// Where the debug information has a variable before the instruction at a position, in terms of numbers alone.
  std::optional<Fetch> place_of(const Variable& variable, std::size_t position) const;
  TypedValue read(const Fetch& place) const;
  TypedValue dereference(const TypedValue& pointer) const;
  /// Of a structure, or of a pointer to one.
  TypedValue member_in(TypedValue record, const std::string& name) const;
  static SourceValue address_of(const std::optional<Fetch>& place);

  const Declarations declarations;
  Stretch window;  ///< Memory is read as it was all through this.

 private:
  const CallEvidence& evidence_;
};

/// What the debug information says that a variable holds before the instruction at a position.
KnownBits variable_at(const CallEvidence& evidence, const Variable& variable, std::size_t position, std::uint32_t view);
/// It gives nothing where the variable is optimized out.
std::optional<KnownBits> variable_if_located(const CallEvidence& evidence, const Variable& variable,
                                             std::size_t position);

}  // namespace probeline
