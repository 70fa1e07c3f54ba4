#include "actions/locations.h"

namespace probeline {
namespace {

/// Also that tracefs would read the name as one: it has no quoting.
bool is_unique(const Symbols& symbols, const Symbol& symbol) {
  const std::string_view name = symbols.name(symbol);
  return std::ranges::all_of(name, [](char c) { return is_word_character(c) || c == '.' || c == '$'; }) &&
         symbols.named(name).size() == 1;
}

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

/// `@SYMBOL` cannot name a module, so the symbol has to be the only one of its name in the kernel and all its modules.
const Symbol* module_data_anchor(Workspace& workspace, const Image& module, LinkAddress address) {
  const auto kernel = workspace.resolver({}, Download::no);
  const Result<Kallsyms>& kallsyms = workspace.kernel().kallsyms();
  const auto is_taken = [&](std::string_view name) {
    return (kernel && !(*kernel)->symbols().named(name).empty()) ||
           (kallsyms && std::ranges::any_of(kallsyms->named(name),
                                            [&](const Kallsyms::Entry& entry) { return entry.module != module.name; }));
  };
  const Section* section = module.layout()->section_at(address);
  const auto distance = [&](const Symbol& symbol) { return address - symbol.address; };  // Any below before any above.
  std::vector<const Symbol*> candidates;
  for (const Symbol& symbol : module.symbols().all()) {
    if (section != nullptr && section->holds(symbol.address) && !module.symbols().name(symbol).starts_with('.'))
      candidates.push_back(&symbol);
  }
  std::ranges::stable_sort(candidates, {}, [&](const Symbol* symbol) { return distance(*symbol); });
  const auto found = std::ranges::find_if(candidates, [&](const Symbol* symbol) {
    return is_unique(module.symbols(), *symbol) && !is_taken(module.symbols().name(*symbol));
  });
  return found == candidates.end() ? nullptr : *found;
}

}  // namespace

Result<std::string> static_memory_of(Workspace& workspace, const Image& image, LinkAddress address,
                                     const Position& position, Anchor anchor) {
  if (image.kind == Image::Kind::program) {
    // The kernel adds this to the probe's address less its file offset, as if the file were mapped in one piece.
    const FileOffset probe = image.to_file_offset(position.address).value_or(FileOffset{position.address.value});
    return fmt::format("@+{:#x}", (probe + (address - position.address)).value);
  }
  const Symbols& symbols = image.symbols();
  const Symbol* from = nullptr;
  const auto kernel = workspace.resolver({}, Download::no);
  const bool has_data_names = !kernel || kallsyms_has_data((*kernel)->image());
  if (image.kind == Image::Kind::module) {
    if (!has_data_names)
      return fail(ENOTSUP, "the kernel lacks CONFIG_KALLSYMS_ALL, so tracefs cannot name a module's data");
    from = module_data_anchor(workspace, image, address);
  } else {
    const auto nearest = symbols.nearest(address);
    const auto own = std::ranges::find_if(
        nearest, [&](const Symbol& symbol) { return symbol.holds(address) && is_unique(symbols, symbol); });
    from = anchor == Anchor::symbol && has_data_names && own != nearest.end()
               ? &*own
               : text_symbol(*TRY(workspace.resolver({})));
  }
  if (from == nullptr)
    return fail(ENOTSUP, "no symbol near it has a name that is unique in the kernel, as tracefs needs");
  return fmt::format("@{}{:+}", symbols.name(*from), static_cast<std::int64_t>(address - from->address));
}

Result<UserLocation> user_location_of(const Image& image, LinkAddress address) {
  if (!image.is_reachable) {
    return fail(ENOENT, "A uprobe needs a file, and no path leads to the mapped {}. Root can reach a deleted one.",
                image.installed_path);
  }
  const auto offset = image.to_file_offset(address);
  if (!offset)
    return fail(EINVAL, "{} has no instructions at {:#x}. If it is a debug file, give the program itself.", image.name,
                address.value);
  return UserLocation{image.name, *offset};
}

Result<KernelLocation> kernel_location_of(const Resolver& resolver, const Position& position, Anchor anchor) {
  const Image& image = resolver.image();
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
  return KernelLocation{image_label(image), std::string(symbols.name(*from)), position.address - from->address};
}

Result<std::string> location_of(const Resolver& resolver, const Position& position, Anchor anchor) {
  if (!resolver.image().is_in_kernel()) {
    const UserLocation location = TRY(user_location_of(resolver.image(), position.address));
    return fmt::format("{}:{:#x}", location.path, location.offset.value);
  }
  const KernelLocation location = TRY(kernel_location_of(resolver, position, anchor));
  return fmt::format("{}+{}", location.full_symbol(), location.offset);
}

std::string image_label(const Image& image) { return image.kind == Image::Kind::kernel ? "" : image.name; }

}  // namespace probeline
