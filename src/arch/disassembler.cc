#include "arch/disassembler.h"

#include <llvm-c/Disassembler.h>
#include <llvm/Config/llvm-config.h>

#include <array>

#include "arch/zydis.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace probeline {
namespace {

using Line = std::array<char, 256>;

class X86Disassembler : public Disassembler {
 public:
  X86Disassembler() {
    ZydisFormatterInit(&formatter_, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter_, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                               ZYDIS_FORMATTER_PROP_IMM_PADDING})
      ZydisFormatterSetProperty(&formatter_, padding, ZYDIS_PADDING_DISABLED);
  }

  std::string text(Bytes code, std::optional<LinkAddress> address) override {
    Line line{};
    if (const auto found = decode_x86(code)) {
      ZydisFormatterFormatInstruction(&formatter_, &found->decoded, found->operands.data(),
                                      found->decoded.operand_count_visible, line.data(), line.size(),
                                      address ? address->value : ZYDIS_RUNTIME_ADDRESS_NONE, nullptr);
    }
    return line.data();
  }

 private:
  ZydisFormatter formatter_{};
};

class Arm64Disassembler : public Disassembler {
 public:
  static Result<std::unique_ptr<Disassembler>> open() {
    const std::string name = fmt::format("libLLVM-{}.so.1", LLVM_VERSION_MAJOR);
    const SharedLibrary llvm(name.c_str());
    for (const char* part :
         {"LLVMInitializeAArch64TargetInfo", "LLVMInitializeAArch64TargetMC", "LLVMInitializeAArch64Disassembler"}) {
      auto* const initialize = llvm.find<void()>(part);
      if (initialize == nullptr)
        return fail(ENOENT, "Showing arm64 instructions takes {}. Install libllvm{}.", name, LLVM_VERSION_MAJOR);
      initialize();
    }
    constexpr const char* features = "+v8.7a,+mte,+sve2,+sme,+crypto,+sha3,+sm4,+rand,+mops,+ls64,+spe";
    Context context(FIND_FUNCTION(llvm, LLVMCreateDisasmCPUFeatures)("aarch64-linux-gnu", "generic", features, nullptr,
                                                                     0, nullptr, nullptr),
                    FIND_FUNCTION(llvm, LLVMDisasmDispose));
    if (!context) return fail(ENOTSUP, "{} cannot disassemble arm64.", name);
    return std::make_unique<Arm64Disassembler>(std::move(context), FIND_FUNCTION(llvm, LLVMDisasmInstruction));
  }

  using Context = std::unique_ptr<void, decltype(&LLVMDisasmDispose)>;
  Arm64Disassembler(Context context, decltype(&LLVMDisasmInstruction) disassemble)
      : context_(std::move(context)), disassemble_(disassemble) {}

  std::string text(Bytes code, std::optional<LinkAddress> address) override {
    Line line{};
    disassemble_(context_.get(), const_cast<std::uint8_t*>(code.data()), code.size(),
                 address.value_or(LinkAddress{}).value, line.data(), line.size());
    std::string text(trim(line.data()));
    std::ranges::replace(text, '\t', ' ');
    return text;
  }

 private:
  Context context_;
  decltype(&LLVMDisasmInstruction) disassemble_;
};

}  // namespace

Result<std::unique_ptr<Disassembler>> Disassembler::open(const Arch& arch) {
  if (&arch == &arm64) return Arm64Disassembler::open();
  return std::make_unique<X86Disassembler>();
}

}  // namespace probeline
