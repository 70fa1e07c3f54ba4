#include "arch/x86_64_kprobes.h"

#include <map>

#include "arch/arch.h"
#include "arch/zydis.h"
#include "base/bits.h"

namespace probeline {
namespace {

struct Flags {
  bool zero = false;
  bool negative = false;
  bool carry = false;
  bool overflow = false;
};

/// Runs the integer instructions that a compiler makes of a small function.
class Interpreter {
 public:
  explicit Interpreter(const ImageReader& bytes_at) : bytes_at_(bytes_at) {}

  void store(std::uint64_t address, unsigned bytes, std::uint64_t value) {
    for (unsigned index = 0; index < bytes; ++index)
      memory_[address + index] = static_cast<std::uint8_t>(value >> 8 * index);
  }

  std::uint64_t load(std::uint64_t address, unsigned bytes) {
    std::uint64_t value = 0;
    for (unsigned index = 0; index < bytes; ++index) value |= std::uint64_t{byte_at(address + index)} << 8 * index;
    return value;
  }

  /// False if the function does not come to its end by known instructions and memory.
  bool call(LinkAddress function, std::uint64_t first_argument, std::uint64_t second_argument) {
    constexpr std::uint64_t top_of_stack = 0x8000;
    constexpr unsigned most_instructions = 500;
    registers_[x86_64.argument_registers[0]] = first_argument;
    registers_[x86_64.argument_registers[1]] = second_argument;
    registers_[x86_64.stack_pointer] = top_of_stack;
    push(0);
    next_ = function.value;
    for (unsigned count = 0; count < most_instructions && next_ != 0 && is_known_; ++count) {
      const auto instruction = decode_x86(bytes_at_({next_}));
      if (!instruction) return false;
      next_ += instruction->decoded.length;
      if (!run_by_category(*instruction)) run_by_mnemonic(*instruction);
    }
    return next_ == 0 && is_known_;
  }

 private:
  std::uint8_t byte_at(std::uint64_t address) {
    if (const auto stored = memory_.find(address); stored != memory_.end()) return stored->second;
    const Bytes bytes = bytes_at_({address});
    is_known_ &= !bytes.empty();
    return bytes.empty() ? 0 : bytes.front();
  }

  void push(std::uint64_t value) {
    registers_[x86_64.stack_pointer] -= 8;
    store(registers_[x86_64.stack_pointer], 8, value);
  }

  std::uint64_t pop() {
    registers_[x86_64.stack_pointer] += 8;
    return load(registers_[x86_64.stack_pointer] - 8, 8);
  }

  std::uint64_t& whole(ZydisRegister name) {
    is_known_ &= dwarf_number_of(name).has_value();
    return registers_.at(dwarf_number_of(name).value_or(0));
  }

  static unsigned shift_of(ZydisRegister name) {
    return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH ? 8 : 0;
  }

  std::uint64_t effective_address(const ZydisDecodedOperand& operand) {
    auto address = static_cast<std::uint64_t>(operand.mem.disp.value);
    if (operand.mem.base != ZYDIS_REGISTER_NONE)
      address += operand.mem.base == ZYDIS_REGISTER_RIP ? next_ : whole(operand.mem.base);
    if (operand.mem.index != ZYDIS_REGISTER_NONE) address += whole(operand.mem.index) * operand.mem.scale;
    return address;
  }

  std::uint64_t read(const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
      return operand.imm.value.u + (operand.imm.is_relative != 0 ? next_ : 0);
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER)
      return whole(operand.reg.value) >> shift_of(operand.reg.value) & low_mask(operand.size);
    is_known_ &= operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.size <= 64;
    // The stack protector's canary only has to be the same each time.
    if (!is_known_ || operand.mem.segment == ZYDIS_REGISTER_GS) return 0;
    return load(effective_address(operand), operand.size / 8U);
  }

  void write(const ZydisDecodedOperand& operand, std::uint64_t value) {
    is_known_ &= operand.size <= 64;
    if (!is_known_) return;
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return store(effective_address(operand), operand.size / 8U, value);
    const unsigned shift = shift_of(operand.reg.value);
    const std::uint64_t mask = low_mask(operand.size) << shift;
    std::uint64_t& target = whole(operand.reg.value);
    target = (operand.size < 32 ? target & ~mask : 0) | (value << shift & mask);
  }

  /// The low four bits of the opcode are the condition, and each is followed by its opposite.
  bool holds(const ZydisDecodedInstruction& decoded) {
    constexpr unsigned parity = 5;
    const bool less = flags_.negative != flags_.overflow;
    const std::array conditions{flags_.overflow, flags_.carry, flags_.zero, flags_.carry || flags_.zero,
                                flags_.negative, false,        less,        less || flags_.zero};
    const unsigned number = (decoded.opcode & 0xfU) / 2;
    is_known_ &= number != parity && decoded.opcode < 0xe0;
    return conditions.at(number) != (decoded.opcode % 2 != 0);
  }

  std::uint64_t with_flags(std::uint64_t result, unsigned bits) {
    flags_ = {.zero = (result & low_mask(bits)) == 0, .negative = sign_extend(result, bits) < 0};
    return result & low_mask(bits);
  }

  std::uint64_t subtract(std::uint64_t a, std::uint64_t b, bool borrows, unsigned bits) {
    const std::uint64_t result = with_flags(a - b - (borrows ? 1 : 0), bits);
    flags_.carry = a < (b & low_mask(bits)) || (borrows && a == (b & low_mask(bits)));
    flags_.overflow = sign_extend((a ^ b) & (a ^ result), bits) < 0;
    return result;
  }

  std::uint64_t add(std::uint64_t a, std::uint64_t b, unsigned bits) {
    const std::uint64_t result = with_flags(a + b, bits);
    flags_.carry = result < a;
    flags_.overflow = sign_extend(~(a ^ b) & (a ^ result), bits) < 0;
    return result;
  }

  /// False for an instruction of another category.
  bool run_by_category(const X86Instruction& instruction) {
    const ZydisDecodedOperand& first = instruction.operands[0];
    switch (instruction.decoded.meta.category) {
      case ZYDIS_CATEGORY_NOP:
      case ZYDIS_CATEGORY_WIDENOP:
      case ZYDIS_CATEGORY_CET:
        break;
      case ZYDIS_CATEGORY_CALL:
        push(std::exchange(next_, read(first)));
        break;
      case ZYDIS_CATEGORY_RET:
        next_ = pop();
        break;
      case ZYDIS_CATEGORY_UNCOND_BR:
        next_ = read(first);
        break;
      case ZYDIS_CATEGORY_COND_BR:
        if (holds(instruction.decoded)) next_ = read(first);
        break;
      case ZYDIS_CATEGORY_CMOV:
        write(first, read(holds(instruction.decoded) ? instruction.operands[1] : first));
        break;
      case ZYDIS_CATEGORY_SETCC:
        write(first, holds(instruction.decoded) ? 1 : 0);
        break;
      case ZYDIS_CATEGORY_PUSH:
        push(read(first));
        break;
      case ZYDIS_CATEGORY_POP:
        write(first, pop());
        break;
      default:
        return false;
    }
    return true;
  }

  void run_by_mnemonic(const X86Instruction& instruction) {
    const ZydisDecodedOperand& first = instruction.operands[0];
    const ZydisDecodedOperand& second = instruction.operands[1];
    const unsigned bits = first.size;
    const auto distance = [&] { return read(second) % std::max(bits, 32U); };
    const auto signed_value = [&](const ZydisDecodedOperand& operand) {
      return sign_extend(read(operand), operand.size);
    };
    is_known_ &= instruction.decoded.operand_count != 0 && bits != 0 && bits <= 64;
    if (!is_known_) return;
    switch (instruction.decoded.mnemonic) {
      case ZYDIS_MNEMONIC_MOV:
      case ZYDIS_MNEMONIC_MOVZX:
        return write(first, read(second));
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_CDQE:
        return write(first, static_cast<std::uint64_t>(signed_value(second)));
      case ZYDIS_MNEMONIC_LEA:
        return write(first, effective_address(second));
      case ZYDIS_MNEMONIC_ADD:
        return write(first, add(read(first), read(second), bits));
      case ZYDIS_MNEMONIC_SUB:
        return write(first, subtract(read(first), read(second), false, bits));
      case ZYDIS_MNEMONIC_SBB:
        return write(first, subtract(read(first), read(second), flags_.carry, bits));
      case ZYDIS_MNEMONIC_NEG:
        return write(first, subtract(0, read(first), false, bits));
      case ZYDIS_MNEMONIC_INC:
      case ZYDIS_MNEMONIC_DEC: {
        const bool carry = flags_.carry;
        write(first, add(read(first), instruction.decoded.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : UINT64_MAX, bits));
        flags_.carry = carry;
        return;
      }
      case ZYDIS_MNEMONIC_CMP:
        subtract(read(first), read(second), false, bits);
        return;
      case ZYDIS_MNEMONIC_TEST:
        with_flags(read(first) & read(second), bits);
        return;
      case ZYDIS_MNEMONIC_BT:
        flags_.carry = (read(first) >> distance() & 1) != 0;
        return;
      case ZYDIS_MNEMONIC_AND:
        return write(first, with_flags(read(first) & read(second), bits));
      case ZYDIS_MNEMONIC_OR:
        return write(first, with_flags(read(first) | read(second), bits));
      case ZYDIS_MNEMONIC_XOR:
        return write(first, with_flags(read(first) ^ read(second), bits));
      case ZYDIS_MNEMONIC_NOT:
        return write(first, ~read(first));
      case ZYDIS_MNEMONIC_SHL:
        return write(first, with_flags(read(first) << distance(), bits));
      case ZYDIS_MNEMONIC_SHR:
        return write(first, with_flags(read(first) >> distance(), bits));
      case ZYDIS_MNEMONIC_SAR:
        return write(first, with_flags(static_cast<std::uint64_t>(signed_value(first) >> distance()), bits));
      case ZYDIS_MNEMONIC_LEAVE:
        registers_[x86_64.stack_pointer] = registers_[x86_64.frame_pointer];
        registers_[x86_64.frame_pointer] = pop();
        return;
      default:
        is_known_ = false;
    }
  }

  const ImageReader& bytes_at_;
  std::array<std::uint64_t, 16> registers_{};
  std::map<std::uint64_t, std::uint8_t> memory_;
  Flags flags_;
  std::uint64_t next_ = 0;
  bool is_known_ = true;
};

/// Each byte of the probe is the number of `jle`'s condition, which spares knowing its layout. That makes the
/// instruction's size 14, and its distance 0x0e0e0e0e.
std::optional<bool> takes_jle(const ImageReader& bytes_at, LinkAddress routine, const Flags& flags) {
  constexpr std::uint64_t probe = 0x1000;
  constexpr std::uint64_t registers = 0x2000;
  constexpr std::uint64_t branch = 0x3000;
  constexpr std::uint64_t filler = 0x0e0e0e0e;
  constexpr std::uint64_t next = branch + (filler & 0xff);
  Interpreter interpreter(bytes_at);
  for (std::uint64_t offset = 0; offset < 512; offset += 4) interpreter.store(probe + offset, 4, filler);
  const auto bit = [](bool is_set, unsigned number) { return is_set ? std::uint64_t{1} << number : 0; };
  const FlagBits& bits = x86_64.flags;
  interpreter.store(
      registers + x86_64.saved_flags, 8,
      bit(flags.zero, bits.zero) | bit(flags.negative, bits.negative) | bit(flags.overflow, bits.overflow));
  interpreter.store(registers + x86_64.saved_instruction_pointer, 8, branch + x86_64.kernel.probe_overshoot);
  if (!interpreter.call(routine, probe, registers)) return std::nullopt;
  const std::uint64_t destination = interpreter.load(registers + x86_64.saved_instruction_pointer, 8);
  if (destination != next && destination != next + filler) return std::nullopt;
  return destination != next;
}

}  // namespace

std::optional<bool> x86_64_emulates_jle(const ImageReader& bytes_at, LinkAddress routine) {
  for (unsigned bits = 0; bits < 8; ++bits) {
    const Flags flags{.zero = (bits & 1) != 0, .negative = (bits & 2) != 0, .overflow = (bits & 4) != 0};
    const auto is_taken = takes_jle(bytes_at, routine, flags);
    if (!is_taken) return std::nullopt;
    if (*is_taken != (flags.zero || flags.negative != flags.overflow)) return false;
  }
  return true;
}

}  // namespace probeline
