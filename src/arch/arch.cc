#include "arch/arch.h"

#include <elf.h>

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

}  // namespace probeline
