#include "calls/system_calls.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

/// strace's name, and the kernel's where that is another.
constexpr auto renamed = std::to_array<std::pair<std::string_view, std::string_view>>({{"stat", "newstat"},
                                                                                       {"fstat", "newfstat"},
                                                                                       {"lstat", "newlstat"},
                                                                                       {"uname", "newuname"},
                                                                                       {"umount2", "umount"},
                                                                                       {"sendfile", "sendfile64"}});

std::string name_of_symbol(const OpenImage& kernel, const Symbol& symbol) {
  std::string_view name = kernel.symbols().name(symbol);
  if (!consume(name, kernel.arch->kernel.system_calls->native.entry_prefix) || !consume(name, "sys_") ||
      contains(name, "."))
    return "";
  const auto* const other = std::ranges::find(renamed, name, &decltype(renamed)::value_type::second);
  return std::string(other == renamed.end() ? name : other->first);
}

}  // namespace

std::optional<LinkAddress> system_call_entry(const OpenImage& kernel, std::string_view name) {
  const auto* const other = std::ranges::find(renamed, name, &decltype(renamed)::value_type::first);
  return kernel.symbols().address_of(fmt::format("{}sys_{}", kernel.arch->kernel.system_calls->native.entry_prefix,
                                                 other == renamed.end() ? name : other->second));
}

std::string system_call_name(const OpenImage& kernel, LinkAddress entry) {
  for (const Symbol& symbol : kernel.symbols().nearest(entry)) {
    if (std::string name = name_of_symbol(kernel, symbol); symbol.address == entry && !name.empty()) return name;
  }
  return "";
}

std::string similar_system_calls(const OpenImage& kernel, std::string_view name) {
  SimilarNames similar(name);
  for (const Symbol& symbol : kernel.symbols().all()) {
    if (const std::string other = name_of_symbol(kernel, symbol); !other.empty()) similar.consider(other);
  }
  return similar.suggestion();
}

}  // namespace probeline
