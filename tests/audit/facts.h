// What outside readers say about an image, as plain data. Nothing here comes from the library under test.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace audit {

using Address = std::uint64_t;

struct Line {
  std::string_view file;  ///< Empty if unknown.
  std::uint64_t number = 0;

  friend bool operator==(const Line&, const Line&) = default;
  friend bool operator<(const Line& a, const Line& b) {
    return a.file == b.file ? a.number < b.number : a.file < b.file;
  }
};

struct Symbol {
  std::string_view name;
  Address address = 0;
  std::uint64_t size = 0;
};

/// A definition in the source. All the units that compile it share it.
struct Function {
  std::string_view name;
  Line declared;
};

struct Range {
  Address low = 0;
  Address high = 0;
};

/// A real function (depth 0) or an inlined instance.
struct Scope {
  std::size_t depth = 0;
  const Function* function = nullptr;
  Address entry = 0;
  Line call;
  std::vector<Range> ranges;
  const Scope* parent = nullptr;
};

struct Row {
  enum class Kind {
    plain,
    statement,
    trailing,  ///< A statement behind its function's last instruction, so at an address that belongs to something else.
  };
  Address address = 0;
  Line line;
  Kind kind = Kind::plain;
};

/// A real function, then its instances in preorder.
using Body = std::vector<Scope>;

class Facts {
 public:
  Facts() = default;
  Facts(const Facts&) = delete;
  Facts(Facts&&) = default;
  Facts& operator=(const Facts&) = delete;
  Facts& operator=(Facts&&) = default;
  ~Facts() = default;

  std::string_view keep(std::string_view text);
  const Function* define(std::string_view name, Line declared);
  /// Call once, after the last addition and before the first question.
  void finish();

  /// The innermost symbol whose size covers the address.
  [[nodiscard]] const Symbol* symbol_holding(Address address) const;
  [[nodiscard]] std::span<const Symbol> symbols_at(Address address) const;
  /// Of the symbols and real functions that start here. They differ in arm64's hypervisor, whose symbols get a prefix.
  [[nodiscard]] std::vector<std::string_view> names_at(Address address) const;
  /// The real function whose ranges hold the address, or whose symbol does ahead of its entry.
  [[nodiscard]] const Body* body_holding(Address address) const;
  [[nodiscard]] std::span<const Row> rows_in(Range range) const;
  [[nodiscard]] std::span<const Row> rows_at(Address address) const { return rows_in({address, address + 1}); }
  [[nodiscard]] std::vector<Address> statement_addresses() const;

  /// The functions defined on the nearest line at or above `line`. Several, if one macro defines them.
  [[nodiscard]] std::span<const Function* const> owners(Line line) const;
  /// The functions that end the owners of `line`.
  [[nodiscard]] std::span<const Function* const> bounds(Line line) const;
  [[nodiscard]] bool owns(const Function* function, Line line) const;
  [[nodiscard]] std::vector<const Function*> functions() const;

  std::vector<Symbol> symbols;
  std::vector<Body> bodies;
  std::vector<Row> rows;

 private:
  struct Extent {
    Address high = 0;
    const Body* body = nullptr;
  };

  std::set<std::string, std::less<>> strings_;
  std::map<Line, std::map<std::string_view, Function>> definitions_;
  std::map<Line, std::vector<const Function*>> by_line_;
  std::multimap<Address, Extent> extents_;
};

bool holds(const Scope& scope, Address address);

}  // namespace audit
