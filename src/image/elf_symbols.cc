#include "image/elf_symbols.h"

#include <elf.h>

#include <map>
#include <set>

#include "base/cursor.h"

namespace probeline {
namespace {

constexpr std::uint64_t neighbourhood = 64 << 10;

const Section* section_of_type(const ElfFile& file, std::uint32_t type) {
  for (const Section& section : file.sections()) {
    if (section.type == type && section.link < file.sections().size()) return &section;
  }
  return nullptr;
}

/// What to append to each dynamic symbol's name.
class Versions {
 public:
  explicit Versions(const ElfFile& file) {
    const Section* numbers = section_of_type(file, SHT_GNU_versym);
    const Section* definitions = section_of_type(file, SHT_GNU_verdef);
    if (numbers == nullptr || definitions == nullptr) return;
    numbers_ = file.raw(*numbers);
    const Bytes table = file.raw(*definitions).all();
    const Bytes strings = file.raw(file.sections()[definitions->link]).all();
    for (std::uint64_t offset = 0; offset < table.size();) {
      const auto definition = Cursor(table, offset).read<Elf64_Verdef>();
      const auto first_name = Cursor(table, offset + definition.vd_aux).read<Elf64_Verdaux>();
      if ((definition.vd_flags & VER_FLG_BASE) == 0)
        names_[definition.vd_ndx] = Cursor(strings, first_name.vda_name).text();
      if (definition.vd_next == 0) break;
      offset += definition.vd_next;
    }
  }

  std::string suffix(std::size_t symbol) const {
    constexpr unsigned hidden = 0x8000;
    const unsigned number = Cursor(numbers_.all(), symbol * 2).u16();
    const auto name = names_.find(number & ~hidden);
    return name == names_.end() ? "" : fmt::format("{}{}", (number & hidden) != 0 ? "@" : "@@", name->second);
  }

 private:
  Buffer numbers_;
  std::map<unsigned, std::string_view> names_;
};

std::optional<Symbol::Kind> kind_of(const Elf64_Sym& symbol, const Section& section) {
  switch (ELF64_ST_TYPE(symbol.st_info)) {
    case STT_FUNC:
      return Symbol::Kind::function;
    case STT_GNU_IFUNC:
      return Symbol::Kind::indirect_function;
    case STT_NOTYPE:
      return section.is_code() ? Symbol::Kind::label : Symbol::Kind::data;
    case STT_OBJECT:
      return Symbol::Kind::data;
    default:
      return std::nullopt;
  }
}

/// Calls `add(number, name, address, symbol, kind, section)` for each symbol of a table that names a place.
template <class Add>
void read_table(const ElfFile& file, const Section& table, std::optional<LinkAddress> near, Add add) {
  const Bytes strings = file.raw(file.sections()[table.link]).all();
  Cursor cursor(file.raw(table).all());
  for (std::size_t number = 0; !cursor.at_end(); ++number) {
    const auto symbol = cursor.read<Elf64_Sym>();
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= std::min<std::size_t>(file.sections().size(), SHN_LORESERVE))
      continue;
    const Section& section = file.sections()[symbol.st_shndx];
    const LinkAddress address = (file.is_relocatable() ? section.address : LinkAddress{}) + symbol.st_value;
    if (near && *near + neighbourhood - address >= symbol.st_size + 2 * neighbourhood) continue;
    const std::string_view name = Cursor(strings, symbol.st_name).text();
    const auto kind = kind_of(symbol, section);
    // arm64's `$x` and `$d` and the assembler's `.L` labels name nothing, and kallsyms leaves them out too.
    if (!kind || !section.is_loaded() || name.empty() || name.starts_with('$') || name.starts_with(".L")) continue;
    add(number, name, address, symbol, *kind, section);
  }
}

}  // namespace

Symbols read_elf_symbols(const std::vector<ElfFile::Shared>& files, std::optional<LinkAddress> near) {
  Symbols::Builder builder;
  const auto add = [&](std::string_view name, LinkAddress address, const Elf64_Sym& symbol, Symbol::Kind kind,
                       const Section& section) {
    builder.add(name, address, symbol.st_size, kind, ELF64_ST_BIND(symbol.st_info) != STB_LOCAL,
                section.address + section.size);
  };
  const auto first_table = [&](std::uint32_t type) -> std::pair<const ElfFile*, const Section*> {
    for (const auto& file : files) {
      if (const Section* table = section_of_type(*file, type)) return {file.get(), table};
    }
    return {};
  };

  std::set<std::pair<LinkAddress, std::string_view>> dynamic;
  if (const auto [file, table] = first_table(SHT_DYNSYM); file != nullptr) {
    const Versions versions(*file);
    read_table(*file, *table, near,
               [&](std::size_t number, std::string_view name, LinkAddress address, auto&&... rest) {
                 dynamic.emplace(address, name);
                 add(std::string(name) + versions.suffix(number), address, rest...);
               });
  }
  if (const auto [file, table] = first_table(SHT_SYMTAB); file != nullptr) {
    if (!near)
      builder.reserve(file->raw(*table).size() / sizeof(Elf64_Sym), file->raw(file->sections()[table->link]).size());
    read_table(*file, *table, near,
               [&](std::size_t /*number*/, std::string_view name, LinkAddress address, auto&&... rest) {
                 if (dynamic.empty() || !dynamic.contains({address, without_version(name)}))
                   add(name, address, rest...);
               });
  }
  return builder.finish();
}

}  // namespace probeline
