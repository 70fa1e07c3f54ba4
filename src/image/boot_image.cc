#include "image/boot_image.h"

#include <elf.h>

#include <cstring>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "image/compression.h"
#include "image/notes.h"

namespace probeline {
namespace {

using namespace std::string_view_literals;

bool has_at(Bytes bytes, std::size_t offset, std::string_view magic) {
  return as_text(Cursor(bytes, offset).bytes(magic.size())) == magic;
}

/// A unified kernel image is a program for EFI, with the boot image in its section `.linux`. Any other file is its own.
Buffer boot_image_in(const Buffer& file) {
  constexpr std::size_t header_size = 24, section_size = 40;
  const std::size_t header = Cursor(file.all(), 0x3c).u32();
  if (!has_at(file.all(), 0, "MZ") || !has_at(file.all(), header, "PE\0\0"sv)) return file;
  const std::size_t table = header + header_size + Cursor(file.all(), header + 20).u16();
  for (std::size_t index = 0; index < Cursor(file.all(), header + 6).u16(); ++index) {
    const std::size_t section = table + index * section_size;
    if (!has_at(file.all(), section, ".linux\0"sv)) continue;
    const std::uint32_t size = std::min(Cursor(file.all(), section + 8).u32(), Cursor(file.all(), section + 16).u32());
    return {file.slice(Cursor(file.all(), section + 20).u32(), size), file.storage()};
  }
  return file;
}

/// The packed kernel inside a boot loader's wrapping; nothing if the file is none.
std::optional<Bytes> payload_of(Bytes file) {
  if (compression_of(file)) return file;
  if (has_at(file, 0, "MZ\0\0zimg"sv)) return Cursor(file, Cursor(file, 8).u32()).bytes(Cursor(file, 12).u32());
  if (!has_at(file, 0x202, "HdrS")) return std::nullopt;
  const std::size_t setup_size = (std::size_t{file[0x1f1]} + 1) * 512;
  return Cursor(file, setup_size + Cursor(file, 0x248).u32()).bytes(Cursor(file, 0x24c).u32());
}

Result<Buffer> unpack(Bytes payload, bool is_bzimage) {
  if (payload.size() < 8) return fail(ErrorKind::damaged, "it is cut short");
  const auto compression = compression_of(payload);
  if (!compression) return fail(ErrorKind::unsupported, "it is packed with none of gzip, xz, zstd and lz4");
  // The build appends the unpacked size, which gzip has anyway.
  return decompress(*compression,
                    payload.first(payload.size() - (is_bzimage && compression != Compression::deflate ? 4 : 0)));
}

/// The longest run of entries that only add the load address.
std::vector<Elf64_Rela> relocations_in(Bytes image, const Arch& arch) {
  std::vector<Elf64_Rela> longest;
  for (Cursor cursor(image); !cursor.at_end();) {
    std::vector<Elf64_Rela> run;
    while (Cursor(image, cursor.offset() + 8).u64() == arch.load_time_relocation)
      run.push_back(cursor.read<Elf64_Rela>());
    if (run.size() > longest.size()) longest = std::move(run);
    cursor.skip(8);
  }
  return longest;
}

/// An Image does not say where it was linked. But its relocations point at its empty slots; and those kernels whose
/// relocations are packed have their pointers filled in, and have long all been at one address.
LinkAddress relocate(std::vector<std::uint8_t>& image, const Arch& arch) {
  constexpr std::uint64_t alignment = 2 << 20;
  constexpr LinkAddress usual{0xffff800080000000};
  const std::vector<Elf64_Rela> entries = relocations_in(image, arch);
  for (std::uint64_t before = 0; entries.size() > 1000 && before < image.size(); before += alignment) {
    const std::uint64_t base = entries.front().r_offset / alignment * alignment - before;
    const auto is_empty_slot = [&](const Elf64_Rela& entry) {
      return has_at(image, entry.r_offset - base, "\0\0\0\0\0\0\0\0"sv);
    };
    // A few slots have their value already.
    if (std::ranges::count_if(entries, is_empty_slot) < std::ssize(entries) * 99 / 100) continue;
    for (const Elf64_Rela& entry : entries) {
      if (entry.r_offset - base <= image.size() - 8) std::memcpy(&image[entry.r_offset - base], &entry.r_addend, 8);
    }
    return {base};
  }
  return usual;
}

/// Up to Linux 6.3, a kernel without CONFIG_KALLSYMS_ALL has no symbol for its BTF, so that is found by its header.
std::optional<Section> btf_by_magic(Bytes image, LinkAddress base) {
  const std::size_t offset = as_text(image).rfind("\x9f\xeb\x01\x00\x18\x00\x00\x00\x00\x00\x00\x00"sv);
  if (offset == std::string_view::npos) return std::nullopt;
  const auto words = Cursor(image, offset).read<std::array<std::uint32_t, 6>>();
  return Section{".BTF", SHT_PROGBITS, SHF_ALLOC, base + offset, 0, std::uint64_t{words[1]} + words[4] + words[5]};
}

/// The kernel is linked with a SHA-1 for its id. It comes last, after those of the vDSO and of firmware that it holds.
std::string build_id_in(Bytes constants) {
  const std::size_t note = as_text(constants).rfind("\x04\x00\x00\x00\x14\x00\x00\x00\x03\x00\x00\x00GNU\x00"sv);
  return note == std::string_view::npos ? "" : to_hex(Cursor(constants, note + 16).bytes(20));
}

Result<ElfFile::Shared> open_flat_image(const std::string& path, Bytes file) {
  const Arch& arch = *find_arch(EM_AARCH64);
  std::vector<std::uint8_t> image(file.begin(), file.end());
  const LinkAddress base = relocate(image, arch);
  const auto kallsyms = Kallsyms::decode(image, base);
  if (!kallsyms) return fail(ErrorKind::no_data, "The symbols of {} cannot be found in it.", path);
  std::vector<Section> sections = sections_by_symbols(*kallsyms);
  const Range between_texts = kallsyms->between("_etext", "_sinittext");
  const Bytes constants = Cursor(image, between_texts.low - base).bytes(between_texts.high - between_texts.low);
  if (std::ranges::count(sections, ".rodata", &Section::name) == 0) {
    sections.push_back({".rodata", SHT_PROGBITS, SHF_ALLOC, between_texts.low, 0, constants.size()});
    if (auto btf = btf_by_magic(constants, between_texts.low)) sections.push_back(std::move(*btf));
  }
  sections.push_back({".image", SHT_PROGBITS, SHF_ALLOC, base, 0, image.size()});
  for (Section& section : sections) section.offset = section.address - base;
  std::string build_id = build_id_in(constants);
  return ElfFile::from_sections(path, arch, std::move(build_id), Buffer(std::move(image)), std::move(sections));
}

}  // namespace

Result<ElfFile::Shared> open_kernel_file(const std::string& path) {
  const Buffer file = boot_image_in(TRY(map_file(path)).bytes);
  const auto payload = has_at(file.all(), 0, ELFMAG) ? std::nullopt : payload_of(file.all());
  const auto kernel = payload ? unpack(*payload, has_at(file.all(), 0x202, "HdrS")) : file;
  if (!kernel) return fail(kernel.error(), "Cannot read {}: {}.", path, kernel.error());
  if (has_at(kernel->all(), 0x38, "ARM\x64")) return open_flat_image(path, kernel->all());
  return payload ? ElfFile::from_bytes(path, *kernel) : ElfFile::open(path);
}

// Without CONFIG_KALLSYMS_ALL, only the symbols of code are there, and from Linux 6.4 on those that start with
// __start_ and __stop_.
std::vector<Section> sections_by_symbols(const Kallsyms& kallsyms) {
  std::vector<Section> sections;
  const auto add = [&](const char* name, std::string_view start, std::string_view end, std::uint64_t flags = 0) {
    const Range range = kallsyms.between(start, end);
    if (!range.empty())
      sections.push_back({name, SHT_PROGBITS, SHF_ALLOC | flags, range.low, 0, range.high - range.low});
  };
  add(".text", "_stext", "_etext", SHF_EXECINSTR);
  add(".rodata", "__start_rodata", "__stop_notes");
  add(".BTF", "__start_BTF", "__stop_BTF");
  add("__bug_table", "__start___bug_table", "__stop___bug_table");
  add(".data", "_sdata", "_edata");
  add(".init.text", "_sinittext", "_einittext", SHF_EXECINSTR);
  add(".exit.text", "__exittext_begin", "__exittext_end", SHF_EXECINSTR);
  return sections;
}

std::optional<Kallsyms> kallsyms_in(const ElfFile& kernel) {
  const Section* section = kernel.find_section(".rodata");
  return section == nullptr ? std::nullopt : Kallsyms::decode(kernel.raw(*section).all(), section->address);
}

std::string_view banner_of(const ElfFile& kernel) {
  const Section* section = kernel.find_section(".rodata");
  std::string_view rest = section == nullptr ? "" : as_text(kernel.raw(*section).all());
  constexpr std::string_view start = "Linux version ";
  for (std::size_t at = 0; (at = rest.find(start)) != std::string_view::npos;) {
    rest.remove_prefix(at + start.size());
    if (!rest.empty() && is_digit(rest.front())) return before_any(rest.substr(0, 512), "\n");
  }
  return "";
}

}  // namespace probeline
