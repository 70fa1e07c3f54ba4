#include "why/call_evidence.h"

#include "base/errno_names.h"

namespace probeline {

ScopeText* CallEvidence::text_of(std::uint32_t scope) {
  const auto [known, is_new] = texts.by_scope.try_emplace(scope);
  if (is_new) known->second = ScopeText::open(code, scope);
  return known->second.get();
}

bool CallEvidence::names_error(const std::string& function) {
  const std::string_view error = errno_name(-static_cast<int>(wanted));
  const auto [known, is_new] = texts.error_namers.try_emplace({function, error});
  if (is_new) known->second = error.empty() || code.image().sources().macros_of(macros_file).mentions(function, error);
  return known->second;
}

std::uint32_t CallEvidence::copy_of(const std::string& function) {
  const Unit& unit = code.unit();
  auto& copies = texts.copies;
  if (copies.empty()) {
    for (std::uint32_t scope = 0; scope < unit.scopes.size(); ++scope) {
      if (unit.scopes[scope].is_inlined()) copies.emplace(unit.text(unit.function_of(scope).name), scope);
    }
  }
  return copies.contains(function) ? copies.at(function) : none;
}

}  // namespace probeline
