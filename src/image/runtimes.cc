#include "image/runtimes.h"

#include <array>

#include "image/imports.h"

namespace probeline {

bool handles_own_stacks(const Image& image) {
  if (image.kind != Image::Kind::program || !image.binary) return false;
  const auto is_imported = [&](std::string_view name) { return imports(image, name); };
  const auto is_defined = [&](std::string_view name) { return !image.symbols().family(name).empty(); };
  constexpr std::array signs{"__gxx_personality_v0", "__cxa_throw", "_Unwind_RaiseException", "swapcontext",
                             "setcontext"};
  // The C library defines swapcontext for others to use. A static program has it only if it calls it.
  const bool is_static = image.binary->find_section(".dynsym") == nullptr;
  return image.binary->find_section(".gopclntab") != nullptr || std::ranges::any_of(signs, is_imported) ||
         is_defined("__cxa_throw") || is_defined("rust_eh_personality") || (is_static && is_defined("swapcontext"));
}

bool is_go_function(const Image& image, const Symbol& function) {
  // C that is linked in lies outside this range, and Go's assembly does not keep the goroutine's register.
  const auto start = image.symbols().address_of("runtime.text");
  const auto end = image.symbols().address_of("runtime.etext");
  return start && end && *start <= function.address && function.address < *end &&
         !image.symbols().name(function).ends_with(".abi0");
}

}  // namespace probeline
