#include "dwarf/call_frames.h"

#include <cstdlib>

namespace probeline {
namespace {

std::vector<Dwarf_Op> rule_in(Dwarf_CFI* table, LinkAddress address) {
  Dwarf_Frame* found = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, address.value, &found) != 0) return {};
  const std::unique_ptr<Dwarf_Frame, ReleaseWith<std::free>> frame(found);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame.get(), &operations, &count) != 0) return {};
  return {operations, operations + count};
}

}  // namespace

CallFrames::CallFrames(const Image& image) : image_(image) {
  // A module's .eh_frame still waits for its relocations.
  if (!image.binary || image.binary->is_relocatable()) return;
  binary_ = elf_in_memory(image.binary->whole());
  if (binary_) eh_frame_.reset(dwarf_getcfi_elf(binary_.get()));
}

std::vector<Dwarf_Op> CallFrames::rule_at(LinkAddress address) {
  if (auto rule = rule_in(eh_frame_.get(), address); !rule.empty() || !image_.debug) return rule;
  if (!debug_frame_) {
    const Buffer section = image_.debug->contents(".debug_frame").value_or(Buffer());
    debug_frame_ = Libdw::open(*image_.debug, {{".debug_frame", section}}).value_or(nullptr);
  }
  return rule_in(*debug_frame_ ? dwarf_getcfi((*debug_frame_)->get()) : nullptr, address);
}

}  // namespace probeline
