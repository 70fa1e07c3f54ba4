// Variables as they are declared, whatever format describes them.
#pragma once

#include <string_view>
#include <vector>

#include "base/range.h"
#include "model/storage.h"
#include "model/type.h"
#include "model/unit.h"

namespace probeline {

/// One row at an address. Statements that left no instruction change variables between such views.
struct LocationView {
  LinkAddress address;
  std::uint32_t view = Row::last_view;

  friend bool operator==(const LocationView&, const LocationView&) = default;
  friend bool operator<(const LocationView& a, const LocationView& b) {
    return a.address != b.address ? a.address < b.address : a.view < b.view;
  }
};

/// A variable has one location throughout this.
struct LiveRange {
  LocationView from;
  LocationView to;
};

struct Locations {
  std::vector<LiveRange> ranges;  ///< One, of all addresses, for a location that never changes.
  bool is_list = false;
  bool has_views = false;
};

/// Reads the costly parts of a variable when they are asked for. It has to outlive its variables.
class VariableSource {
 public:
  virtual ~VariableSource() = default;
  virtual Type type_of(std::uint32_t variable) = 0;
  virtual const Locations& locations_of(std::uint32_t variable) = 0;
  virtual Storage storage_of(std::uint32_t variable, std::size_t range) = 0;
};

struct Variable {
  VariableSource* source = nullptr;
  std::uint32_t id = 0;
  std::string_view name;
  std::string_view linkage_name;  ///< Empty if it is the same.
  std::uint32_t line = 0;         ///< It is declared here, unless this is 0.
  std::uint32_t block = 0;
  const void* order = nullptr;        ///< Grows with each declaration.
  const void* source_unit = nullptr;  ///< One source file's variables share this, wherever LTO put them.
  bool is_parameter = false;
  bool is_external = false;
  bool is_declaration = false;  ///< `extern`: it is defined elsewhere.

  Type type() const { return source->type_of(id); }
  const Locations& locations() const { return source->locations_of(id); }
  /// The index is that of one of its ranges. The expressions still have the leaves that only a site can fill in.
  Storage storage_in(std::size_t range) const { return source->storage_of(id, range); }
};

/// A pair of braces that declares something.
struct Block {
  std::uint32_t depth = 0;  ///< 0 for the function's own.
  std::vector<Range> ranges;
  std::uint32_t last_call_line = 0;  ///< This is the last line that has an inlined call.
};

/// These are the variables of one copy of a function, without those of what is inlined in it. Those that the copy lost
/// are there too, since they still hide outer ones.
struct Locals {
  Variable function;  ///< Its type is what it returns, and its location the frame base.
  std::vector<Variable> variables;
  std::vector<Block> blocks;
  bool has_unnamed_parameter = false;  ///< It is not among the variables.
};

}  // namespace probeline
