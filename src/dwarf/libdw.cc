#include "dwarf/libdw.h"

#include <dwarf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace probeline {
namespace {

template <class Record>
void append(std::string& file, const Record& record) {
  file.append(reinterpret_cast<const char*>(&record), sizeof record);
}

/// An ELF file with a section of one byte for each of `sections`, in their order, and then one of their names.
std::string skeleton_of(const ElfFile& origin, const Libdw::Sections& sections) {
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(1);
  for (const auto& [name, bytes] : sections) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size()), .sh_type = SHT_PROGBITS, .sh_size = 1});
    names += name + '\0';
  }
  const std::size_t count = headers.size() + 1;
  headers.push_back(
      {.sh_type = SHT_STRTAB, .sh_offset = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Shdr), .sh_size = names.size()});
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
  return file + names;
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
  self->file_ = Descriptor(memfd_create("sections", MFD_CLOEXEC));
  const std::string skeleton = skeleton_of(origin, self->sections_);
  if (!self->file_ || write(self->file_.get(), skeleton.data(), skeleton.size()) != std::ssize(skeleton))
    return fail_errno("prepare", origin.path());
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
