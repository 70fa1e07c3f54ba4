#include "dwarf/dwarf_file.h"

#include "base/cursor.h"
#include "base/file.h"

namespace probeline {

std::uint8_t enter_table(Cursor& cursor) {
  const std::uint32_t length = cursor.u32();
  const bool is_64_bit = length == UINT32_MAX;
  cursor.limit(is_64_bit ? cursor.u64() : length);
  return is_64_bit ? 8 : 4;
}

Result<DwarfFile::Shared> DwarfFile::load(const ElfFile::Shared& elf, Shared alternate, std::string_view suffix) {
  auto file = std::make_shared<DwarfFile>();
  file->elf = elf;
  file->alternate = std::move(alternate);
  for (const auto& [name, bytes] :
       std::initializer_list<std::pair<std::string_view, Buffer*>>{{"info", &file->info},
                                                                   {"abbrev", &file->abbrev},
                                                                   {"str", &file->str},
                                                                   {"str_offsets", &file->str_offsets},
                                                                   {"line", &file->line},
                                                                   {"line_str", &file->line_str},
                                                                   {"addr", &file->addr},
                                                                   {"ranges", &file->ranges},
                                                                   {"rnglists", &file->rnglists},
                                                                   {"aranges", &file->aranges}}) {
    *bytes = TRY(elf->contents(fmt::format(".debug_{}{}", name, suffix)));
  }
  for (const Section& section : elf->sections()) {
    if (section.is_code() && section.size != 0)
      file->code_.push_back({section.address, section.address + section.size});
  }
  std::ranges::sort(file->code_, {}, &Range::low);
  return file;
}

const std::vector<std::uint64_t>& DwarfFile::unit_offsets() const {
  std::call_once(offsets_once_, [this] {
    for (std::uint64_t offset = 0; offset < info.size();) {
      Cursor cursor(info.all(), offset);
      enter_table(cursor);
      // A unit with a bad length is kept, so that reading it reports the damage. Nothing after it can be found.
      offsets_.push_back(offset);
      if (cursor.at_end()) break;
      offset = cursor.offset() + cursor.remaining();
    }
  });
  return offsets_;
}

Result<ElfFile::Shared> DwarfFile::package() const {
  std::call_once(package_once_, [this] {
    std::string path = elf->path() + ".dwp";
    if (!is_regular_file(path)) path = elf->path().substr(0, elf->path().rfind(".debug")) + ".dwp";
    if (is_regular_file(path)) package_ = ElfFile::open(path);
  });
  return package_;
}

bool DwarfFile::is_code(LinkAddress address) const {
  const auto above = std::ranges::upper_bound(code_, address, {}, &Range::low);
  return above != code_.begin() && above[-1].holds(address);
}

}  // namespace probeline
