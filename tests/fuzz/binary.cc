// The parsers of images and of the index.
#include <dwarf.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "base/cache.h"
#include "base/cursor.h"
#include "dwarf/address_map.h"
#include "dwarf/locations.h"
#include "dwarf/name_index.h"
#include "fuzz/targets.h"
#include "image/elf_symbols.h"
#include "image/notes.h"
#include "probeline/recording.h"
#include "record/file.h"

namespace probeline::fuzz {
namespace {

/// In an allocation of its own. In a mapped file, a read past its end would go unseen.
Buffer copy_of(std::string_view text) { return Buffer(std::vector<std::uint8_t>(text.begin(), text.end())); }

/// An input may have several parts, with a mark between them, so that one can grow without moving the rest.
std::string_view next_part(std::string_view& input) {
  constexpr std::string_view mark = "<PART>";
  const std::string_view part = input.substr(0, input.find(mark));
  input.remove_prefix(std::min(input.size(), part.size() + mark.size()));
  return part;
}

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// A file in which nearly every address is code.
const ElfFile::Shared& empty_program() {
  static const ElfFile::Shared file = [] {
    const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                            .e_type = ET_EXEC,
                            .e_machine = EM_X86_64,
                            .e_version = EV_CURRENT,
                            .e_shoff = sizeof(Elf64_Ehdr),
                            .e_ehsize = sizeof(Elf64_Ehdr),
                            .e_shentsize = sizeof(Elf64_Shdr),
                            .e_shnum = 3,
                            .e_shstrndx = 2};
    const Elf64_Shdr sections[] = {
        {},
        {.sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addr = 0x1000, .sh_size = -0x2000UL},
        {.sh_type = SHT_STRTAB, .sh_offset = sizeof header, .sh_size = 1}};
    return ElfFile::from_bytes("empty", copy_of(bytes_of(header) + bytes_of(sections))).value();
  }();
  return file;
}

void query(const Symbols& symbols) {
  for (const Symbol& symbol : symbols.all().first(std::min<std::size_t>(symbols.all().size(), 64))) {
    symbols.family(symbols.name(symbol));
    symbols.nearest(symbol.address);
    if (const Symbol* function = symbols.function_at(symbol.address + 1)) touch(symbols.name(*function));
  }
}

void query(const Unit& unit) {
  touch(unit.path(1));
  for (const Range& range : unit.ranges) {
    unit.rows_covering(range.low);
    unit.rows_in(range);
    const std::uint32_t function = unit.real_function_at(range.low);
    if (function == none) continue;
    for (const std::uint32_t scope : unit.chain_to(unit.innermost_at(function, range.low)))
      touch(unit.text(unit.function_of(scope).name));
  }
}

void query(const NameIndex& names) {
  names.each_name([&](std::string_view name) { names.units_with(name); });
}

void query(const AddressMap& addresses) { addresses.unit_at({0x1100}); }

void check(const Storage& storage) {
  require(!storage.empty(), "storage has a piece");
  for (const Piece& piece : storage) {
    if (piece.kind == Piece::Kind::implicit_pointer) {
      require(piece.pointee_variable != nullptr, "an implicit pointer has a target");
    } else if (piece.kind == Piece::Kind::missing) {
      require(!piece.why_missing.message.empty(), "a missing piece says why");
    } else {
      require(piece.expression != nullptr, "a piece that is there has an expression");
    }
  }
}

/// A DWARF 5 unit: `int` at offset 13, a variable with this expression at 16, and one with a list and its views.
Libdw::Sections unit_around(std::string_view expression, std::string_view list, std::string_view views) {
  // clang-format off
  static constexpr std::uint8_t abbreviations[] = {
      1, DW_TAG_compile_unit, 1, 0, 0,
      2, DW_TAG_base_type, 0, DW_AT_byte_size, DW_FORM_data1, DW_AT_encoding, DW_FORM_data1, 0, 0,
      3, DW_TAG_variable, 0, DW_AT_location, DW_FORM_exprloc, 0, 0,
      4, DW_TAG_variable, 0, DW_AT_location, DW_FORM_sec_offset,
         0x80 | (DW_AT_GNU_locviews & 0x7f), DW_AT_GNU_locviews >> 7, DW_FORM_sec_offset, 0, 0,
      0};
  // clang-format on
  using namespace std::string_literals;
  const auto table = [](const std::string& body) { return copy_of(bytes_of(count_of(body)) + body); };
  const auto size = static_cast<std::uint16_t>(std::min<std::size_t>(expression.size(), 0x3fff));
  std::string info = "\5\0\1\10\0\0\0\0\1\2\4\5\3"s;
  info += {static_cast<char>(0x80 | size), static_cast<char>(size >> 7)};
  info.append(expression.substr(0, size)).append("\4" + bytes_of(12 + count_of(views)) + bytes_of(12) + '\0');
  return {{".debug_abbrev", copy_of(bytes_of(abbreviations))},
          {".debug_info", table(info)},
          {".debug_loclists", table("\5\0\10\0\0\0\0\0"s.append(views).append(list))}};
}

/// Makes the checksums of the first arrays right, or no mutation would get past them.
Buffer resealed(std::string_view input) {
  constexpr std::size_t slot_size = 24;
  std::string file(input);
  for (std::size_t number = 0; number < 8 && (number + 1) * slot_size <= file.size(); ++number) {
    Cursor slot(as_bytes(file), number * slot_size);
    const std::uint64_t offset = slot.u64();
    const std::uint64_t size = slot.u64();
    if (offset > file.size() || size > file.size() - offset) break;
    if (offset < (number + 1) * slot_size) break;
    file.replace(slot.offset(), 8, bytes_of(hash_bytes(as_bytes(file).subspan(offset, size), number)));
  }
  return copy_of(file);
}

/// Only a forged checksum lets in a `bool` that is neither 0 nor 1, and the sanitizer would stop at the first.
void repair(bool& flag) { reinterpret_cast<std::uint8_t&>(flag) &= 1; }

template <class Tables>
void load_and_query(const CacheFile& file, std::size_t first) {
  Tables tables;
  if (!file.load(tables, first)) return;
  tables.each_array([]<class T>(FlatArray<T>& array) {
    std::vector<T> copy(array.begin(), array.end());
    for ([[maybe_unused]] T& element : copy) {
      if constexpr (std::is_same_v<T, Symbol>)
        repair(element.has_stated_size), repair(element.is_global), repair(element.is_last_of_section);
    }
    array = FlatArray<T>(std::move(copy));
  });
  if constexpr (std::is_same_v<Tables, Unit>) {
    if (!tables.is_well_formed()) return;
  }
  query(tables);
}

}  // namespace

void elf(std::string_view input) {
  static_cast<void>(build_id_in_notes(as_bytes(input), 4));
  static_cast<void>(build_id_in_notes(as_bytes(input), 8, std::endian::big));
  const auto file = ElfFile::from_bytes("input", copy_of(input));
  if (!file) return;
  for (const Section& section : (*file)->sections()) {
    if (const auto bytes = (*file)->contents(section.name)) touch(as_text(bytes->all()));
    touch(as_text((*file)->bytes_at(section.address)));
  }
  if ((*file)->arch() == nullptr) return;
  query(read_elf_symbols({*file}));
  query(read_elf_symbols({*file}, LinkAddress{0x1010}));
}

void dwarf(std::string_view input) {
  const auto file = std::const_pointer_cast<DwarfFile>(DwarfFile::load(empty_program()).value());
  for (Buffer* section : {&file->info, &file->abbrev, &file->line, &file->rnglists, &file->ranges, &file->aranges,
                          &file->addr, &file->str_offsets, &file->line_str, &file->str})
    *section = copy_of(next_part(input));
  for (const std::uint64_t offset : file->unit_offsets()) {
    for (const auto scan : {scan_function_names, scan_kernel_function_names, scan_variable_names, scan_file_names})
      static_cast<void>(scan(*file, offset, touch));
    const auto unit = scan_unit(*file, offset, "");
    if (!unit) continue;
    require(unit->is_well_formed(), "a scanned unit is well formed");
    query(*unit);
  }
  query(AddressMap::from_other_units(*file, AddressMap::from_aranges(*file)));
}

void locations(std::string_view input) {
  const std::string_view expression = next_part(input);
  const std::string_view list = next_part(input);
  const auto libdw = Libdw::open(*empty_program(), unit_around(expression, list, input)).value();
  Dwarf_Die root;
  require(dwarf_offdie(libdw->get(), 12, &root) != nullptr, "libdw reads the unit around the input");
  const Variable target;
  each_child(root, [&](Dwarf_Die variable, int /*tag*/) {
    LocationList list = read_locations(variable);
    for (std::size_t range = 0; range < list.locations.ranges.size(); ++range)
      check(compile_storage(list, range, [&](Dwarf_Die /*entry*/) { return &target; }));
    for (const std::span<Dwarf_Op> operations : list.operations) compile_address(operations);
  });
}

void index(std::string_view input) {
  const CacheFile file(resealed(input), 0);
  load_and_query<Unit>(file, 1);  // Behind the directory of units.
  load_and_query<NameIndex>(file, 0);
  load_and_query<AddressMap>(file, 0);
  load_and_query<Symbols>(file, 0);
}

// Each part is made a record with the right checksums, or no mutation would get past them.
static void recording_of_version(std::string_view input, unsigned version) {
  std::string whole = fmt::format("probeline-recording {}\n", version);
  ZstdStream stream;
  while (!input.empty()) {
    const Buffer bytes = copy_of(next_part(input));
    whole +=
        framed_record(version < first_compressed_version ? as_text(bytes.all()) : *stream.pack(as_text(bytes.all())));
    if (const auto record = decode_record(bytes.all(), version))
      require(decode_record(as_bytes(encode_record(*record))).has_value(), "what is written is read back");
  }
  const Descriptor file(memfd_create("recording", MFD_CLOEXEC));
  require(write(file.get(), whole.data(), whole.size()) == std::ssize(whole), "the file can be written");
  Session session;
  static_cast<void>(report(session, fmt::format("/proc/self/fd/{}", file.get()), {}));
}

void recordings(std::string_view input) {
  static_cast<void>(read_recording(copy_of(input).all(), "input", [](AnyRecord&) { return Result<void>(); }));
  for (unsigned version = 1; version <= recording_version; ++version) recording_of_version(input, version);
}

}  // namespace probeline::fuzz
