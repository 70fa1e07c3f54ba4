#include "code/instructions.h"

#include "image/imports.h"

namespace probeline {

std::vector<PlacedInstruction> decode_range(const Image& image, Range range) {
  std::vector<PlacedInstruction> decoded;
  const Bytes code = image.bytes_at(range.low);
  for (LinkAddress address = range.low; address < range.high;) {
    const auto instruction = image.arch->decode(code.subspan(address - range.low), address);
    if (!instruction) break;
    decoded.push_back({address, *instruction});
    address = address + instruction->size;
  }
  return decoded;
}

std::optional<Range> instruction_holding(const Image& image, const Symbol& function, LinkAddress address) {
  if (const std::uint8_t size = image.arch->fixed_instruction_size; size != 0) {
    const LinkAddress start = address - address.value % size;
    return Range{start, start + size};
  }
  const auto decoded = decode_range(image, {function.address, address + 1});
  if (decoded.empty()) return std::nullopt;
  const Range last{decoded.back().address, decoded.back().end()};
  return last.holds(address) ? std::optional(last) : std::nullopt;
}

std::vector<LinkAddress> return_addresses_of(const Image& image, const Symbol& function) {
  std::vector<LinkAddress> found;
  const std::size_t stride = std::max<std::size_t>(image.arch->fixed_instruction_size, 1);
  for (const Section& section : image.binary->sections()) {
    const Bytes code = section.is_code() ? image.binary->raw(section).all() : Bytes{};
    for (std::size_t at = 0; at < code.size(); at += stride) {
      const LinkAddress address = section.address + at;
      if (image.arch->call_target(code.subspan(at), address) != function.address) continue;
      // The bytes may be the middle of another instruction.
      const Symbol* caller = image.symbols().function_at(address);
      const auto call = caller == nullptr ? std::nullopt : instruction_holding(image, *caller, address);
      if (call && call->low == address && caller->holds(call->high)) found.push_back(call->high);
    }
  }
  return found;
}

LinkAddress after_ftrace_hook(const Image& image, const Symbol& function) {
  const LinkAddress first = function.address + image.arch->entry_padding(image.bytes_at(function.address));
  const auto hook = image.arch->decode(image.bytes_at(first), first);
  if (!image.is_in_kernel() || !hook) return first;
  // The kernel's build may have made the call a NOP already. A hook of two NOPs is part of the padding.
  if (hook->flow == DecodedInstruction::Flow::next && !image.arch->kernel.hooks_with_two_nops &&
      image.arch->starts_with_hook(image.bytes_at(function.address)))
    return first + hook->size;
  if (hook->flow != DecodedInstruction::Flow::call || !hook->target) return first;
  // In a module the call still waits for its relocation.
  const bool is_hook = image.kind == Image::Kind::module ? hook->target == first + hook->size
                                                         : hook->target == image.symbols().address_of("__fentry__");
  return is_hook ? first + hook->size : first;
}

std::string_view import_through(const Image& image, LinkAddress address) {
  const Section* section = image.binary ? image.binary->section_at(address) : nullptr;
  if (section == nullptr || !section->name.starts_with(".plt")) return symbol_in_slot(image, address);
  const auto slot = image.arch->slot_of_stub(image.bytes_at(address), address);
  return slot ? symbol_in_slot(image, *slot) : "";
}

// A compiler may lay a sequence out in any order, so this follows the paths ahead: one that comes to the store before
// any load has passed the load already.
bool is_in_exclusive_sequence(const Image& image, LinkAddress address) {
  using enum DecodedInstruction::Flow;
  // The architecture promises progress only to sequences of 32 instructions.
  constexpr std::size_t most_instructions = 64;
  if (image.arch->fixed_instruction_size == 0) return false;
  std::vector<LinkAddress> reached{address};
  const auto reach = [&](LinkAddress place) {
    if (std::ranges::count(reached, place) == 0) reached.push_back(place);
  };
  for (std::size_t index = 0; index < std::min(reached.size(), most_instructions); ++index) {
    const LinkAddress at = reached[index];
    const auto instruction = image.arch->decode(image.bytes_at(at), at);
    if (!instruction || instruction->exclusive == DecodedInstruction::Exclusive::load) continue;
    if (instruction->exclusive == DecodedInstruction::Exclusive::store) return true;
    if (instruction->flow == next || instruction->flow == branch) reach(at + instruction->size);
    if (instruction->flow != call && instruction->target) reach(*instruction->target);
  }
  return false;
}

// Proved only for the code from the entry to the address as one region: nothing in it writes the register, and nothing
// after it can jump back in.
bool is_unchanged_since_entry(const Image& image, const Symbol& function, LinkAddress address,
                              unsigned dwarf_register) {
  const Symbols& symbols = image.symbols();
  if (is_cold_symbol(symbols.name(function))) return false;
  if (address == function.address) return true;
  const auto decoded = decode_range(image, {function.address, function.address + function.size});
  if (decoded.empty() || decoded.back().end() < function.address + function.size) return false;
  const bool has_cold_part = std::ranges::any_of(symbols.family(symbols.name(function)), [&](const Symbol* other) {
    return is_cold_symbol(symbols.name(*other));
  });
  if (has_cold_part) return false;

  const LinkAddress body = after_ftrace_hook(image, function);  // The hook keeps every register.
  const Range region{function.address + 1, address + 1};
  return std::ranges::none_of(decoded, [&](const PlacedInstruction& placed) {
    const DecodedInstruction& instruction = placed.decoded;
    if (placed.address < address)
      return placed.address >= body &&
             (instruction.flow == DecodedInstruction::Flow::call ||
              writes_to(image.arch->lift(image.bytes_at(placed.address), placed.address), dwarf_register));
    if (instruction.flow == DecodedInstruction::Flow::jump && !instruction.target) return true;
    return instruction.flow != DecodedInstruction::Flow::call && instruction.target &&
           region.holds(*instruction.target);
  });
}

}  // namespace probeline
