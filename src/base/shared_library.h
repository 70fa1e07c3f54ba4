#pragma once

#include <dlfcn.h>
#include <sys/auxv.h>

#include <memory>

#include "base/file.h"

namespace probeline {

/// A heavy library, loaded only by the runs that need it. Its code stays mapped, because such libraries register
/// handlers that outlive any one user.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE)) {}

  /// A statically linked program cannot.
  static bool can_load() { return getauxval(AT_BASE) != 0; }

  explicit operator bool() const { return handle_ != nullptr; }
  /// Null if the library or the function is missing.
  template <class Function>
  Function* find(const char* name) const {
    return handle_ ? reinterpret_cast<Function*>(dlsym(handle_.get(), name)) : nullptr;
  }

 private:
  std::unique_ptr<void, ReleaseWith<dlclose>> handle_;
};

}  // namespace probeline

#define FIND_FUNCTION(library, function) (library).find<decltype(function)>(#function)
