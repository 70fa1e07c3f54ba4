#include "session/workspace.h"

#include "image/program.h"
#include "resolve/selection.h"

namespace probeline {

Session::Session(Options options) : workspace_(std::make_unique<Workspace>(std::move(options))) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Workspace& workspace_of(Session& session) { return *session.workspace_; }

template <class Load>
Result<OpenImage*> Workspace::load_once(const std::string& key, Download download, Load load) {
  if (const auto known = loaded_.find(key); known != loaded_.end()) {
    const Result<OpenImage*>& image = known->second.image;
    if (download <= known->second.download || !image || (*image)->debug) return image;
  }
  const auto make = [&]() -> Result<OpenImage*> {
    TRY(kernel_.given_sources());
    Image image = TRY(load(has_download_timed_out_ ? Download::no : download));
    has_download_timed_out_ |= image.download_timed_out;
    // A module given by path alone may be for any kernel, so it is not judged by the running one's rules.
    const bool knows_kernel =
        image.kind == Image::Kind::module && (!options_.vmlinux.empty() || kernel_.is_loaded(image));
    OpenImage* kernel = knows_kernel ? open({}, Download::no).value_or(nullptr) : nullptr;
    images_.push_back(std::make_unique<OpenImage>(std::move(image), options_, kernel));
    images_.back()->running = &kernel_;
    images_.back()->sources().look_in(kernel_, knows_kernel || images_.back()->kind == Image::Kind::kernel);
    return images_.back().get();
  };
  return loaded_.insert_or_assign(key, Loaded{make(), download}).first->second.image;
}

Result<bool> Workspace::become(const KernelIdentity& kernel) {
  options_.vmlinux = TRY(kernel_.find_vmlinux_of(kernel));
  kernel_.take_given_file();
  return !options_.vmlinux.empty();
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
    return fail(ErrorKind::not_found, "Process {} has no {} mapped.", target.pid,
                target.name.empty() ? "program" : target.name);
  return found;
}

Result<OpenImage*> Workspace::open(int pid, const Mapping& mapping, Download download) {
  // Processes that run the same file share one image.
  const std::string build =
      mapping.image.build_id.empty() ? fmt::format("{} {:x}", pid, mapping.image.start.value) : mapping.image.build_id;
  return load_once(fmt::format("mapping {} {} {}", build, mapping.image.path, mapping.file), download,
                   [&](Download allowed) { return load_mapped_program(pid, mapping, allowed, options_); });
}

Result<OpenImage*> Workspace::open(const Target& target, Download download) {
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
      return open(target.pid, *TRY(mappings_of(target)).front(), download);
  }
}

Result<std::vector<OpenImage*>> Workspace::images_of(const Target& target) {
  if (target.kind != Target::Kind::process) return std::vector{TRY(open(target))};
  std::vector<OpenImage*> images;
  for (const Mapping* mapping : TRY(mappings_of(target))) {
    if (const auto image = open(target.pid, *mapping, Download::no)) images.push_back(*image);
  }
  return images;
}

std::vector<OpenImage*> Workspace::modules_with(const std::string& function, const std::string& file) {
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
  if (names.empty()) names = kernel_.loaded_modules();
  std::vector<OpenImage*> found;
  for (const std::string& name : names) {
    const auto module = open({Target::Kind::module, name}, download);
    if (module && has_name(**module, function, file)) found.push_back(*module);
  }
  return found;
}

Result<std::vector<OpenImage*>> Workspace::images_with(const Target& target, const std::string& function,
                                                       const std::string& file) {
  std::vector<OpenImage*> found;
  if (target.kind == Target::Kind::process) {
    const auto mapped = TRY(mappings_of(target));
    for (const Download download : {Download::no, Download::yes}) {
      for (const Mapping* mapping : mapped) {
        const auto image = open(target.pid, *mapping, download);
        if (image && has_name(**image, function, file)) found.push_back(TRY(open(target.pid, *mapping)));
      }
      // The vdso has functions of the C library's names, and no file for a uprobe.
      if (found.size() > 1)
        std::erase_if(found, [](const OpenImage* image) { return image->installed_path == "[vdso]"; });
      if (!found.empty()) return found;
    }
  }
  OpenImage* main = TRY(open(target));
  if (target.kind == Target::Kind::kernel && !has_name(*main, function, file)) found = modules_with(function, file);
  if (found.empty()) found.push_back(main);
  return found;
}

}  // namespace probeline
