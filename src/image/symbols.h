#pragma once

#include <optional>
#include <vector>

#include "base/hash_index.h"
#include "base/text.h"
#include "probeline/address.h"

namespace probeline {

struct Symbol {
  /// In the order that aliases are preferred in. A label is a code symbol without a type, as assembly leaves them.
  enum class Kind : std::uint8_t { function, indirect_function, label, data };

  LinkAddress address;
  PooledText name;
  std::uint32_t size = 0;       ///< Code without a stated size goes up to the next symbol.
  std::uint32_t enclosing = 0;  ///< The symbol that best names this one's address: itself, an alias or its function.
  Kind kind = Kind::function;
  bool has_stated_size = false;
  bool is_global = false;
  bool is_last_of_section = false;
  std::uint32_t kallsyms_size = 0;  ///< It goes up to the next symbol, as the size in a kernel's trace does.

  bool is_code() const { return kind != Kind::data; }
  bool holds(LinkAddress inside) const { return inside - address < size; }
};

/// Whether the `/size` of a stack frame fits. What follows the last symbol of a section depends on the loader.
inline bool has_size(const Symbol& symbol, std::uint64_t size) {
  return size == symbol.kallsyms_size || size == symbol.size || (symbol.is_last_of_section && size > symbol.size);
}

/// An image's symbols, by address and by name.
class Symbols {
 public:
  class Builder {
   public:
    /// `limit` is the end of the symbol's section.
    void add(std::string_view name, LinkAddress address, std::uint64_t size, Symbol::Kind kind, bool is_global,
             LinkAddress limit);
    void reserve(std::size_t symbols, std::size_t name_bytes) {
      symbols_.reserve(symbols);
      names_.reserve(name_bytes);
    }
    Symbols finish();

   private:
    std::vector<Symbol> symbols_;
    std::vector<char> names_;
  };

  std::span<const Symbol> all() const { return symbols_.all(); }
  std::string_view name(const Symbol& symbol) const { return symbol.name.in(names_); }

  /// The function that holds an address, or else the label above it; or null.
  const Symbol* function_at(LinkAddress address) const;
  /// The symbols at the last address that is not above this one, preferred alias first.
  std::span<const Symbol> nearest(LinkAddress address) const;

  /// Finds `f` itself, its clones and pieces (`f.isra.0`, `f.cold`) and its versions (`f@@V2`), by address.
  std::vector<const Symbol*> family(std::string_view name) const;
  std::vector<const Symbol*> named(std::string_view name) const;
  std::optional<LinkAddress> address_of(std::string_view name) const;

  template <class Visit>
  void each_array(Visit&& visit) {
    visit(symbols_);
    visit(names_);
    by_stem_.each_array(visit);
  }

 private:
  FlatArray<Symbol> symbols_;
  FlatArray<char> names_;
  HashIndex by_stem_;
};

/// The source-level name in a symbol's: without what the compiler adds to a clone, and without a version.
constexpr std::string_view symbol_stem(std::string_view name) {
  for (std::size_t at = 1; at < name.size(); ++at) {
    if (name[at] == '.' || name[at] == '@') return name.substr(0, at);
  }
  return name;
}

constexpr std::string_view without_version(std::string_view name) { return name.substr(0, name.find('@')); }

constexpr bool is_cold_symbol(std::string_view name) { return contains(name, ".cold"); }

/// Code split off its function. It is never an entry: a call would fire twice.
constexpr bool is_piece_symbol(std::string_view name) {
  return name.find('.') != std::string_view::npos &&
         (contains(name, ".part") || is_cold_symbol(name) || contains(name, ".__part."));
}

/// The bytes that the kernel reserves before a function.
constexpr bool is_padding_symbol(std::string_view name) {
  return name.starts_with("__pfx_") || name.starts_with("__cfi_");
}

}  // namespace probeline
