#include "resolve/machine_state.h"

#include <dwarf.h>

#include "code/instructions.h"
#include "dwarf/call_frames.h"

namespace probeline {
namespace {

std::span<const Row> rows_of_symbol(const Position& position) {
  return position.unit->rows_in({position.symbol->address, position.symbol->address + position.symbol->size});
}

}  // namespace

std::optional<LinkAddress> prologue_end(const Position& position) {
  const auto rows = rows_of_symbol(position);
  auto found = std::ranges::find_if(rows, [](const Row& row) { return row.ends_prologue != 0; });
  // GCC has no such mark. Without optimization, the first row covers the prologue and nothing else.
  if (found == rows.end())
    found = std::ranges::find_if(rows, [&](const Row& row) { return row.address != rows.front().address; });
  return found == rows.end() ? std::nullopt : std::optional(found->address);
}

Result<Expression> static_address_in(const Image& image, LinkAddress address) {
  const Section* section = image.layout() == nullptr ? nullptr : image.layout()->section_at(address);
  if (section != nullptr && image.is_in_kernel() && contains(section->name, "percpu"))
    return fail(ENOTSUP, "it is a per-CPU variable, whose address differs on each CPU");
  if (section == nullptr) return fail(ENOENT, "the linker discarded it");
  if (image.is_in_kernel() && section->name.starts_with(".init"))
    return fail(ENOENT, "it is init data, which the kernel frees");
  return image_address(image, address);
}

Result<Expression> MachineState::static_address(LinkAddress address) {
  return static_address_in(resolver_.image(), address);
}

// GCC writes the landing pad and ftrace's hook without counting them as instructions. So it files the views of a
// function's first statements under the address of the entry, while their rows are behind the hook.
Moment MachineState::corrected(Moment bound) {
  const Symbol& symbol = *position_.symbol;
  if (bound.view == 0 || bound.address != symbol.address || !position_.unit) return bound;
  if (position_.unit->rows_in({symbol.address, symbol.address + 1}).size() > bound.view) return bound;
  return {behind_ftrace_hook(resolver_.image(), symbol), bound.view};
}

Result<Expression> MachineState::general_register(std::uint64_t dwarf_number) {
  if (dwarf_number >= resolver_.image().arch->registers.size())
    return fail(ENOTSUP, "it is in a floating-point or vector register, which a probe cannot read");
  return read_register(dwarf_number);
}

Result<Expression> MachineState::register_at_entry(std::uint64_t dwarf_number) {
  Expression now = TRY(general_register(dwarf_number));
  if (!position_.is_at_entry() && !is_unchanged_since_entry(resolver_.image(), *position_.symbol, position_.address,
                                                            static_cast<unsigned>(dwarf_number)))
    return fail(ENOENT, "it is optimized out: it was in %{} at the function's entry, which may have changed since",
                resolver_.image().arch->registers[dwarf_number]);
  return now;
}

Result<Expression> MachineState::call_frame_address() {
  std::vector<Dwarf_Op> rule = resolver_.call_frames().rule_at(position_.described);
  const auto is_circular = [](const Dwarf_Op& op) { return op.atom == DW_OP_fbreg || op.atom == DW_OP_call_frame_cfa; };
  if (rule.empty() || std::ranges::any_of(rule, is_circular))
    return fail(ENOTSUP, "it is on the stack, and no call frame information covers this address");
  return compile_address(rule, *this);
}

Result<Expression> MachineState::frame_base() {
  Dwarf_Attribute attribute;
  Dwarf_Die function = function_ == nullptr ? Dwarf_Die{} : function_->function;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (function_ == nullptr || dwarf_attr(&function, DW_AT_frame_base, &attribute) == nullptr ||
      dwarf_getlocation_addr(&attribute, position_.described.value, &operations, &count, 1) != 1 || count != 1 ||
      operations->atom == DW_OP_fbreg)
    return fail(ENOTSUP, "it is on the stack, and the function has no frame base that can be followed");
  if (operations->atom >= DW_OP_reg0 && operations->atom <= DW_OP_reg31)
    return frame_base_in_register(operations->atom - DW_OP_reg0);
  return compile_address({operations, count}, *this);
}

// Clang names a register as the frame base, and means what it holds in the body of the function. In the prologue, in
// the epilogue and while arguments are pushed, it holds something else. Its usual distance to the CFA stays true.
Result<Expression> MachineState::frame_base_in_register(std::uint64_t dwarf_number) {
  const auto distance_at = [&](LinkAddress address) -> std::optional<std::uint64_t> {
    const std::vector<Dwarf_Op> rule = resolver_.call_frames().rule_at(address);
    if (rule.size() != 1 || rule.front().atom != DW_OP_bregx || rule.front().number != dwarf_number)
      return std::nullopt;
    return rule.front().number2;
  };
  const auto rows = position_.unit->rows_in(position_.unit->ranges_of(position_.real).front());
  const auto at_entry = rows.empty() ? std::nullopt : distance_at(rows.front().address);
  std::map<std::uint64_t, std::size_t> votes;
  for (const Row& row : rows) {
    if (const auto distance = distance_at(row.address); distance && distance != at_entry) ++votes[*distance];
  }
  // A realigned stack pointer is at no fixed distance.
  if (votes.empty()) return general_register(dwarf_number);
  const auto usual = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  const auto is_another_register = [&](const std::vector<Dwarf_Op>& rule) {
    return rule.size() == 1 && rule.front().number != dwarf_number;
  };
  if (dwarf_number == resolver_.image().arch->stack_pointer && std::ranges::any_of(rows, [&](const Row& row) {
        return is_another_register(resolver_.call_frames().rule_at(row.address));
      }))
    return general_register(dwarf_number);
  return plus(TRY(call_frame_address()), -usual->first);
}

bool MachineState::keeps_parameters_in_frame() {
  return function_ != nullptr && std::ranges::none_of(function_->variables, [](const Variable& variable) {
           const auto ranges = live_ranges(variable.die);
           const bool is_in_register = !ranges.empty() && ranges.front().operations.front().atom >= DW_OP_reg0 &&
                                       ranges.front().operations.front().atom <= DW_OP_reg31;
           return has_location_list(variable.die) || is_in_register;
         });
}

bool MachineState::awaits_prologue(const Variable& parameter, const Storage& storage) {
  if (!parameter.is_parameter || has_location_list(parameter.die) || storage.front().kind != Piece::Kind::memory)
    return false;
  if (!position_.is_at_entry() &&
      !(keeps_parameters_in_frame() && position_.address < prologue_end(position_).value_or(LinkAddress{})))
    return false;
  // What the caller pushed lies at the CFA and above it.
  const auto frame = call_frame_address();
  if (!frame) return true;
  const auto [frame_register, frame_offset] = split_offset(*frame);
  const auto [slot_register, slot_offset] = split_offset(storage.front().expression);
  return slot_register->operation != Operation::read_register ||
         frame_register->operation != Operation::read_register || slot_register->number != frame_register->number ||
         slot_offset < frame_offset;
}

}  // namespace probeline
