#include "dwarf/libdw.h"

#include <fcntl.h>
#include <unistd.h>

namespace probeline {
namespace {

template <class Record>
void append(std::string& file, const Record& record) {
  file.append(reinterpret_cast<const char*>(&record), sizeof record);
}

/// An ELF file with `sections` in their order, and then one of their names. In a skeleton, each has one byte.
std::string elf_file_of(const ElfFile& origin, const Libdw::Sections& sections, bool is_skeleton) {
  std::string contents;
  const std::size_t start = sizeof(Elf64_Ehdr) + (sections.size() + 2) * sizeof(Elf64_Shdr);
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(1);
  for (const auto& [name, bytes] : sections) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                       .sh_type = SHT_PROGBITS,
                       .sh_offset = is_skeleton ? 0 : start + contents.size(),
                       .sh_size = is_skeleton ? 1 : bytes.size()});
    if (!is_skeleton) contents += as_text(bytes.all());
    names += name + '\0';
  }
  const std::size_t count = headers.size() + 1;
  headers.push_back({.sh_type = SHT_STRTAB, .sh_offset = start + contents.size(), .sh_size = names.size()});
  Elf64_Ehdr header{.e_type = ET_EXEC,
                    .e_machine = origin.arch() == nullptr ? Elf64_Half{EM_NONE} : origin.arch()->elf_machine,
                    .e_version = EV_CURRENT,
                    .e_shoff = sizeof header,
                    .e_ehsize = sizeof header,
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shnum = static_cast<Elf64_Half>(count),
                    .e_shstrndx = static_cast<Elf64_Half>(count - 1)};
  std::copy_n(origin.whole().begin(), EI_NIDENT, header.e_ident);
  std::string file;
  append(file, header);
  for (const Elf64_Shdr& section : headers) append(file, section);
  return file + contents + names;
}

/// libdw looks for DWARF 5's references to a supplementary file in the file itself, and knows only dwz's older form.
std::optional<Dwarf_Die> target_of(Dwarf_Attribute reference) {
  if (reference.form == DW_FORM_ref_sup4) reference.form = DW_FORM_GNU_ref_alt;
  Dwarf_Die target;
  return dwarf_formref_die(&reference, &target) == nullptr ? std::nullopt : std::optional(target);
}

/// libdw asks for a section's data or, since 0.189, its raw data.
bool point_at(Elf_Scn* section, Bytes bytes) {
  for (Elf_Data* data : {elf_getdata(section, nullptr), elf_rawdata(section, nullptr)}) {
    if (data == nullptr) return false;
    data->d_buf = const_cast<std::uint8_t*>(bytes.data());
    data->d_size = bytes.size();
  }
  return true;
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

// A whole file in memory would take a copy of every section, which is hundreds of megabytes for a kernel.
Result<std::shared_ptr<Libdw>> Libdw::open(const ElfFile& origin, Sections sections) {
  std::erase_if(sections, [](const auto& section) { return section.second.empty(); });
  auto self = std::make_shared<Libdw>();
  self->sections_ = std::move(sections);
  self->file_ = TRY(file_in_memory(elf_file_of(origin, self->sections_, true), origin.path()));
  elf_version(EV_CURRENT);
  self->elf_.reset(elf_begin(self->file_.get(), ELF_C_READ_MMAP, nullptr));
  for (std::size_t index = 1; const auto& [name, bytes] : self->sections_) {
    if (!point_at(elf_getscn(self->elf_.get(), index++), bytes.all()))
      return fail(ENOMEM, "libelf cannot describe {}: {}.", origin.path(), elf_errmsg(-1));
  }
  // The skeleton is mapped. All that libdw still does with the descriptor is to look for split units beside its file.
  if (is_regular_file(origin.path())) dup3(TRY(open_file(origin.path(), O_RDONLY)).get(), self->file_.get(), O_CLOEXEC);
  self->dwarf_.reset(dwarf_begin_elf(self->elf_.get(), DWARF_C_READ, nullptr));
  if (!self->dwarf_) return fail(ErrorKind::damaged, "libdw cannot read {}: {}.", origin.path(), dwarf_errmsg(-1));
  return self;
}

Result<Descriptor> Libdw::file_of_its_own(const ElfFile& split_unit) {
  Sections sections;
  for (const Section& section : split_unit.sections()) sections[section.name] = split_unit.raw(section);
  return file_in_memory(elf_file_of(split_unit, sections, false), split_unit.path());
}

void Libdw::set_alternate(std::shared_ptr<Libdw> alternate) {
  alternate_ = std::move(alternate);
  dwarf_setalt(get(), alternate_->get());
}

std::optional<Dwarf_Attribute> inherited_attribute(Dwarf_Die die, unsigned attribute) {
  constexpr int longest_chain = 16;
  Dwarf_Attribute found;
  for (int depth = 0; depth < longest_chain; ++depth) {
    if (dwarf_attr(&die, attribute, &found) != nullptr) return found;
    const bool has_origin = dwarf_attr(&die, DW_AT_abstract_origin, &found) != nullptr ||
                            dwarf_attr(&die, DW_AT_specification, &found) != nullptr;
    const auto origin = has_origin ? target_of(found) : std::nullopt;
    if (!origin) break;
    die = *origin;
  }
  return std::nullopt;
}

std::string_view text_of(Dwarf_Die die, unsigned attribute) {
  auto found = inherited_attribute(die, attribute);
  const char* text = found ? dwarf_formstring(&*found) : nullptr;
  return text == nullptr ? "" : text;
}

std::optional<std::uint64_t> number_of(Dwarf_Die die, unsigned attribute) {
  auto found = inherited_attribute(die, attribute);
  Dwarf_Word number = 0;
  return found && dwarf_formudata(&*found, &number) == 0 ? std::optional(number) : std::nullopt;
}

std::optional<Dwarf_Die> reference_of(Dwarf_Die die, unsigned attribute) {
  const auto found = inherited_attribute(die, attribute);
  return found ? target_of(*found) : std::nullopt;
}

}  // namespace probeline
