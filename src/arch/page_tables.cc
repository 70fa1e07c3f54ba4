#include "arch/page_tables.h"

#include "base/bits.h"

namespace probeline {

std::optional<PageTables> PageTables::described_by(
    const std::function<std::optional<std::uint64_t>(std::string_view)>& number) {
  constexpr std::uint64_t start_of_kernel_map = 0xffffffff80000000;
  const auto top = number("SYMBOL(init_top_pgt)"), base = number("NUMBER(phys_base)");
  if (top && base)
    return PageTables{&x86_64, *top - start_of_kernel_map + *base, 12,
                      number("NUMBER(pgtable_l5_enabled)") == 1 ? 57U : 48U, number("NUMBER(sme_mask)").value_or(0)};
  const auto swapper = number("SYMBOL(swapper_pg_dir)"), offset = number("NUMBER(kimage_voffset)");
  const std::uint64_t unused_bits = number("NUMBER(TCR_EL1_T1SZ)").value_or(0),
                      page_size = number("PAGESIZE").value_or(0);
  if (!swapper || !offset || unused_bits < 12 || unused_bits > 28 ||
      (page_size != 4096 && page_size != 16384 && page_size != 65536))
    return std::nullopt;
  return PageTables{&arm64, *swapper - *offset, static_cast<unsigned>(std::countr_zero(page_size)),
                    64 - static_cast<unsigned>(unused_bits)};
}

// Both processors have tables of one page, with entries of 8 bytes whose lowest bit says that they are valid.
std::optional<std::uint64_t> PageTables::to_physical(
    std::uint64_t address, const std::function<std::optional<std::uint64_t>(std::uint64_t)>& word_at) const {
  constexpr std::uint64_t is_valid = 1, is_arm64_table = 2, is_x86_large_page = 0x80;
  const bool is_x86 = arch == &x86_64;
  const unsigned index_bits = page_bits - 3, sign_bit = is_x86 ? address_bits - 1 : address_bits;
  if (~address >> sign_bit != 0) return std::nullopt;
  std::uint64_t table = root;
  for (unsigned shift = page_bits + (address_bits - page_bits - 1) / index_bits * index_bits;; shift -= index_bits) {
    const auto entry = word_at(table + 8 * ((address & low_mask(address_bits)) >> shift & low_mask(index_bits)));
    if (!entry || (*entry & is_valid) == 0) return std::nullopt;
    table = *entry & ~encryption_mask & low_mask(is_x86 ? 52 : 48) & ~low_mask(page_bits);
    const bool is_large = is_x86 ? (*entry & is_x86_large_page) != 0 : (*entry & is_arm64_table) == 0;
    if (shift == page_bits || is_large) return (table & ~low_mask(shift)) | (address & low_mask(shift));
  }
}

}  // namespace probeline
