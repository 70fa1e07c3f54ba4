#include "dwarf/unit_reader.h"

#include "base/file.h"
#include "base/path.h"
#include "dwarf/package.h"

namespace probeline {
namespace {

constexpr std::size_t most_ranges = 1 << 22;

bool is_c_language(std::uint64_t language) {
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11;
}

std::string_view string_at(const Buffer& section, std::uint64_t offset) { return Cursor(section.all(), offset).text(); }

Result<ElfFile::Shared> open_split_file(const DwarfFile& file, std::string_view directory, std::string_view name,
                                        std::uint64_t dwo_id) {
  const ElfFile& linked = *file.elf;
  const std::string beside = directory_of(real_path(linked.path()));
  for (const std::string& path :
       {join_path(directory, name), join_path(beside, name), join_path(beside, base_name(name))}) {
    if (is_regular_file(path)) return ElfFile::open(path);
  }
  if (const ElfFile::Shared package = TRY(file.package())) return unit_of_package(*package, dwo_id);
  return fail(ErrorKind::no_data, "{} was built with split DWARF, and its file {} is missing.", linked.path(),
              join_path(directory, name));
}

}  // namespace

Failure UnitReader::damaged(std::uint64_t at) const {
  return fail(ErrorKind::damaged, "The debug information in {} is damaged at byte {:#x} of .debug_info.",
              file_->elf->path(), at);
}

Result<Die> UnitReader::read_header_and_root(const DwarfFile& file, std::uint64_t offset, Extent extent) {
  file_ = &file;
  offset_ = offset;
  Cursor cursor(file.info.all(), offset);
  encoding_.offset_size = enter_table(cursor);
  bytes_ = file.info.slice(0, cursor.offset() + cursor.remaining());
  encoding_.version = cursor.u16();
  const std::uint8_t type = encoding_.version >= 5 ? cursor.u8() : std::uint8_t{DW_UT_compile};
  if (encoding_.version >= 5) encoding_.address_size = cursor.u8();
  const std::uint64_t table = cursor.number(encoding_.offset_size);
  if (encoding_.version < 5) encoding_.address_size = cursor.u8();
  if (type == DW_UT_skeleton || type == DW_UT_split_compile) dwo_id_ = cursor.u64();
  if (type == DW_UT_type || type == DW_UT_split_type) cursor.skip(8U + encoding_.offset_size);
  if (cursor.failed() || encoding_.version < 2 || encoding_.version > 5 || encoding_.address_size != 8)
    return damaged(offset);

  Die root{.offset = cursor.offset()};
  const std::uint64_t code = cursor.uleb();
  auto abbreviations =
      Abbreviations::parse(Cursor(file.abbrev.all(), table), encoding_, extent == Extent::whole ? 0 : code);
  const Abbreviation* abbreviation = abbreviations ? abbreviations->find(code) : nullptr;
  if (abbreviation == nullptr) return damaged(root.offset);
  abbreviations->read(*abbreviation, cursor, root.attributes);
  if (cursor.failed()) return damaged(root.offset);
  may_have_code_ = abbreviation->tag == DW_TAG_compile_unit || abbreviation->tag == DW_TAG_skeleton_unit;
  first_child_ = abbreviation->has_children ? cursor.offset() : end();
  abbreviations_ = std::move(*abbreviations);
  is_c_ = is_c_language(root[Attribute::language].number);
  is_go_ = root[Attribute::language].number == DW_LANG_Go;
  if (root[Attribute::dwo_id]) dwo_id_ = root[Attribute::dwo_id].number;
  return root;
}

Result<UnitReader> UnitReader::open(const DwarfFile& file, std::uint64_t offset, Extent extent) {
  UnitReader unit;
  unit.linked_file_ = &file;
  const Die root = TRY(unit.read_header_and_root(file, offset, extent));
  unit.str_offsets_base_ = root[Attribute::str_offsets_base].number;
  unit.addr_base_ = root[Attribute::addr_base].number;
  unit.ranges_base_ = root[Attribute::rnglists_base].number;
  unit.base_address_ = unit.address(root[Attribute::low_pc]).value_or(LinkAddress{});
  unit.directory_ = unit.text(root[Attribute::comp_dir]);
  if (root[Attribute::stmt_list]) unit.line_table_ = root[Attribute::stmt_list].number;
  unit.read_ranges(root, unit.unit_ranges_);
  if (extent == Extent::whole && root[Attribute::dwo_name]) TRY(unit.go_to_split_unit(root));
  return unit;
}

// The skeleton keeps what needs relocating (addresses, the line table); the .dwo file has the rest.
Result<void> UnitReader::go_to_split_unit(const Die& skeleton) {
  split_name_ = text(skeleton[Attribute::dwo_name]);
  const ElfFile::Shared elf = TRY(open_split_file(*file_, directory_, split_name_, dwo_id_));
  split_file_ = TRY(DwarfFile::load(elf, nullptr, ".dwo"));
  const std::uint64_t wanted_id = dwo_id_;
  for (const std::uint64_t offset : split_file_->unit_offsets()) {
    dwo_id_ = ~wanted_id;
    TRY(read_header_and_root(*split_file_, offset, Extent::whole));
    if (dwo_id_ != wanted_id) continue;
    // A .dwo file has one table of each kind, so in DWARF 5 each base is the size of that table's header.
    const std::uint64_t length_size = encoding_.offset_size == 8 ? 12 : 4;
    str_offsets_base_ = encoding_.version >= 5 ? length_size + 4 : 0;
    ranges_base_ = encoding_.version >= 5 ? length_size + 8 : skeleton[Attribute::split_ranges_base].number;
    return {};
  }
  return fail(ErrorKind::no_data, "{} is from another build than {}.", elf->path(), linked_file_->elf->path());
}

std::optional<Die> UnitReader::read_at(std::uint64_t offset) const {
  Cursor cursor(bytes_, offset);
  const Abbreviation* abbreviation = abbreviations_.find(cursor.uleb());
  std::optional<Die> die;
  if (abbreviation == nullptr) return die;
  die.emplace().offset = offset;
  die->tag = abbreviation->tag;
  abbreviations_.read(*abbreviation, cursor, die->attributes);
  return die;
}

std::string_view UnitReader::text(FormValue value, const Buffer* in_place) const {
  switch (value.form) {
    case DW_FORM_string:
      return string_at(in_place != nullptr ? *in_place : file_->info, value.number);
    case DW_FORM_strp:
      return string_at(linked_file_->str, value.number);
    case DW_FORM_line_strp:
      return string_at(linked_file_->line_str, value.number);
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_strp_sup:
      return file_->alternate ? string_at(file_->alternate->str, value.number) : "";
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
      Cursor entry(file_->str_offsets.all(), str_offsets_base_ + value.number * encoding_.offset_size);
      const std::uint64_t offset = entry.number(encoding_.offset_size);
      return entry.failed() ? "" : string_at(file_->str, offset);
    }
    default:
      return "";
  }
}

LinkAddress UnitReader::indexed_address(std::uint64_t index) const {
  return {Cursor(linked_file_->addr.all(), addr_base_ + index * 8).u64()};
}

std::optional<LinkAddress> UnitReader::address(FormValue value) const {
  switch (value.form) {
    case DW_FORM_addr:
      return LinkAddress{value.number};
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
      return indexed_address(value.number);
    default:
      return std::nullopt;
  }
}

std::optional<DieRef> UnitReader::reference(FormValue value) const {
  switch (value.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
      return DieRef{file_, offset_ + value.number};
    case DW_FORM_ref_addr:
      return DieRef{file_, value.number};
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
      if (file_->alternate) return DieRef{file_->alternate.get(), value.number};
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

void UnitReader::read_ranges(const Die& die, std::vector<Range>& ranges) const {
  if (const FormValue list = die[Attribute::ranges]) {
    if (encoding_.version < 5) return read_old_range_list(ranges_base_ + list.number, ranges);
    if (list.form != DW_FORM_rnglistx) return read_range_list(list.number, ranges);
    Cursor entry(file_->rnglists.all(), ranges_base_ + list.number * encoding_.offset_size);
    return read_range_list(ranges_base_ + entry.number(encoding_.offset_size), ranges);
  }
  if (const auto low = address(die[Attribute::low_pc])) {
    const FormValue high = die[Attribute::high_pc];
    ranges.push_back({*low, address(high).value_or(*low + high.number)});
  }
}

void UnitReader::read_range_list(std::uint64_t offset, std::vector<Range>& ranges) const {
  Cursor cursor(file_->rnglists.all(), offset);
  LinkAddress base = base_address_;
  const auto indexed = [&] { return indexed_address(cursor.uleb()); };
  const auto direct = [&] { return LinkAddress{cursor.u64()}; };
  while (ranges.size() < most_ranges) {
    switch (const std::uint8_t kind = cursor.u8()) {
      case DW_RLE_base_addressx:
      case DW_RLE_base_address:
        base = kind == DW_RLE_base_address ? direct() : indexed();
        break;
      case DW_RLE_offset_pair:
        ranges.push_back({base + cursor.uleb(), base + cursor.uleb()});
        break;
      case DW_RLE_startx_endx:
        ranges.push_back({indexed(), indexed()});
        break;
      case DW_RLE_start_end:
        ranges.push_back({direct(), direct()});
        break;
      case DW_RLE_startx_length:
      case DW_RLE_start_length: {
        const LinkAddress low = kind == DW_RLE_start_length ? direct() : indexed();
        ranges.push_back({low, low + cursor.uleb()});
        break;
      }
      default:
        return;
    }
  }
}

void UnitReader::read_old_range_list(std::uint64_t offset, std::vector<Range>& ranges) const {
  Cursor cursor(linked_file_->ranges.all(), offset);
  for (LinkAddress base = base_address_; ranges.size() < most_ranges;) {
    const std::uint64_t low = cursor.u64();
    const std::uint64_t high = cursor.u64();
    if (low == 0 && high == 0) return;
    if (low == UINT64_MAX) {
      base = {high};
    } else {
      ranges.push_back({base + low, base + high});
    }
  }
}

}  // namespace probeline
