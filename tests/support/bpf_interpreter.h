// Runs the programs that the assembler writes, as the kernel's documentation of the instruction set says. The tests
// must not load one into the machine's own kernel.
#pragma once

#include <array>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>

#include "arch/arch.h"
#include "bpf/assembler.h"

namespace probeline {

class BpfInterpreter {
 public:
  SavedRegisters context{};
  std::map<std::uint64_t, std::string> memory;  ///< What the helpers can read, by address.
  std::string comm = "idle";
  std::array<std::uint8_t, 1024> record{};  ///< `bpf::record` points here from the start.

  void set_register(unsigned dwarf_number, std::uint64_t value) {
    context.at(host_arch().saved_registers[dwarf_number] / 8) = value;
  }

  void run(const bpf::Assembler& program) {
    const std::vector<bpf_insn> code = program.finish().value();
    r_[1] = address_of(context.data());
    r_[bpf::record] = address_of(record.data());
    r_[bpf::frame] = address_of(stack_.data()) + stack_.size();
    for (std::size_t at = 0; code.at(at).code != (BPF_JMP | BPF_EXIT); ++at) at += step(code, at);
  }

  std::uint64_t recorded_word() const {
    std::uint64_t word = 0;
    std::memcpy(&word, record.data(), sizeof word);
    return word;
  }

 private:
  static std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  static char* pointer_to(std::uint64_t address) { return reinterpret_cast<char*>(address); }

  /// Gives how many instructions to skip.
  std::size_t step(const std::vector<bpf_insn>& code, std::size_t at) {
    const bpf_insn& one = code[at];
    std::uint64_t& to = r_.at(one.dst_reg);
    const std::uint64_t from = r_.at(one.src_reg);
    const auto immediate = static_cast<std::uint64_t>(one.imm);
    const auto offset = static_cast<std::uint64_t>(one.off);
    const std::size_t size = std::array{4U, 2U, 1U, 8U}.at(BPF_SIZE(one.code) >> 3);
    const std::uint64_t operand = BPF_SRC(one.code) == BPF_X ? from : immediate;
    switch (BPF_CLASS(one.code)) {
      case BPF_LD:
        to = static_cast<std::uint32_t>(one.imm) | static_cast<std::uint64_t>(code.at(at + 1).imm) << 32;
        return 1;
      case BPF_LDX:
        to = 0;
        std::memcpy(&to, pointer_to(from + offset), size);
        return 0;
      case BPF_ST:
      case BPF_STX:
        std::memcpy(pointer_to(to + offset), BPF_CLASS(one.code) == BPF_ST ? &immediate : &from, size);
        return 0;
      case BPF_ALU64:
        to = compute(BPF_OP(one.code), to, operand);
        return 0;
      default:
        if (BPF_OP(one.code) == BPF_CALL) call(one.imm);
        return BPF_OP(one.code) != BPF_CALL && holds(BPF_OP(one.code), to, operand) ? offset : 0;
    }
  }

  static std::uint64_t compute(int operation, std::uint64_t a, std::uint64_t b) {
    const std::map<int, std::uint64_t> results{{BPF_MOV, b},
                                               {BPF_ADD, a + b},
                                               {BPF_SUB, a - b},
                                               {BPF_MUL, a * b},
                                               {BPF_DIV, b == 0 ? 0 : a / b},
                                               {BPF_MOD, b == 0 ? a : a % b},
                                               {BPF_AND, a & b},
                                               {BPF_OR, a | b},
                                               {BPF_XOR, a ^ b},
                                               {BPF_LSH, a << (b & 63)},
                                               {BPF_RSH, a >> (b & 63)},
                                               {BPF_ARSH, static_cast<std::int64_t>(a) >> (b & 63)}};
    return results.at(operation);
  }

  static bool holds(int test, std::uint64_t a, std::uint64_t b) {
    const auto [x, y] = std::pair(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b));
    const std::map<int, bool> truths{{BPF_JA, true},           {BPF_JEQ, a == b},   {BPF_JNE, a != b},
                                     {BPF_JSET, (a & b) != 0}, {BPF_JLT, (a < b)},  {BPF_JLE, a <= b},
                                     {BPF_JGT, (a > b)},       {BPF_JGE, a >= b},   {BPF_JSLT, (x < y)},
                                     {BPF_JSLE, x <= y},       {BPF_JSGT, (x > y)}, {BPF_JSGE, x >= y}};
    return truths.at(test);
  }

  std::uint64_t read(bool is_text) {
    auto found = memory.upper_bound(r_[3]);
    if (found == memory.begin() || r_[3] - (--found)->first >= found->second.size())
      return static_cast<std::uint64_t>(-EFAULT);
    std::string bytes = found->second.substr(r_[3] - found->first, r_[2]);
    if (is_text) bytes = bytes.substr(0, std::min(bytes.find('\0'), r_[2] - 1)) + '\0';
    bytes.copy(pointer_to(r_[1]), bytes.size());
    return is_text ? bytes.size() : 0;
  }

  void call(int helper) {
    if (helper == BPF_FUNC_get_current_comm) {
      (comm + std::string(r_[2], '\0')).copy(pointer_to(r_[1]), r_[2]);
    } else if (helper == BPF_FUNC_probe_read_kernel || helper == BPF_FUNC_probe_read_user) {
      r_[0] = read(false);
    } else if (helper == BPF_FUNC_probe_read_kernel_str || helper == BPF_FUNC_probe_read_user_str) {
      r_[0] = read(true);
    } else {
      throw std::runtime_error("no such helper: " + std::to_string(helper));
    }
    std::fill(r_.begin() + 1, r_.begin() + 6, 0xdead);
  }

  std::array<std::uint64_t, 11> r_{};
  std::array<std::uint8_t, 512> stack_{};
};

}  // namespace probeline
