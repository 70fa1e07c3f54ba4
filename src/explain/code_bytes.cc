#include "explain/code_bytes.h"

#include <set>

#include "arch/disassembler.h"
#include "kernel_log/bad_values.h"

namespace probeline {
namespace {

/// On arm64 the kernel patches what loads a constant, reads a system register or signs a pointer.
bool is_ordinary(const MicroOperation& first) {
  return first.opcode != Opcode::unknown && !(first.a.is_constant() && first.b.is_constant());
}

/// How many of an instruction's first bytes stay as the compiler wrote them.
std::size_t stable_bytes(const Instruction& instruction, OpenImage& image) {
  constexpr std::size_t shortest_with_address = 5;
  constexpr std::uint8_t lock_prefix = 0xf0;  // With one CPU, the kernel takes it off.
  const bool is_fixed_size = image.arch->fixed_instruction_size != 0;
  const bool is_relocated =
      !instruction.import.empty() || (image.kind == Image::Kind::module && instruction.decoded.data);
  if (instruction.decoded.flow != DecodedInstruction::Flow::next || instruction.is_padding() ||
      instruction.is_patched_edge || image.refusals().is_patched(instruction.address) ||
      (is_fixed_size ? is_relocated || !is_ordinary(instruction.operations.front())
                     : image.bytes_at(instruction.address).front() == lock_prefix))
    return 0;
  return is_fixed_size || instruction.decoded.size < shortest_with_address
             ? instruction.decoded.size
             : instruction.decoded.size - 4U - (instruction.decoded.size > 8 ? 4U : 0U);
}

/// Instructions of varying length can be told apart only from a start that leads to the marked one.
std::size_t first_instruction(const LoggedReport& report) {
  for (std::size_t start = 0; start < report.code_offset; ++start) {
    std::size_t at = start;
    while (at < report.code_offset)
      at += report.arch->decode(Bytes(report.code).subspan(at), {at})
                .value_or(DecodedInstruction{.size = UINT8_MAX})
                .size;
    if (at == report.code_offset) return start;
  }
  return report.code_offset;
}

}  // namespace

bool matches_code(const LoggedReport& report, const CrashFrame& frame) {
  OpenImage& image = frame.code().image();
  if (report.arch != nullptr && report.arch != image.arch) return false;
  std::size_t compared = 0, different = 0;
  for (const Instruction& instruction : frame.code().flow().instructions) {
    const std::uint64_t offset = instruction.address - frame.site().address() + report.code_offset;
    const std::size_t size =
        offset < report.code.size() ? std::min(stable_bytes(instruction, image), report.code.size() - offset) : 0;
    if (size == 0) continue;
    const bool differs =
        !std::ranges::equal(Bytes(report.code).subspan(offset, size), image.bytes_at(instruction.address).first(size));
    if (differs && offset == report.code_offset) return false;
    ++compared;
    different += differs ? 1 : 0;
  }
  // A probe, or a constant that is set at boot, accounts for one or two.
  return different <= 1 + compared / 8;
}

void explain_code(const LoggedReport& report, Explanation& explanation) {
  if (report.code.empty()) return;
  const Bytes code = report.code;
  const auto disassembler = Disassembler::open(*report.arch);
  if (!disassembler) explanation.caveats.push_back(disassembler.error().cause);
  for (std::size_t at = first_instruction(report); disassembler;) {
    const auto decoded = report.arch->decode(code.subspan(at), {at});
    if (!decoded) break;
    explanation.code.push_back((at == report.code_offset ? "=> " : "   ") +
                               (*disassembler)->text(code.subspan(at), std::nullopt));
    at += decoded->size;
  }
  if (report.fault == AccessFault::none) return;
  const MicroOperations operations = report.arch->lift(code.subspan(report.code_offset), {});
  std::set<unsigned> bases;
  for (std::size_t index = 0; index < operations.size(); ++index) {
    if (const auto base = operations[index].is_access() ? base_register_of(operations, index) : std::nullopt)
      bases.insert(*base);
  }
  for (const unsigned base : bases) {
    const auto value = report.registers.at(base);
    if (const BadValue judged = judge_pointer(value.value_or(0), {}); value && judged.is_plainly_bad)
      explanation.caveats.push_back(
          fmt::format("The instruction goes through %{}, which is {}.", report.arch->registers[base], judged.meaning));
  }
}

}  // namespace probeline
