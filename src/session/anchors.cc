#include "session/anchors.h"

#include "base/cursor.h"

namespace probeline {
namespace {

/// A module has no `_text`, but the sections of its file are loaded whole, so any symbol above in the same one will do.
const Symbol* unique_symbol_above(const Image& image, const Position& position) {
  const Symbols& symbols = image.symbols();
  if (has_unique_name(symbols, *position.symbol)) return position.symbol;
  const Section* section = image.layout() == nullptr ? nullptr : image.layout()->section_at(position.address);
  for (const Symbol* symbol = position.symbol; section != nullptr && symbol-- != symbols.all().data();) {
    if (!section->holds(symbol->address)) break;
    if (has_unique_name(symbols, *symbol)) return symbol;
  }
  return nullptr;
}

}  // namespace

bool has_unique_name(const Symbols& symbols, const Symbol& symbol) {
  const std::string_view name = symbols.name(symbol);
  return std::ranges::all_of(name, [](char c) { return is_word_character(c) || c == '.' || c == '$'; }) &&
         symbols.named(name).size() == 1;
}

bool kallsyms_has_data(const Image& kernel) {
  const Symbols& symbols = kernel.symbols();
  const auto count_at = symbols.address_of("kallsyms_num_syms");
  const Bytes count = count_at ? kernel.bytes_at(*count_at) : Bytes{};
  if (count.size() < 4) return true;
  const auto code = static_cast<std::size_t>(std::ranges::count_if(symbols.all(), &Symbol::is_code));
  return Cursor(count).u32() > code + (symbols.all().size() - code) / 2;
}

const Symbol* text_symbol(const OpenImage& kernel) {
  const auto text = kernel.symbols().named("_text");
  const auto start = kernel.symbols().named("_stext");
  if (start.empty()) return text.empty() ? nullptr : text.front();
  // On arm64 the image's header comes first, so `_text` is outside the code.
  const bool has_text = !text.empty() && (text.front()->address == start.front()->address || kallsyms_has_data(kernel));
  return has_text ? text.front() : start.front();
}

Result<UserLocation> user_location_of(const Image& image, LinkAddress address) {
  if (!image.is_reachable) {
    return fail(ErrorKind::not_found,
                "A uprobe needs a file, and no path leads to the mapped {}. Root can reach a deleted one.",
                image.installed_path);
  }
  const auto offset = image.to_file_offset(address);
  if (!offset)
    return fail(ErrorKind::invalid, "{} has no instructions at {:#x}. If it is a debug file, give the program itself.",
                image.name, address.value);
  return UserLocation{image.name, *offset};
}

Result<KernelLocation> kernel_location_of(const OpenImage& image, const Position& position, Anchor anchor) {
  const Symbols& symbols = image.symbols();
  const Symbol* from = position.symbol;
  if (image.kind == Image::Kind::module) {
    from = unique_symbol_above(image, position);
  } else if (const Symbol* text = image.has_made_up_addresses ? nullptr : text_symbol(image);
             text != nullptr && text->address <= position.address &&
             (anchor == Anchor::text || !has_unique_name(symbols, *from))) {
    from = text;
  }
  if (from == nullptr || !has_unique_name(symbols, *from)) {
    return fail(EADDRNOTAVAIL, "{} has several symbols called {}, and no other to count from{}.", image.name,
                position.symbol_name,
                image.has_made_up_addresses ? " while kallsyms hides addresses. Install the debug package" : "");
  }
  return KernelLocation{image_label(image), std::string(symbols.name(*from)), position.address - from->address};
}

std::string image_label(const Image& image) { return image.kind == Image::Kind::kernel ? "" : image.name; }

}  // namespace probeline
