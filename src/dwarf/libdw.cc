#include "dwarf/libdw.h"

#include <dwarf.h>
#include <fcntl.h>

namespace probeline {
namespace {

Elf_Scn* add_section(Elf* elf, std::size_t name, std::uint32_t type, Bytes bytes) {
  Elf_Scn* section = elf_newscn(elf);
  Elf_Data* data = elf_newdata(section);
  Elf64_Shdr* header = elf64_getshdr(section);
  if (data == nullptr || header == nullptr) return nullptr;
  data->d_buf = const_cast<std::uint8_t*>(bytes.data());
  data->d_size = header->sh_size = bytes.size();
  header->sh_name = static_cast<std::uint32_t>(name);
  header->sh_type = type;
  return section;
}

}  // namespace

Result<Libdw::Sections> Libdw::sections_of(const DwarfFile& file) {
  Sections sections{{".debug_info", file.info},     {".debug_abbrev", file.abbrev},
                    {".debug_str", file.str},       {".debug_str_offsets", file.str_offsets},
                    {".debug_addr", file.addr},     {".debug_line_str", file.line_str},
                    {".debug_ranges", file.ranges}, {".debug_rnglists", file.rnglists}};
  for (const char* name : {".debug_loc", ".debug_loclists", ".debug_types"})
    sections[name] = TRY(file.elf->contents(name));
  return sections;
}

// libelf makes a new file of sections in memory only for writing. It is never written, and its descriptor is read-only.
Result<std::shared_ptr<Libdw>> Libdw::open(const ElfFile& origin, Sections sections) {
  auto self = std::make_shared<Libdw>();
  self->sections_ = std::move(sections);
  self->file_ = TRY(open_file(is_regular_file(origin.path()) ? origin.path() : "/dev/null", O_RDONLY));
  elf_version(EV_CURRENT);
  self->elf_.reset(elf_begin(self->file_.get(), ELF_C_WRITE, nullptr));
  Elf64_Ehdr* header = elf64_newehdr(self->elf_.get());
  if (header == nullptr) return fail(ENOMEM, "libelf cannot describe {}: {}.", origin.path(), elf_errmsg(-1));
  std::copy_n(origin.whole().begin(), EI_NIDENT, header->e_ident);
  header->e_machine = origin.arch() == &arm64 ? EM_AARCH64 : EM_X86_64;

  std::string& names = self->section_names_;
  names = '\0';
  for (const auto& [name, bytes] : self->sections_) {
    if (bytes.empty()) continue;
    add_section(self->elf_.get(), names.size(), SHT_PROGBITS, bytes.all());
    names += name + '\0';
  }
  header->e_shstrndx =
      static_cast<Elf64_Half>(elf_ndxscn(add_section(self->elf_.get(), 0, SHT_STRTAB, as_bytes(names))));
  self->dwarf_.reset(dwarf_begin_elf(self->elf_.get(), DWARF_C_READ, nullptr));
  if (!self->dwarf_) return fail(EBADMSG, "libdw cannot read {}: {}.", origin.path(), dwarf_errmsg(-1));
  return self;
}

void Libdw::set_alternate(std::shared_ptr<Libdw> alternate) {
  alternate_ = std::move(alternate);
  dwarf_setalt(get(), alternate_->get());
}

std::string_view name_of(Dwarf_Die die) {
  const char* name = dwarf_diename(&die);
  return name == nullptr ? "" : name;
}

std::optional<std::uint64_t> number_of(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, attribute, &found), &number) != 0) return std::nullopt;
  return number;
}

std::optional<Dwarf_Die> reference_of(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, attribute, &found), &target) == nullptr) return std::nullopt;
  return target;
}

}  // namespace probeline
