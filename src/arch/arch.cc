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

std::optional<unsigned> register_number(std::string_view name, const Arch& arch) {
  consume(name, "%");
  for (unsigned number = 0; number < arch.registers.size(); ++number) {
    const std::string whole(arch.registers[number]);
    const std::string low_byte = (whole.ends_with('x') ? whole.substr(0, 1) : whole) + "l";
    const std::string arm64_number = std::to_string(number);
    const auto spellings =
        &arch == &arm64 ? std::vector{whole, "x" + arm64_number, "w" + arm64_number}
                        : std::vector{whole, "r" + whole, "e" + whole, whole + "d", whole + "w", whole + "b", low_byte};
    if (std::ranges::count(spellings, name) != 0) return number;
  }
  return std::nullopt;
}

}  // namespace probeline
