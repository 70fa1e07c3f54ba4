// Between link addresses and where KASLR or the loader put them.

#include "session/workspace.h"

namespace probeline {
namespace {

/// A saved kallsyms has no build-id, but another build has its functions at other distances.
Result<void> check_same_build(const Kallsyms& kallsyms, const Image& kernel, std::uint64_t slide) {
  constexpr std::size_t samples = 256;
  const std::vector<Kallsyms::Entry>& entries = kallsyms.entries();
  for (std::size_t index = 0; index < entries.size(); index += entries.size() / samples + 1) {
    const Kallsyms::Entry& entry = entries[index];
    const auto symbols =
        entry.is_code() && entry.module.empty() ? kernel.symbols().named(entry.name) : std::vector<const Symbol*>();
    if (symbols.size() == 1 && symbols.front()->has_stated_size &&
        symbols.front()->address.value + slide != entry.address.value)
      return fail(ErrorKind::invalid,
                  "The kallsyms is of another build than the kernel's image: they disagree on where {} is.",
                  entry.name);
  }
  return {};
}

}  // namespace

Result<const Kallsyms*> Workspace::kallsyms_with_addresses() {
  const Result<Kallsyms>& kallsyms = kernel_.kallsyms();
  if (!kallsyms) return fail(kallsyms.error());
  if (kallsyms->hides_addresses())
    return fail(ErrorKind::needs_root,
                "kallsyms hides its addresses (see kernel.kptr_restrict), so run-time addresses cannot be placed.");
  return &*kallsyms;
}

// The count of a module's users changes all the time, so only its name and its address are compared.
void Workspace::notice_modules() {
  const std::string list = read_file("/proc/modules").value_or("");
  std::string places;
  for (const std::string_view line : split_lines(list)) {
    if (const std::vector<std::string_view> words = split(line); words.size() >= 6 && words[4] == "Live")
      places.append(words[0]).append(words[5]);
  }
  const auto before = std::exchange(module_places_, places);
  if (!before || *before == places) return;
  kernel_.forget_kallsyms();
  std::erase_if(loaded_, [&](const auto& one) {
    return one.first.starts_with("module ") && (!one.second.image || !kernel_.is_loaded(**one.second.image));
  });
}

Result<RuntimeAddress> Workspace::to_runtime(const Image& image, LinkAddress address, int pid) {
  if (!image.is_in_kernel()) {
    for (const Mapping& mapping : *TRY(mappings(pid))) {
      if (mapping.image.build_id == image.build_id && mapping.image.path == image.installed_path)
        return RuntimeAddress{address.value + mapping.bias};
    }
    return fail(ErrorKind::not_found, "Process {} has not mapped {}.", pid, image.name);
  }
  // The kernel moves as a whole, and a module section by section.
  const bool is_module = image.kind == Image::Kind::module;
  const Section* section = is_module && image.layout() != nullptr ? image.layout()->section_at(address) : nullptr;
  for (const Kallsyms::Entry& entry : TRY(kallsyms_with_addresses())->entries()) {
    if (is_module ? entry.module != image.name : entry.name != "_text" && entry.name != "_stext") continue;
    const auto symbols = image.symbols().named(entry.name);
    if (symbols.size() != 1 || (section != nullptr && !section->holds(symbols.front()->address))) continue;
    if (!is_module)
      TRY(check_same_build(*kernel_.kallsyms(), image, entry.address.value - symbols.front()->address.value));
    return entry.address + (address - symbols.front()->address);
  }
  return fail(ErrorKind::not_found, "kallsyms does not say where {} is loaded.", image.name);
}

std::optional<ImageAddress> Workspace::from_pinned(RuntimeAddress address) const {
  for (const std::uint64_t back : {0U, 1U}) {
    if (const auto pinned = pinned_.find(address - back); pinned != pinned_.end())
      return ImageAddress{pinned->second.image, pinned->second.address + back};
  }
  return std::nullopt;
}

Result<ImageAddress> Workspace::from_runtime(RuntimeAddress address) {
  if (const auto pinned = from_pinned(address)) return *pinned;
  if (!pinned_.empty()) return fail(ErrorKind::no_data, "The recording does not say what is at {:#x}.", address.value);
  if (kernel_slide_) {
    OpenImage* kernel = TRY(open({}));
    const LinkAddress linked{address.value - *kernel_slide_};
    if (kernel->symbols().function_at(linked) != nullptr) return ImageAddress{kernel, linked};
  }
  const Kallsyms* kallsyms = TRY(kallsyms_with_addresses());
  const auto nearest = kallsyms->nearest(address);
  if (nearest && !nearest->module.empty()) {
    OpenImage* module = TRY(open({Target::Kind::module, std::string(nearest->module)}));
    if (module->layout() == nullptr) return ImageAddress{module, LinkAddress{address.value}};  // kallsyms' own.
    const auto symbols = module->symbols().named(nearest->name);
    if (symbols.size() == 1) return ImageAddress{module, symbols.front()->address + (address - nearest->address)};
    return fail(ErrorKind::not_found, "{:#x} is in {} of the module {}, whose file has no single symbol of that name.",
                address.value, nearest->name, nearest->module);
  }
  OpenImage* kernel = TRY(open({}));
  if (!kernel_slide_) kernel_slide_ = TRY(to_runtime(*kernel, {})).value;
  return ImageAddress{kernel, LinkAddress{address.value - *kernel_slide_}};
}

}  // namespace probeline
