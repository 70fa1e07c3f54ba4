// From a register back to C: the walk goes through the instructions that made its value until it meets a variable, and
// the types then turn the offsets into members.
#pragma once

#include <string>
#include <vector>

#include "variables/bindings.h"
#include "variables/members_at.h"

namespace probeline {

struct CExpression {
  std::string text;
  Type type;
  std::uint32_t scope = none;  ///< That of the variable that it starts from; `none` for a global.
  unsigned cost = 0;           ///< The higher, the less likely it is that the source says it so.
  SymbolicValue value;         ///< Of a name, not of an object.
  bool is_variable = false;
  bool is_parameter = false;
  bool is_part = false;  ///< The instruction takes more bits or fewer than it has.
};

/// Something in memory, and how the instruction got there.
struct Object : CExpression {
  CExpression pointer;      ///< Its text is empty if the object is part of a variable.
  std::int64_t offset = 0;  ///< From where that points, besides an index.
  bool has_index = false;
  bool is_typed = true;  ///< Else the pointer's type has nothing there, as before a cast.
  Type record;           ///< As in `Designator`.
  std::uint64_t offset_in_record = 0;
};

/// A value's name, or the pointer that it lies at a fixed distance from.
struct ValueName : CExpression {
  std::string whole;  ///< The value itself, such as `&p->lock`; empty if nothing starts there.
  bool is_exact = true;
};

/// Each list has the likeliest first. Its names are those at an instruction that a known path leads to, before it runs.
class ValueNames {
 public:
  /// All of them have to outlive it.
  ValueNames(OpenImage& image, const Position& entry, const FlowGraph& flow, const SsaForm& values)
      : image_(image), entry_(entry), flow_(flow), values_(values), bindings_(image, entry, flow, values) {}

  std::vector<Object> accessed(std::uint32_t instruction, const MemoryAccess& access);
  /// Where the target of an indirect call or jump was read.
  std::vector<Object> called(std::uint32_t instruction);
  std::vector<ValueName> names_of(std::uint32_t instruction, SymbolicValue value);
  std::optional<SymbolicValue> value_of(const Variable& variable, std::uint32_t instruction) {
    return bindings_.value_at(variable, instruction);
  }

 private:
  /// The value is this expression, or its address, plus the offset and the index.
  struct Base : CExpression {
    bool is_address = false;
    std::int64_t offset = 0;
    std::optional<VariableIndex> index;
  };
  template <class Find>
  auto at_instruction(std::uint32_t instruction, const Find& find);
  std::vector<Base> bases_of(SymbolicValue value, int depth);
  std::vector<Base> bases_of(const SymbolicAddress& address, int depth);
  void add_variables(Definition term, std::vector<Base>& bases);
  void add_stored_copies(Definition term, int depth, std::vector<Base>& bases);
  std::optional<Base> global_named(std::string_view symbol, std::int64_t offset);
  std::optional<Base> global_at(LinkAddress address);
  std::optional<Base> result_of(Definition term);
  std::vector<Object> objects_of(std::uint32_t instruction, const MemoryAccess& access, int depth);
  static void add_objects(const Base& base, std::uint64_t size, std::vector<Object>& objects);

  OpenImage& image_;
  const Position& entry_;
  const FlowGraph& flow_;
  const SsaForm& values_;
  Bindings bindings_;
  std::uint32_t instruction_ = 0;     ///< That is asked about.
  std::vector<std::uint32_t> chain_;  ///< Its scopes, the innermost last.
  bool looks_everywhere_ = false;
};

}  // namespace probeline
