// The variables that DWARF describes, as they are declared.
#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "dwarf/libdw.h"
#include "dwarf/unit.h"

namespace probeline {

struct Variable {
  Dwarf_Die die;
  std::string_view name;
  std::uint32_t line = 0;  ///< Of its declaration; 0 if unknown.
  std::uint32_t block = 0;
  const void* order = nullptr;  ///< Grows with each declaration.
  bool is_parameter = false;
  bool is_external = false;
  bool is_declaration = false;  ///< `extern`: it is defined elsewhere.
};

/// A pair of braces that declares something.
struct Block {
  std::uint32_t depth = 0;  ///< 0 for the function's own.
  std::vector<Range> ranges;
  std::uint32_t last_call_line = 0;  ///< Of the calls that are inlined in it.
};

/// Of one copy of a function, without those of what is inlined in it. Those that the copy lost are there too, since
/// they still hide outer ones.
struct Locals {
  Dwarf_Die function;
  std::vector<Variable> variables;
  std::vector<Block> blocks;
};

class VariableReader {
 public:
  explicit VariableReader(const DwarfFile& file) : file_(file) {}

  Result<const Locals*> locals(const Unit& unit, std::uint32_t scope);
  /// Those outside functions, by name.
  Result<const std::multimap<std::string_view, Variable>*> file_scope(std::uint64_t unit_offset);

 private:
  struct OpenUnit {
    std::shared_ptr<Libdw> libdw;
    Dwarf_Die root;
    std::uint64_t window_start = 0;  ///< What libdw's offsets lack.
    std::map<std::uint64_t, Locals> locals;
    std::optional<std::multimap<std::string_view, Variable>> file_scope;
  };

  Result<OpenUnit*> open(std::uint64_t offset);
  Result<std::shared_ptr<Libdw>> open_window(const Buffer& info);

  const DwarfFile& file_;
  std::optional<Libdw::Sections> sections_;
  std::shared_ptr<Libdw> whole_, alternate_;
  std::map<std::uint64_t, OpenUnit> units_;
};

/// Whether two entries were written for one source file, wherever LTO put them.
bool is_from_same_unit(Dwarf_Die a, Dwarf_Die b);

}  // namespace probeline
