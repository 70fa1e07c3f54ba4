#pragma once

#include <string>
#include <string_view>

namespace probeline {

constexpr bool is_mangled(std::string_view name) { return name.starts_with("_Z") || name.starts_with("_R"); }

/// A C++ or Rust symbol as the source spells it, without parameters or clone suffix: `n::W::f`. Others stay as they
/// are.
std::string demangle(std::string_view name);
/// This keeps the parameters that tell overloads apart: `n::W::f(int)`.
std::string demangle_signature(std::string_view name);

}  // namespace probeline
