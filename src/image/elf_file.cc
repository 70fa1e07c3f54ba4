#include "image/elf_file.h"

#include <gelf.h>

#include <array>

#include "base/cursor.h"
#include "base/file.h"
#include "base/hash_index.h"
#include "image/compression.h"
#include "image/libelf.h"
#include "image/notes.h"

namespace probeline {
namespace {

constexpr std::uint32_t zstd_section = 2;  // ELFCOMPRESS_ZSTD, which is newer than Debian 12's <elf.h>.

std::uint64_t identity_of(const struct stat& status) {
  const std::array<std::int64_t, 6> facts{static_cast<std::int64_t>(status.st_ino),
                                          status.st_size,
                                          status.st_mtim.tv_sec,
                                          status.st_mtim.tv_nsec,
                                          status.st_ctim.tv_sec,
                                          status.st_ctim.tv_nsec};
  return hash_bytes({reinterpret_cast<const std::uint8_t*>(facts.data()), sizeof facts});
}

}  // namespace

bool Section::is_loaded() const { return (flags & SHF_ALLOC) != 0; }
bool Section::is_code() const { return is_loaded() && (flags & SHF_EXECINSTR) != 0; }

std::optional<FileOffset> file_offset_in(std::span<const Segment> segments, LinkAddress address) {
  for (const Segment& segment : segments) {
    if (segment.type == PT_LOAD && address - segment.address < segment.file_size)
      return segment.offset + (address - segment.address);
  }
  return std::nullopt;
}

std::optional<LinkAddress> address_in(std::span<const Segment> segments, FileOffset offset) {
  for (const Segment& segment : segments) {
    if (segment.type == PT_LOAD && offset - segment.offset < segment.file_size)
      return segment.address + (offset - segment.offset);
  }
  return std::nullopt;
}

Result<ElfFile::Shared> ElfFile::open(const std::string& path) {
  const MappedFile mapped = TRY(map_file(path));
  return from_bytes(path, mapped.bytes, identity_of(mapped.status));
}

Result<ElfFile::Shared> ElfFile::from_bytes(const std::string& name, Buffer bytes,
                                            std::optional<std::uint64_t> identity) {
  auto file = std::make_shared<ElfFile>();
  file->path_ = name;
  file->identity_ = identity ? *identity : hash_bytes(bytes.all());
  file->bytes_ = std::move(bytes);
  TRY(file->read_headers());
  return file;
}

ElfFile::Shared ElfFile::from_sections(const std::string& name, const Arch& arch, std::string build_id, Buffer bytes,
                                       std::vector<Section> sections) {
  auto file = std::make_shared<ElfFile>();
  file->path_ = name;
  file->identity_ = bytes.size();
  file->bytes_ = std::move(bytes);
  file->arch_ = &arch;
  file->build_id_ = std::move(build_id);
  file->sections_ = std::move(sections);
  return file;
}

Result<void> ElfFile::read_headers() {
  if (const auto compression = compression_of(whole())) {
    auto plain = decompress(*compression, whole());
    if (!plain) return fail(plain.error(), "Cannot read {}: {}.", path_, plain.error());
    bytes_ = *plain;
  }
  if (!as_text(whole()).starts_with(ELFMAG)) return fail(ENOEXEC, "{} is not an ELF file.", path_);
  const auto damaged = [&] {
    return fail(ErrorKind::damaged, "{} is damaged or cut short: its ELF headers cannot be read.", path_);
  };

  const ElfHandle elf = elf_in_memory(whole());
  GElf_Ehdr header;
  if (gelf_getehdr(elf.get(), &header) == nullptr) return damaged();
  std::size_t section_count = 0;
  std::size_t names = 0;
  if (elf_getshdrnum(elf.get(), &section_count) != 0 || elf_getshdrstrndx(elf.get(), &names) != 0) return damaged();
  if (section_count == 0 && header.e_shoff != 0) return damaged();  // libelf takes a truncated file to have none.

  for (std::size_t number = 0; number < section_count; ++number) {
    GElf_Shdr read;
    if (gelf_getshdr(elf_getscn(elf.get(), number), &read) == nullptr) return damaged();
    const char* name = elf_strptr(elf.get(), names, read.sh_name);
    sections_.push_back({name == nullptr ? "" : name, read.sh_type, read.sh_flags, LinkAddress{read.sh_addr},
                         read.sh_offset, read.sh_size, read.sh_link, read.sh_info, read.sh_addralign});
  }
  for (GElf_Phdr read; gelf_getphdr(elf.get(), static_cast<int>(segments_.size()), &read) != nullptr;) {
    segments_.push_back(
        {read.p_type, read.p_flags, {read.p_offset}, {read.p_vaddr}, read.p_filesz, read.p_align, read.p_memsz});
  }

  const std::endian order = header.e_ident[EI_DATA] == ELFDATA2MSB ? std::endian::big : std::endian::little;
  if (header.e_ident[EI_CLASS] == ELFCLASS64 && order == std::endian::little) arch_ = find_arch(header.e_machine);
  is_relocatable_ = header.e_type == ET_REL;
  if (is_relocatable_) lay_out_module();
  build_id_ = find_build_id(order);
  return {};
}

// `.text` goes first, at 0, so that its addresses are the offsets that objdump shows. Gaps keep the end of one section
// apart from the start of the next.
void ElfFile::lay_out_module() {
  constexpr std::uint64_t page = 4096;
  std::uint64_t next = 0;
  const auto place = [&](auto is_wanted) {
    for (Section& section : sections_) {
      if (!section.is_loaded() || !is_wanted(section)) continue;
      section.address = {next};
      next = (next + section.size + page) / page * page;
    }
  };
  place([](const Section& section) { return section.name == ".text"; });
  place([](const Section& section) { return section.name != ".text" && section.is_code(); });
  place([](const Section& section) { return section.name != ".text" && !section.is_code(); });
}

Result<std::string> ElfFile::find_build_id(std::endian order) const {
  Result<std::string> found = "";
  const auto look_in = [&](std::uint64_t offset, std::uint64_t size, std::uint64_t alignment) {
    if (found && !found->empty()) return;
    const Bytes notes = bytes_.slice(offset, size);
    auto id = notes.size() == size ? build_id_in_notes(notes, alignment, order)
                                   : fail(ErrorKind::damaged, "its notes lie outside the file");
    if (!id) found = fail(ErrorKind::damaged, "Cannot read the build-id of {}: {}.", path_, id.error());
    if (id && !id->empty()) found = id;
  };
  for (const Section& section : sections_) {
    if (section.type == SHT_NOTE) look_in(section.offset, section.size, section.alignment);
  }
  // A debug file keeps the program headers of its original, whose offsets no longer hold.
  if (!sections_.empty()) return found;
  for (const Segment& segment : segments_) {
    if (segment.type == PT_NOTE) look_in(segment.offset.value, segment.file_size, segment.alignment);
  }
  return found;
}

const Section* ElfFile::find_section(std::string_view name) const {
  for (const Section& section : sections_) {
    if (section.name == name && section.type != SHT_NOBITS && section.size != 0) return &section;
  }
  return nullptr;
}

const Section* ElfFile::section_at(LinkAddress address) const {
  for (const Section& section : sections_) {
    if (section.is_loaded() && section.holds(address) && (section.flags & SHF_TLS) == 0) return &section;
  }
  return nullptr;
}

Buffer ElfFile::raw(const Section& section) const {
  return section.type == SHT_NOBITS ? Buffer() : bytes_.share(section.offset, section.size);
}

Result<Buffer> ElfFile::unpacked(const Section& section) const {
  const Buffer bytes = raw(section);
  if (bytes.empty()) return fail(ErrorKind::damaged, "it lies outside the file");
  Cursor cursor(bytes.all());
  if (section.name.starts_with(".zdebug")) {
    cursor.skip(12);  // "ZLIB" and the size.
    return decompress(Compression::deflate, cursor.bytes(cursor.remaining()));
  }
  if ((section.flags & SHF_COMPRESSED) == 0) return bytes;
  const auto header = cursor.read<Elf64_Chdr>();
  if (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != zstd_section) {
    return fail(ErrorKind::unsupported, "its compression method {} is unknown", header.ch_type);
  }
  return decompress(header.ch_type == zstd_section ? Compression::zstd : Compression::deflate,
                    cursor.bytes(cursor.remaining()));
}

Buffer ElfFile::relocated(const Section& section, Buffer bytes) const {
  const auto is_for_section = [&](const Section& table) {
    return table.type == SHT_RELA && table.info == &section - sections_.data() && table.link < sections_.size();
  };
  const auto table = std::ranges::find_if(sections_, is_for_section);
  if (table == sections_.end()) return bytes;

  std::vector<std::uint8_t> patched(bytes.begin(), bytes.end());
  const Buffer symbols = raw(sections_[table->link]);
  const Buffer entries = unpacked(*table).value_or(Buffer());
  for (Cursor cursor(entries.all()); !cursor.at_end();) {
    const auto entry = cursor.read<Elf64_Rela>();
    const RelocationKind kind = arch_->relocation(static_cast<std::uint32_t>(ELF64_R_TYPE(entry.r_info)));
    const auto symbol = Cursor(symbols.all(), ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym)).read<Elf64_Sym>();
    if (entry.r_offset > patched.size() || kind.size > patched.size() - entry.r_offset) continue;
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= sections_.size()) continue;
    std::uint64_t value =
        sections_[symbol.st_shndx].address.value + symbol.st_value + static_cast<std::uint64_t>(entry.r_addend);
    if (kind.is_relative) value -= section.address.value + entry.r_offset;
    std::memcpy(patched.data() + entry.r_offset, &value, kind.size);
  }
  return Buffer(std::move(patched));
}

Result<Buffer> ElfFile::contents(std::string_view section_name) const {
  const Section* section = find_section(section_name);
  if (section == nullptr && section_name.starts_with(".debug")) {
    section = find_section(fmt::format(".z{}", section_name.substr(1)));
  }
  if (section == nullptr) return Buffer();
  auto bytes = unpacked(*section);
  if (!bytes) return fail(bytes.error(), "Cannot read {} of {}: {}.", section_name, path_, bytes.error());
  // A linked kernel may keep its .rela.debug_* sections, but they have been applied already.
  return is_relocatable_ && arch_ != nullptr ? relocated(*section, *bytes) : *bytes;
}

Bytes ElfFile::bytes_at(LinkAddress address) const {
  const auto rest = [&](Bytes all, LinkAddress start) { return all.empty() ? all : all.subspan(address - start); };
  if (const Section* section = section_at(address)) {
    return section->type == SHT_NOBITS ? Bytes{} : rest(bytes_.slice(section->offset, section->size), section->address);
  }
  for (const Segment& segment : segments_) {
    if (sections_.empty() && segment.type == PT_LOAD && address - segment.address < segment.file_size) {
      return rest(bytes_.slice(segment.offset.value, segment.file_size), segment.address);
    }
  }
  return {};
}

// arm64's vmlinux leaves pointers at zero until it relocates itself at boot. The linker sorts that table.
LinkAddress ElfFile::pointer_at(LinkAddress address) const {
  const LinkAddress stored{Cursor(bytes_at(address)).u64()};
  const Section* section = stored.value == 0 && arch_ != nullptr ? find_section(".rela.dyn") : nullptr;
  if (section == nullptr) return stored;
  const Bytes table = raw(*section).all();
  const auto entry = [&](std::size_t index) { return Cursor(table, index * sizeof(Elf64_Rela)).read<Elf64_Rela>(); };
  const auto is_relative = [&](std::size_t index) {
    return ELF64_R_TYPE(entry(index).r_info) == arch_->load_time_relocation;
  };
  std::size_t low = 0;
  for (std::size_t high = table.size() / sizeof(Elf64_Rela); low < high;) {
    const std::size_t middle = (low + high) / 2;
    is_relative(middle) && entry(middle).r_offset < address.value ? low = middle + 1 : high = middle;
  }
  return {is_relative(low) && entry(low).r_offset == address.value ? static_cast<std::uint64_t>(entry(low).r_addend)
                                                                   : 0};
}

}  // namespace probeline
