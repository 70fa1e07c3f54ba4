#include "image/imports.h"

#include <elf.h>

#include "base/cursor.h"

namespace probeline {
namespace {

/// The first relocation of a section that passes `test(entry, name)`, as its slot and its symbol's name.
template <class Test>
std::optional<std::pair<LinkAddress, std::string_view>> find_slot(const Image& image, std::string_view table,
                                                                  Test test) {
  if (image.kind != Image::Kind::program || !image.binary) return std::nullopt;
  const auto bytes_of = [&](std::string_view name) {
    const Section* section = image.binary->find_section(name);
    return section == nullptr ? Bytes{} : image.binary->raw(*section).all();
  };
  const Bytes symbols = bytes_of(".dynsym");
  const Bytes names = bytes_of(".dynstr");
  for (Cursor cursor(bytes_of(table)); !cursor.at_end();) {
    const auto entry = cursor.read<Elf64_Rela>();
    if (ELF64_R_SYM(entry.r_info) == 0) continue;
    const std::string_view name =
        Cursor(names, Cursor(symbols, ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym)).read<Elf64_Sym>().st_name).text();
    if (test(entry, name)) return std::pair(LinkAddress{entry.r_offset}, name);
  }
  return std::nullopt;
}

}  // namespace

std::optional<LinkAddress> slot_of_variable(const Image& image, std::string_view name) {
  const auto found = find_slot(image, ".rela.dyn", [&](const Elf64_Rela& entry, std::string_view symbol) {
    return ELF64_R_TYPE(entry.r_info) == image.arch->slot_relocation && symbol == name;
  });
  return found ? std::optional(found->first) : std::nullopt;
}

bool imports(const Image& image, std::string_view name) {
  const auto has_name = [&](const Elf64_Rela& /*entry*/, std::string_view symbol) { return symbol == name; };
  return find_slot(image, ".rela.plt", has_name) || find_slot(image, ".rela.dyn", has_name);
}

std::string_view symbol_in_slot(const Image& image, LinkAddress slot) {
  const auto is_slot = [&](const Elf64_Rela& entry, std::string_view /*name*/) { return entry.r_offset == slot.value; };
  auto found = find_slot(image, ".rela.plt", is_slot);
  if (!found) found = find_slot(image, ".rela.dyn", is_slot);
  return found ? found->second : "";
}

}  // namespace probeline
