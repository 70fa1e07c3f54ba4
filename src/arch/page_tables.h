// How a kernel maps its addresses, for a crash dump, which has only physical ones.
#pragma once

#include <functional>

#include "arch/arch.h"

namespace probeline {

struct PageTables {
  const Arch* arch = nullptr;
  std::uint64_t root = 0;  ///< This is a physical address.
  unsigned page_bits = 12;
  unsigned address_bits = 48;
  std::uint64_t encryption_mask = 0;

  /// `number` gives the values of the dump's VMCOREINFO. It gives nothing for another processor's.
  static std::optional<PageTables> described_by(
      const std::function<std::optional<std::uint64_t>(std::string_view)>& number);

  /// It gives nothing if the address is not mapped, or a table cannot be read.
  std::optional<std::uint64_t> to_physical(
      std::uint64_t address, const std::function<std::optional<std::uint64_t>(std::uint64_t)>& word_at) const;
};

}  // namespace probeline
