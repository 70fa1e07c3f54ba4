#include "arch/disassembler.h"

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

/// Whichever LLVM the machine has. Its C interface is stable, so no headers are needed.
class Arm64Disassembler : public Disassembler {
 public:
  using Create = void*(const char* triple, const char* cpu, const char* features, void*, int, void*, void*);
  using Disassemble = std::size_t(void*, std::uint8_t* code, std::uint64_t size, std::uint64_t address, char* text,
                                  std::size_t room);
  using Context = std::unique_ptr<void, void (*)(void*)>;

  static Result<std::unique_ptr<Disassembler>> open() {
    constexpr int newest = 40;
    constexpr int oldest = 11;
    if (!SharedLibrary::can_load())
      return fail(ErrorKind::unsupported, "Showing arm64 instructions takes LLVM, which the static build cannot load.");
    for (int version = newest; version >= oldest; --version) {
      for (const std::string& name : {fmt::format("libLLVM-{}.so.1", version), fmt::format("libLLVM.so.{}.1", version),
                                      fmt::format("libLLVM-{}.so", version)}) {
        if (const SharedLibrary llvm(name.c_str()); llvm) return open_in(llvm, version);
      }
    }
    return fail(ErrorKind::not_found,
                "Showing arm64 instructions takes LLVM. Install libllvm (Debian, Ubuntu) or llvm-libs (Fedora).");
  }

  Arm64Disassembler(Context context, Disassemble* disassemble)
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
  static Result<std::unique_ptr<Disassembler>> open_in(const SharedLibrary& llvm, int version) {
    for (const char* part :
         {"LLVMInitializeAArch64TargetInfo", "LLVMInitializeAArch64TargetMC", "LLVMInitializeAArch64Disassembler"}) {
      auto* const initialize = llvm.find<void()>(part);
      if (initialize == nullptr)
        return fail(ErrorKind::unsupported, "This machine's LLVM {} was built without arm64.", version);
      initialize();
    }
    // An LLVM prints a complaint about each feature that it does not know.
    const char* features = version >= 15   ? "+all"
                           : version == 14 ? "+v8.7a,+mte,+sve2,+sme,+crypto,+sha3,+sm4,+rand,+mops,+ls64,+spe"
                                           : "+v8.6a,+mte,+sve2,+crypto,+sha3,+sm4,+rand,+spe";
    Context context(llvm.find<Create>("LLVMCreateDisasmCPUFeatures")("aarch64-linux-gnu", "generic", features, nullptr,
                                                                     0, nullptr, nullptr),
                    llvm.find<void(void*)>("LLVMDisasmDispose"));
    if (!context) return fail(ErrorKind::unsupported, "This machine's LLVM {} cannot disassemble arm64.", version);
    return std::make_unique<Arm64Disassembler>(std::move(context), llvm.find<Disassemble>("LLVMDisasmInstruction"));
  }

  Context context_;
  Disassemble* disassemble_;
};

}  // namespace

Result<std::unique_ptr<Disassembler>> Disassembler::open(const Arch& arch) {
  if (&arch == &arm64) return Arm64Disassembler::open();
  return std::make_unique<X86Disassembler>();
}

}  // namespace probeline
