#pragma once

#include <cstdlib>
#include <functional>
#include <memory>
#include <vector>

#include "dwarf/libdw.h"
#include "image/image.h"

namespace probeline {

/// An image's call frame information, from .eh_frame or .debug_frame.
class CallFrames {
 public:
  /// `on_problem` hears of a table that is there and cannot be read.
  CallFrames(const Image& image, std::function<void(const Error&)> on_problem);

  /// How the caller's stack pointer (the CFA) is found at an address; empty if nothing says.
  std::vector<Dwarf_Op> rule_at(LinkAddress address);

  /// Whether a rule for an address says where the return address is. That of a thread's first function does not.
  bool has_caller(LinkAddress address);

 private:
  using Rules = std::unique_ptr<Dwarf_Frame, ReleaseWith<std::free>>;

  Rules rules_at(LinkAddress address);
  Result<std::shared_ptr<Libdw>> open_debug_frame() const;

  const Image& image_;
  std::function<void(const Error&)> on_problem_;
  ElfHandle binary_;
  std::unique_ptr<Dwarf_CFI, ReleaseWith<dwarf_cfi_end>> eh_frame_;
  std::optional<std::shared_ptr<Libdw>> debug_frame_;
};

}  // namespace probeline
