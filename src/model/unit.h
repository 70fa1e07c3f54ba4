// One compilation unit as plain data: what the resolver works on, and what the index stores.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/flat_array.h"
#include "base/range.h"

namespace probeline {

using Md5 = std::array<std::uint8_t, 16>;

struct SourceFile {
  PooledText full;   ///< It starts with the directory of the compilation.
  PooledText shown;  ///< People know it by this: `fs/open.c`.
  Md5 md5{};         ///< It is that of the text that was compiled, or all zeros if the compiler gave none.
};

struct SourceLine {
  std::uint32_t file = none;
  std::uint32_t line = 0;

  friend bool operator==(const SourceLine&, const SourceLine&) = default;
};

/// A function's definition, however many copies of it there are.
struct Function {
  PooledText name;
  PooledText linkage_name;
  SourceLine declaration;
  std::uint32_t end_line = 0;  ///< The next function of the file is declared here.

  bool owns(SourceLine source) const {
    return declaration.line != 0 && source.file == declaration.file && source.line >= declaration.line &&
           source.line < end_line;
  }
};

/// An out-of-line function, or an instance inlined in another scope. Scopes are in preorder, so those inside one are
/// the scopes from it to its `end`.
struct Scope {
  std::uint64_t die = 0;
  LinkAddress entry;
  std::uint32_t function = 0;
  std::uint32_t parent = none;
  std::uint32_t end = 0;
  std::uint32_t first_range = 0;
  std::uint32_t range_count = 0;
  SourceLine call;
  std::uint16_t entry_view = 0;
  std::uint8_t call_column = 0;
  bool has_entry : 1 = false;
  bool is_piece : 1 = false;  ///< A split-off part that was inlined back; not a call.
  std::uint8_t unused : 6 = 0;

  bool is_inlined() const { return parent != none; }
};

/// One range of an out-of-line function.
struct Body {
  Range range;
  std::uint64_t scope = 0;
};

struct Row {
  static constexpr std::uint32_t last_view = (1 << 11) - 1;
  static constexpr std::uint32_t last_line = (1 << 24) - 1;
  static constexpr std::uint32_t last_column = (1 << 8) - 1;
  static constexpr std::uint32_t no_file = (1 << 18) - 1;

  LinkAddress address;
  std::uint32_t line : 24 = 0;
  std::uint32_t column : 8 = 0;  ///< It counts bytes from 1, and is 0 if unknown.
  std::uint32_t file : 18 = 0;
  std::uint32_t view : 11 = 0;  ///< How many rows come before it at this address. Variables can change in between.
  std::uint32_t is_statement : 1 = 0;
  std::uint32_t ends_sequence : 1 = 0;
  std::uint32_t ends_prologue : 1 = 0;

  SourceLine source() const { return {file, line}; }
};

struct Unit {
  using Shared = std::shared_ptr<const Unit>;

  std::uint64_t offset = 0;  ///< The unit starts here in .debug_info.
  FlatArray<char> pool;
  FlatArray<SourceFile> files;
  FlatArray<Function> functions;
  FlatArray<Scope> scopes;
  FlatArray<Range> ranges;
  FlatArray<Body> bodies;  ///< They are sorted by address.
  FlatArray<Row> rows;     ///< They are sorted by address, and then as the compiler wrote them.

  std::string_view text(PooledText pooled) const { return pooled.in(pool); }
  std::string_view path(std::uint32_t file) const { return text(files[file].shown); }
  std::string_view full_path(std::uint32_t file) const { return text(files[file].full); }
  const Function& function_of(std::uint32_t scope) const { return functions[scopes[scope].function]; }
  std::span<const Range> ranges_of(std::uint32_t scope) const {
    return ranges.slice(scopes[scope].first_range, scopes[scope].range_count);
  }
  bool holds(std::uint32_t scope, LinkAddress address) const;
  bool is_same_definition(const Function& a, const Function& b) const;

  /// The out-of-line function whose ranges hold an address, or `none`.
  std::uint32_t real_function_at(LinkAddress address) const;
  /// The innermost scope inside `outer` whose ranges hold an address; `outer` if no other does.
  std::uint32_t innermost_at(std::uint32_t outer, LinkAddress address) const;
  /// The chain goes from the real function to this scope.
  std::vector<std::uint32_t> chain_to(std::uint32_t scope) const;

  /// The rows at the last address that is not above this one; the last of them is in force.
  std::span<const Row> rows_covering(LinkAddress address) const;
  std::span<const Row> rows_in(Range range) const;

  /// Whether links between scopes are in order, so that following them ends.
  bool is_well_formed() const;

  template <class Visit>
  void each_array(Visit&& visit) {
    visit(pool);
    visit(files);
    visit(functions);
    visit(scopes);
    visit(ranges);
    visit(bodies);
    visit(rows);
  }
};

}  // namespace probeline
