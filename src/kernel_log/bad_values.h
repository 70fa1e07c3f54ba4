// What is wrong with a pointer, by its value alone.
#pragma once

#include <cstdint>
#include <string>

#include "model/type.h"

namespace probeline {

struct BadValue {
  std::string text;            ///< This is how C shows it.
  std::string meaning;         ///< Completes "It is".
  bool is_plainly_bad = true;  ///< Else it looks like any other of the kernel's pointers, and has no meaning.
};

/// `pointee` is what it should point to, if that is known.
BadValue judge_pointer(std::uint64_t value, const Type& pointee);

}  // namespace probeline
