#include "actions/workspace.h"

#include "base/cursor.h"
#include "image/program.h"
#include "resolve/selection.h"

namespace probeline {

Session::Session(Options options) : workspace_(std::make_unique<Workspace>(std::move(options))) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Workspace& workspace_of(Session& session) { return *session.workspace_; }

bool kallsyms_has_data(const Image& kernel) {
  const Symbols& symbols = kernel.symbols();
  const auto count_at = symbols.address_of("kallsyms_num_syms");
  const Bytes count = count_at ? kernel.bytes_at(*count_at) : Bytes{};
  if (count.size() < 4) return true;
  const auto code = static_cast<std::size_t>(std::ranges::count_if(symbols.all(), &Symbol::is_code));
  return Cursor(count).u32() > code + (symbols.all().size() - code) / 2;
}

const Symbol* text_symbol(const Resolver& kernel) {
  const auto text = kernel.symbols().named("_text");
  const auto start = kernel.symbols().named("_stext");
  if (start.empty()) return text.empty() ? nullptr : text.front();
  // On arm64 the image's header comes first, so `_text` is outside the code.
  const bool has_text =
      !text.empty() && (text.front()->address == start.front()->address || kallsyms_has_data(kernel.image()));
  return has_text ? text.front() : start.front();
}

Tracefs& Workspace::tracefs() {
  if (!tracefs_) tracefs_.emplace(options_.tracefs);
  return *tracefs_;
}

template <class Load>
Result<Resolver*> Workspace::load_once(const std::string& key, Download download, Load load) {
  if (const auto known = loaded_.find(key); known != loaded_.end()) {
    const Result<Resolver*>& resolver = known->second.resolver;
    if (download <= known->second.download || !resolver || (*resolver)->image().debug) return resolver;
  }
  const auto make = [&]() -> Result<Resolver*> {
    Image image = TRY(load(has_download_timed_out_ ? Download::no : download));
    has_download_timed_out_ |= image.download_timed_out;
    // A module given by path alone may be for any kernel, so it is not judged by the running one's rules.
    const bool knows_kernel =
        image.kind == Image::Kind::module && (!options_.vmlinux.empty() || kernel_.is_loaded(image));
    Resolver* kernel = knows_kernel ? resolver({}, Download::no).value_or(nullptr) : nullptr;
    return resolvers_.emplace_back(std::make_unique<Resolver>(std::move(image), options_, kernel)).get();
  };
  return loaded_.insert_or_assign(key, Loaded{make(), download}).first->second.resolver;
}

Result<const std::vector<Mapping>*> Workspace::mappings(int pid) {
  if (!mappings_.contains(pid)) mappings_[pid] = TRY(read_mappings(pid));
  return &mappings_[pid];
}

Result<std::vector<const Mapping*>> Workspace::mappings_of(const Target& target) {
  std::vector<const Mapping*> found;
  const std::string program = link_target(fmt::format("/proc/{}/exe", target.pid));
  for (const Mapping& mapping : *TRY(mappings(target.pid))) {
    if (!target.name.empty() && !is_called(mapping.image.path, target.name)) continue;
    found.insert(program.starts_with(mapping.image.path) ? found.begin() : found.end(), &mapping);
  }
  if (found.empty())
    return fail(ENOENT, "Process {} has no {} mapped.", target.pid, target.name.empty() ? "program" : target.name);
  return found;
}

Result<Resolver*> Workspace::resolver(int pid, const Mapping& mapping, Download download) {
  // Processes that run the same file share one image.
  const std::string build =
      mapping.image.build_id.empty() ? fmt::format("{} {:x}", pid, mapping.image.start.value) : mapping.image.build_id;
  return load_once(fmt::format("mapping {} {} {}", build, mapping.image.path, mapping.file), download,
                   [&](Download allowed) { return load_mapped_program(pid, mapping, allowed, options_); });
}

Result<Resolver*> Workspace::resolver(const Target& target, Download download) {
  switch (target.kind) {
    case Target::Kind::kernel:
      return load_once("kernel", download, [&](Download allowed) { return kernel_.load_vmlinux(allowed); });
    case Target::Kind::module:
      return load_once("module " + target.name, download,
                       [&](Download allowed) { return kernel_.load_module(target.name, allowed); });
    case Target::Kind::program:
      return load_once(
          fmt::format("program {} {}", target.pid, target.name), download, [&](Download allowed) -> Result<Image> {
            return load_program(TRY(find_program(target.name, target.pid, options_)), target.pid, allowed, options_);
          });
    default:
      return resolver(target.pid, *TRY(mappings_of(target)).front(), download);
  }
}

Result<std::vector<Resolver*>> Workspace::resolvers_of(const Target& target) {
  if (target.kind != Target::Kind::process) return std::vector{TRY(resolver(target))};
  std::vector<Resolver*> images;
  for (const Mapping* mapping : TRY(mappings_of(target))) {
    if (const auto image = resolver(target.pid, *mapping, Download::no)) images.push_back(*image);
  }
  return images;
}

std::vector<Resolver*> Workspace::modules_with(const std::string& function, const std::string& file) {
  // kallsyms says at once which module has a symbol. Only an inlined function or a file takes a look into each.
  std::vector<std::string> names;
  if (!function.empty() && kernel_.kallsyms()) {
    const NamePattern name(function);
    for (const Kallsyms::Entry& entry : kernel_.kallsyms()->entries()) {
      const bool matches = !entry.module.empty() && !is_generated_code(entry.module) && entry.is_code() &&
                           (name.matches_plain(entry.name) || name.matches_plain(symbol_stem(entry.name)));
      if (matches) names.emplace_back(entry.module);
    }
    sort_unique(names);
  }
  const Download download = names.empty() ? Download::no : Download::yes;
  std::vector<Resolver*> found;
  for (const std::string& name : names.empty() ? kernel_.loaded_modules() : names) {
    const auto module = resolver({Target::Kind::module, name}, download);
    if (module && has_name(**module, function, file)) found.push_back(*module);
  }
  return found;
}

Result<std::vector<Resolver*>> Workspace::resolvers_with(const Target& target, const std::string& function,
                                                         const std::string& file) {
  std::vector<Resolver*> found;
  if (target.kind == Target::Kind::process) {
    const auto mapped = TRY(mappings_of(target));
    for (const Download download : {Download::no, Download::yes}) {
      for (const Mapping* mapping : mapped) {
        const auto image = resolver(target.pid, *mapping, download);
        if (image && has_name(**image, function, file)) found.push_back(TRY(resolver(target.pid, *mapping)));
      }
      // The vdso has functions of the C library's names, and no file for a uprobe.
      if (found.size() > 1)
        std::erase_if(found, [](const Resolver* image) { return image->image().installed_path == "[vdso]"; });
      if (!found.empty()) return found;
    }
  }
  Resolver* main = TRY(resolver(target));
  if (target.kind == Target::Kind::kernel && !has_name(*main, function, file)) found = modules_with(function, file);
  if (found.empty()) found.push_back(main);
  return found;
}

}  // namespace probeline
