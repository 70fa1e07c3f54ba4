#include "arch/arch.h"

#include <elf.h>

#include "base/text.h"

namespace probeline {

const Arch* find_arch(unsigned elf_machine) {
  if (elf_machine == EM_X86_64) return &x86_64;
  return elf_machine == EM_AARCH64 ? &arm64 : nullptr;
}

const Arch& host_arch() {
#ifdef __aarch64__
  return arm64;
#else
  return x86_64;
#endif
}

void save_context(const mcontext_t& context, SavedRegisters& registers) {
#if defined(__x86_64__)
  constexpr std::array by_dwarf_number{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
                                       REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  for (std::size_t number = 0; number < by_dwarf_number.size(); ++number)
    registers[x86_64.saved_registers[number] / 8] = static_cast<std::uint64_t>(context.gregs[by_dwarf_number[number]]);
  registers[host_arch().saved_instruction_pointer / 8] = static_cast<std::uint64_t>(context.gregs[REG_RIP]);
#else
  std::ranges::copy(context.regs, registers.begin());
  registers[arm64.saved_registers[arm64.stack_pointer] / 8] = context.sp;
  registers[host_arch().saved_instruction_pointer / 8] = context.pc;
#endif
}

}  // namespace probeline
