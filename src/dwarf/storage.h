// Where a variable's bits are at one moment: a whole DWARF location, compiled.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dwarf/expression.h"
#include "dwarf/libdw.h"
#include "dwarf/unit.h"

namespace probeline {

struct Piece;
/// In order, from the variable's first bit. Never empty.
using Storage = std::vector<Piece>;

struct Piece {
  static constexpr std::uint64_t all_the_rest = UINT64_MAX / 2;
  enum class Kind {
    missing,
    memory,            ///< At the address `expression`.
    value,             ///< `expression` itself: a register, a constant or something computed.
    implicit_pointer,  ///< To `pointee_offset` bytes into something that has no address.
  };
  Kind kind = Kind::missing;
  Expression expression;
  std::uint64_t bits = all_the_rest;
  Error why_missing;
  std::shared_ptr<const Storage> pointee;
  std::uint64_t pointee_offset = 0;
  bool is_user_memory = false;
};

inline Storage missing_storage(Error why) { return {Piece{.why_missing = std::move(why)}}; }

/// A row at an address. Statements that left no instruction change variables between such views.
struct Moment {
  LinkAddress address;
  std::uint32_t view = Row::last_view;

  friend bool operator==(const Moment&, const Moment&) = default;
  friend bool operator<(const Moment& a, const Moment& b) {
    return a.address != b.address ? a.address < b.address : a.view < b.view;
  }
};

/// What a location needs to know of the machine at its site.
class Surroundings {
 public:
  virtual ~Surroundings() = default;
  /// The moment that a bound of a location list really means.
  virtual Moment corrected(Moment bound) = 0;
  virtual Result<Expression> general_register(std::uint64_t dwarf_number) = 0;
  virtual Result<Expression> register_at_entry(std::uint64_t dwarf_number) = 0;
  virtual Result<Expression> frame_base() = 0;
  virtual Result<Expression> call_frame_address() = 0;
  virtual Result<Expression> static_address(LinkAddress address) = 0;
};

/// One entry of a location list.
struct LiveRange {
  Moment from;
  Moment to;
  std::span<Dwarf_Op> operations;
};

/// Whether a variable's location differs from address to address.
bool has_location_list(Dwarf_Die variable);
bool has_views(Dwarf_Die variable);
/// A location that is no list gives one range, of all addresses.
std::vector<LiveRange> live_ranges(Dwarf_Die variable);

Storage compile_storage(Dwarf_Die variable, Moment moment, Surroundings& surroundings);
/// For operations that belong to no variable, such as the rule for a call frame.
Result<Expression> compile_address(std::span<Dwarf_Op> operations, Surroundings& surroundings);

}  // namespace probeline
