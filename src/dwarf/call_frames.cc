#include "dwarf/call_frames.h"

#include <array>
#include <cstdlib>

namespace probeline {
namespace {

Dwarf_Frame* frame_in(Dwarf_CFI* table, LinkAddress address) {
  Dwarf_Frame* found = nullptr;
  return table != nullptr && dwarf_cfi_addrframe(table, address.value, &found) == 0 ? found : nullptr;
}

}  // namespace

CallFrames::CallFrames(const Image& image, std::function<void(const Error&)> on_problem)
    : image_(image), on_problem_(std::move(on_problem)) {
  // A module's .eh_frame still waits for its relocations.
  if (!image.binary || image.binary->is_relocatable()) return;
  binary_ = elf_in_memory(image.binary->whole());
  if (binary_) eh_frame_.reset(dwarf_getcfi_elf(binary_.get()));
}

Result<std::shared_ptr<Libdw>> CallFrames::open_debug_frame() const {
  const Buffer section = TRY(image_.debug->contents(".debug_frame"));
  if (section.empty()) return nullptr;
  return Libdw::open(*image_.debug, {{".debug_frame", section}});
}

CallFrames::Rules CallFrames::rules_at(LinkAddress address) {
  if (Rules rules(frame_in(eh_frame_.get(), address)); rules || !image_.debug) return rules;
  if (!debug_frame_) {
    const auto opened = open_debug_frame();
    if (!opened) on_problem_(opened.error());
    debug_frame_ = opened.value_or(nullptr);
  }
  return Rules(frame_in(*debug_frame_ ? dwarf_getcfi((*debug_frame_)->get()) : nullptr, address));
}

std::vector<Dwarf_Op> CallFrames::rule_at(LinkAddress address) {
  const Rules rules = rules_at(address);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (!rules || dwarf_frame_cfa(rules.get(), &operations, &count) != 0) return {};
  return {operations, operations + count};
}

bool CallFrames::has_caller(LinkAddress address) {
  const Rules rules = rules_at(address);
  if (!rules) return false;
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  const int return_register = dwarf_frame_info(rules.get(), nullptr, nullptr, nullptr);
  // libdw gives "undefined" as no operations in the caller's room, and "same value" as none at null.
  return dwarf_frame_register(rules.get(), return_register, room.data(), &operations, &count) == 0 &&
         (count != 0 || operations == nullptr);
}

}  // namespace probeline
