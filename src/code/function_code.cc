#include "code/function_code.h"

#include <elf.h>

#include <map>

#include "base/cursor.h"

namespace probeline {
namespace {

struct Reference {
  std::optional<LinkAddress> address;  ///< Missing for a symbol of another image.
  std::string name;
  bool is_relative = false;
};

/// A module's instructions have zeros where the loader will put addresses.
std::map<LinkAddress, Reference> references_in(const ElfFile& file, const Symbol& part) {
  std::map<LinkAddress, Reference> references;
  const std::vector<Section>& sections = file.sections();
  const Section* code = file.section_at(part.address);
  for (const Section& table : sections) {
    if (table.type != SHT_RELA || table.info >= sections.size() || &sections[table.info] != code ||
        table.link >= sections.size())
      continue;
    const Section& symbol_table = sections[table.link];
    const Bytes names = symbol_table.link < sections.size() ? file.raw(sections[symbol_table.link]).all() : Bytes{};
    for (Cursor cursor(file.raw(table).all()); !cursor.at_end();) {
      const auto entry = cursor.read<Elf64_Rela>();
      if (!part.holds(code->address + entry.r_offset)) continue;
      const auto symbol =
          Cursor(file.raw(symbol_table).all(), ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym)).read<Elf64_Sym>();
      Reference& reference = references[code->address + entry.r_offset];
      reference.name = Cursor(names, symbol.st_name).text();
      reference.is_relative =
          file.arch()->relocation(static_cast<std::uint32_t>(ELF64_R_TYPE(entry.r_info))).is_relative;
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < sections.size())
        reference.address =
            sections[symbol.st_shndx].address + symbol.st_value + static_cast<std::uint64_t>(entry.r_addend);
    }
  }
  return references;
}

void decode_part(const Image& image, const Symbol& part, std::vector<LinkedInstruction>& code) {
  const Bytes bytes = image.bytes_at(part.address);
  const auto references = image.kind == Image::Kind::module && image.binary ? references_in(*image.binary, part)
                                                                            : std::map<LinkAddress, Reference>();
  for (LinkAddress address = part.address; part.holds(address) && address - part.address < bytes.size();
       address = code.back().end()) {
    const auto decoded = image.arch->decode(bytes.subspan(address - part.address), address);
    const DecodedInstruction filler{.size = std::max<std::uint8_t>(image.arch->fixed_instruction_size, 1),
                                    .flow = DecodedInstruction::Flow::trap};
    LinkedInstruction& linked =
        code.emplace_back(LinkedInstruction{{address, decoded.value_or(filler)}, &part, "", decoded.has_value()});
    const auto found = references.lower_bound(address);
    if (found == references.end() || found->first >= linked.end()) continue;
    // x86-64 counts from the end of the instruction, and the addend makes up for that.
    const Reference& reference = found->second;
    auto& destination = linked.decoded.target ? linked.decoded.target : linked.decoded.data;
    destination = reference.address
                      ? std::optional(*reference.address + (reference.is_relative ? linked.end() - found->first : 0))
                      : std::nullopt;
    if (!reference.address) linked.import = reference.name;
  }
}

}  // namespace

std::vector<LinkedInstruction> decode_function(const Image& image, const Symbol& function,
                                               std::span<const Range> ranges) {
  std::vector<LinkedInstruction> code;
  decode_part(image, function, code);
  // Without DWARF, a jump tells which of several `f.cold` is this one's.
  std::vector<const Symbol*> cold_parts;
  const auto consider = [&](LinkAddress address) {
    const Symbol* symbol = image.symbols().function_at(address);
    if (symbol != nullptr && symbol->address != function.address && is_cold_symbol(image.symbols().name(*symbol)))
      cold_parts.push_back(symbol);
  };
  for (const Range& range : ranges) consider(range.low);
  for (const LinkedInstruction& linked : code) {
    if (linked.decoded.target && linked.decoded.flow != DecodedInstruction::Flow::call)
      consider(*linked.decoded.target);
  }
  sort_unique(cold_parts);
  for (const Symbol* part : cold_parts) decode_part(image, *part, code);
  return code;
}

}  // namespace probeline
