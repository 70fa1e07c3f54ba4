// What a kernel would print for an address of its code, from its image and from its modules' own tables in memory.
#pragma once

#include "kernel_log/log_text.h"
#include "objects/kernel_state.h"

namespace probeline {

class CodeNames {
 public:
  explicit CodeNames(KernelState& kernel) : kernel_(kernel) {}

  /// The frame lasts as long as this does.
  std::optional<TextFrame> frame_at(std::uint64_t address, bool is_return_address);

 private:
  struct ModuleSymbol {
    std::string name, module;
    std::uint64_t size = 0;
  };
  void read_modules();

  KernelState& kernel_;
  std::optional<std::map<std::uint64_t, ModuleSymbol>> module_symbols_;
};

}  // namespace probeline
