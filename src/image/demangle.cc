#include "image/demangle.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares its own, which clashes with glibc's.
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // Fedora's place for it.
#endif

#include <cstdlib>
#include <memory>

#include "base/file.h"
#include "image/symbols.h"

namespace probeline {
namespace {

std::string demangle_with(std::string_view name, int options) {
  if (!is_mangled(name)) return std::string(name);
  // Rust's older scheme writes `::` inside a component as `..`, so there a dot does not start a suffix.
  const std::string mangled(contains(name, "..") ? without_version(name) : symbol_stem(name));
  const std::unique_ptr<char, ReleaseWith<std::free>> plain(cplus_demangle(mangled.c_str(), DMGL_AUTO | options));
  return std::string(plain ? plain.get() : name);
}

}  // namespace

std::string demangle(std::string_view name) { return demangle_with(name, DMGL_ANSI); }
std::string demangle_signature(std::string_view name) {
  return demangle_with(name, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
}

}  // namespace probeline
