#include "tracefs/site_text.h"

namespace probeline {
namespace {

/// `@SYMBOL` cannot name a module, so the symbol has to be the only one of its name in the kernel and all its modules.
const Symbol* module_data_anchor(Workspace& workspace, const Image& module, LinkAddress address) {
  const auto kernel = workspace.open({}, Download::no);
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
    return has_unique_name(module.symbols(), *symbol) && !is_taken(module.symbols().name(*symbol));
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
  const auto kernel = workspace.open({}, Download::no);
  const bool has_data_names = !kernel || kallsyms_has_data(**kernel);
  if (image.kind == Image::Kind::module) {
    if (!has_data_names)
      return fail(ErrorKind::unsupported,
                  "the kernel lacks CONFIG_KALLSYMS_ALL, so tracefs cannot name a module's data");
    from = module_data_anchor(workspace, image, address);
  } else {
    const auto nearest = symbols.nearest(address);
    const auto own = std::ranges::find_if(
        nearest, [&](const Symbol& symbol) { return symbol.holds(address) && has_unique_name(symbols, symbol); });
    from = anchor == Anchor::symbol && has_data_names && own != nearest.end() ? &*own
                                                                              : text_symbol(*TRY(workspace.open({})));
  }
  if (from == nullptr)
    return fail(ErrorKind::unsupported, "no symbol near it has a name that is unique in the kernel, as tracefs needs");
  return fmt::format("@{}{:+}", symbols.name(*from), static_cast<std::int64_t>(address - from->address));
}

Result<std::string> location_of(const OpenImage& image, const Position& position, Anchor anchor) {
  if (!image.is_in_kernel()) {
    const UserLocation location = TRY(user_location_of(image, position.address));
    return fmt::format("{}:{:#x}", location.path, location.offset.value);
  }
  const KernelLocation location = TRY(kernel_location_of(image, position, anchor));
  return fmt::format("{}+{}", location.full_symbol(), location.offset);
}

}  // namespace probeline
