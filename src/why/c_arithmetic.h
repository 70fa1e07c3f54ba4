// C's conversions and operators, on values that are partly known.
#pragma once

#include "why/call_evidence.h"

namespace probeline {

/// `names` has spaces between them.
bool is_one_of(std::string_view name, std::string_view names);
/// Whether it is one of the kernel's macros that give the truth of their first argument.
bool passes_truth_on(const Syntax& syntax);
/// Whether it names a variable, or something in memory.
bool is_object(const Syntax& syntax);

TypedValue int_value(std::optional<std::int64_t> number);
TypedValue literal_value(const Syntax& number);
TypedValue converted(TypedValue value, const Type& type);
/// Any binary operator but `&&`, `||` and the comma.
TypedValue apply_operator(std::string_view sign, const TypedValue& left, const TypedValue& right);
bool is_comparison(std::string_view sign);

/// The registers are those before the instruction at a position, and the memory is that of a stretch.
KnownBits evaluate_on_path(const Expression& expression, const PathValues& values, std::optional<std::size_t> position,
                           Stretch stretch);

}  // namespace probeline
