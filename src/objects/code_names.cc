#include "objects/code_names.h"

#include <elf.h>

namespace probeline {

void CodeNames::read_modules() {
  constexpr std::uint64_t most_symbols = 1 << 20;
  module_symbols_.emplace();
  for (const KernelObject& module : kernel_.variable("modules", "list_head").list("module", "list")) {
    const std::string name = module["name"].text();
    const std::uint64_t table = module["kallsyms.symtab"].address(), strings = module["kallsyms.strtab"].number();
    for (std::uint64_t index = 0; index < std::min(module["kallsyms.num_symtab"].number(), most_symbols); ++index) {
      Elf64_Sym symbol{};
      if (!kernel_.read(table + index * sizeof symbol, {reinterpret_cast<std::uint8_t*>(&symbol), sizeof symbol}))
        break;
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
      const KernelObject text(kernel_, builtin_type("char"), strings + symbol.st_name);
      module_symbols_->try_emplace(symbol.st_value, ModuleSymbol{text.text(), name, symbol.st_size});
    }
  }
}

std::optional<TextFrame> CodeNames::frame_at(std::uint64_t address, bool is_return_address) {
  // A call that never returns can be a function's last instruction.
  const std::uint64_t back = is_return_address ? 1 : 0;
  const Symbols& symbols = kernel_.image().symbols();
  const LinkAddress linked{address - kernel_.slide()};
  if (const Symbol* symbol = symbols.function_at(linked - back))
    return TextFrame{.symbol = symbols.name(*symbol),
                     .offset = linked - symbol->address,
                     .size = symbol->kallsyms_size,
                     .is_return_address = is_return_address};
  if (!module_symbols_) read_modules();
  const auto above = module_symbols_->upper_bound(address - back);
  if (above == module_symbols_->begin()) return std::nullopt;
  const auto& [start, symbol] = *std::prev(above);
  if (address - back - start >= symbol.size) return std::nullopt;
  return TextFrame{.symbol = symbol.name,
                   .offset = address - start,
                   .size = symbol.size,
                   .module = symbol.module,
                   .is_return_address = is_return_address};
}

}  // namespace probeline
