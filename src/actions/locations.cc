#include "actions/locations.h"

#include "actions/workspace.h"

namespace probeline {
namespace {

bool is_unique(const Symbols& symbols, const Symbol& symbol) { return symbols.named(symbols.name(symbol)).size() == 1; }

/// A module has no `_text`, but the sections of its file are loaded whole, so any symbol above in the same one will do.
const Symbol* unique_symbol_above(const Image& image, const Position& position) {
  const Symbols& symbols = image.symbols();
  if (is_unique(symbols, *position.symbol)) return position.symbol;
  const Section* section = image.layout() == nullptr ? nullptr : image.layout()->section_at(position.address);
  for (const Symbol* symbol = position.symbol; section != nullptr && symbol-- != symbols.all().data();) {
    if (!section->holds(symbol->address)) break;
    if (is_unique(symbols, *symbol)) return symbol;
  }
  return nullptr;
}

Result<std::string> program_location(const Image& image, LinkAddress address) {
  if (!image.is_reachable) {
    return fail(ENOENT, "A uprobe needs a file, and no path leads to the mapped {}. Root can reach a deleted one.",
                image.installed_path);
  }
  const auto offset = image.to_file_offset(address);
  if (!offset)
    return fail(EINVAL, "{} has no instructions at {:#x}. If it is a debug file, give the program itself.", image.name,
                address.value);
  return fmt::format("{}:{:#x}", image.name, offset->value);
}

}  // namespace

Result<std::string> location_of(const Resolver& resolver, const Position& position, Anchor anchor) {
  const Image& image = resolver.image();
  if (image.kind == Image::Kind::program) return program_location(image, position.address);
  const Symbols& symbols = resolver.symbols();
  const Symbol* from = position.symbol;
  if (image.kind == Image::Kind::module) {
    from = unique_symbol_above(image, position);
  } else if (const Symbol* text = image.has_made_up_addresses ? nullptr : text_symbol(resolver);
             text != nullptr && text->address <= position.address &&
             (anchor == Anchor::text || !is_unique(symbols, *from))) {
    from = text;
  }
  if (from == nullptr || !is_unique(symbols, *from)) {
    return fail(EADDRNOTAVAIL, "{} has several symbols called {}, and no other to count from{}.", image.name,
                position.symbol_name,
                image.has_made_up_addresses ? " while kallsyms hides addresses. Install the debug package" : "");
  }
  return fmt::format("{}{}+{}", image.kind == Image::Kind::module ? image.name + ":" : "", symbols.name(*from),
                     position.address - from->address);
}

std::string image_label(const Image& image) { return image.kind == Image::Kind::kernel ? "" : image.name; }

}  // namespace probeline
