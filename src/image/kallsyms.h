#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/range.h"
#include "base/result.h"
#include "image/symbols.h"

namespace probeline {

/// A running kernel's symbols, as /proc/kallsyms lists them.
class Kallsyms {
 public:
  struct Entry {
    RuntimeAddress address;  ///< 0 where the kernel hides addresses.
    char type = 0;
    std::string_view name;
    std::string_view module;  ///< Empty for the kernel itself.

    bool is_code() const { return contains("tTwW", {&type, 1}); }
  };

  static Result<Kallsyms> read(const std::string& path);

  /// Reads the compressed tables in which a kernel has its own symbols, with link addresses. `bytes` hold them
  /// somewhere, and are at `address`.
  static std::optional<Kallsyms> decode(Bytes bytes, LinkAddress address);

  /// They are sorted by address.
  const std::vector<Entry>& entries() const { return entries_; }
  std::vector<Entry> named(std::string_view name) const;
  /// The range is empty unless the kernel has both symbols.
  Range between(std::string_view start, std::string_view end) const;
  /// The code symbol at or below an address.
  std::optional<Entry> nearest(RuntimeAddress address) const;
  bool hides_addresses() const { return hides_addresses_; }

  /// For a kernel or module whose file is not available. With hidden addresses, each symbol gets a made-up one.
  Symbols symbols_of(std::string_view module) const;

 private:
  std::shared_ptr<const std::string> text_;
  std::vector<Entry> entries_;
  bool hides_addresses_ = true;
};

/// kallsyms lists BPF programs and trampolines as if they were in modules of these names.
inline bool is_generated_code(std::string_view module) { return module == "bpf" || module.starts_with("__builtin__"); }

}  // namespace probeline
