#pragma once

#include <memory>
#include <string>

#include "arch/arch.h"
#include "base/result.h"

namespace probeline {

/// Instructions as text, in the syntax of the kernel's sources.
class Disassembler {
 public:
  /// For arm64 this loads LLVM, which may be missing.
  static Result<std::unique_ptr<Disassembler>> open(const Arch& arch);
  virtual ~Disassembler() = default;

  /// Of the first instruction; empty if it is none. Without its address, a relative operand is shown as such.
  virtual std::string text(Bytes code, std::optional<LinkAddress> address) = 0;
};

}  // namespace probeline
