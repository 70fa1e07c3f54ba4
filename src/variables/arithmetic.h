// C's conversions and operators on scalars. What is unavailable at a site stays so in the result.
#pragma once

#include <string_view>

#include "variables/fetch.h"

namespace probeline {

/// It has the type that C gives such a constant.
Fetch literal(std::uint64_t number, std::string_view spelling = "");
/// The value is a scalar, or an array, which stands for its address.
Result<Fetch> convert(const Fetch& value, const Type& type);
/// `sign` is one of `+ - * / % << >> & | ^`.
Result<Fetch> calculate(std::string_view sign, const Fetch& left, const Fetch& right);
Result<Fetch> with_bytes_swapped(const Fetch& value, std::uint64_t size);

}  // namespace probeline
