#include "dwarf/call_frames.h"

#include <array>
#include <cstdlib>

#include "dwarf/locations.h"

namespace probeline {
namespace {

Dwarf_Frame* frame_in(Dwarf_CFI* table, LinkAddress address) {
  Dwarf_Frame* found = nullptr;
  return table != nullptr && dwarf_cfi_addrframe(table, address.value, &found) == 0 ? found : nullptr;
}

}  // namespace

class CallFrames::Tables {
 public:
  using Rules = std::unique_ptr<Dwarf_Frame, ReleaseWith<std::free>>;

  Tables(const Image& image, std::function<void(const Error&)> on_problem)
      : image_(image), on_problem_(std::move(on_problem)) {
    // A module's .eh_frame still waits for its relocations.
    if (!image.binary || image.binary->is_relocatable()) return;
    binary_ = elf_in_memory(image.binary->whole());
    if (binary_) eh_frame_.reset(dwarf_getcfi_elf(binary_.get()));
  }

  Rules rules_at(LinkAddress address) {
    if (Rules rules(frame_in(eh_frame_.get(), address)); rules || !image_.debug) return rules;
    if (!debug_frame_) {
      const auto opened = open_debug_frame();
      if (!opened) on_problem_(opened.error());
      debug_frame_ = opened.value_or(nullptr);
    }
    return Rules(frame_in(*debug_frame_ ? dwarf_getcfi((*debug_frame_)->get()) : nullptr, address));
  }

 private:
  Result<std::shared_ptr<Libdw>> open_debug_frame() const {
    const Buffer section = TRY(image_.debug->contents(".debug_frame"));
    if (section.empty()) return nullptr;
    return Libdw::open(*image_.debug, {{".debug_frame", section}});
  }

  const Image& image_;
  std::function<void(const Error&)> on_problem_;
  ElfHandle binary_;
  std::unique_ptr<Dwarf_CFI, ReleaseWith<dwarf_cfi_end>> eh_frame_;
  std::optional<std::shared_ptr<Libdw>> debug_frame_;
};

CallFrames::CallFrames(const Image& image, std::function<void(const Error&)> on_problem)
    : tables_(std::make_unique<Tables>(image, std::move(on_problem))) {}

CallFrames::~CallFrames() = default;

Expression CallFrames::rule_at(LinkAddress address) {
  const auto rules = tables_->rules_at(address);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (!rules || dwarf_frame_cfa(rules.get(), &operations, &count) != 0) return nullptr;
  return compile_address({operations, count});
}

bool CallFrames::has_caller(LinkAddress address) {
  const auto rules = tables_->rules_at(address);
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
