#include "image/kernel.h"

#include <sys/utsname.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/path.h"
#include "image/notes.h"

namespace probeline {
namespace {

Result<std::string> build_id_in_sysfs(const std::string& path) {
  const std::string notes = TRY(read_file(path));
  const auto id = build_id_in_notes(as_bytes(notes), 4);
  if (!id || id->empty()) return fail(ENODATA, "{} has no build-id.", path);
  return *id;
}

Result<std::string> running_build_id() { return build_id_in_sysfs("/sys/kernel/notes"); }

Result<std::string> loaded_build_id(const std::string& module) {
  return build_id_in_sysfs(fmt::format("/sys/module/{}/notes/.note.gnu.build-id", module));
}

/// Not the file's name: the kernel takes it from the `struct module` in the file.
std::string recorded_module_name(const ElfFile& file) {
  constexpr std::uint64_t name_offset = 24;
  const Section* section = file.find_section(".gnu.linkonce.this_module");
  const std::string_view name = section == nullptr ? "" : Cursor(file.raw(*section).all(), name_offset).text();
  return name.empty() ? module_name_of(file.path()) : std::string(name);
}

std::string release_in_banner(const ElfFile& file) {
  const Section* section = file.find_section(".rodata");
  std::string_view rest = section == nullptr ? "" : as_text(file.raw(*section).all());
  constexpr std::string_view banner = "Linux version ";
  for (std::size_t at = 0; (at = rest.find(banner)) != std::string_view::npos;) {
    rest.remove_prefix(at + banner.size());
    if (!rest.empty() && is_digit(rest.front())) return std::string(before_any(rest.substr(0, 65), " "));
  }
  return "";
}

}  // namespace

bool is_module_file(std::string_view path) {
  return std::ranges::any_of(std::initializer_list<std::string_view>{".ko", ".ko.xz", ".ko.zst", ".ko.gz", ".ko.debug"},
                             [&](std::string_view ending) { return path.ends_with(ending); });
}

std::string module_name_of(std::string_view path) {
  std::string name(before_any(base_name(path), "."));
  std::ranges::replace(name, '-', '_');
  return name;
}

Kernel::Kernel(const Options& options) : options_(options) {
  // An unpacked package keeps its modules and their debug files in the same tree as its vmlinux.
  const std::string given = options.vmlinux.empty() ? "" : real_path(options.vmlinux);
  for (const std::string_view folder : {"/usr/lib/debug/", "/boot/"}) {
    if (const std::size_t at = given.rfind(folder); at != std::string::npos && roots_.empty())
      roots_.push_back(given.substr(0, at));
  }
  if (roots_.empty() || roots_.front() != options.symfs) roots_.push_back(options.symfs);
}

Result<ElfFile::Shared> Kernel::given_file() {
  if (!given_file_) {
    given_file_ = ElfFile::open(options_.vmlinux);
    if (!*given_file_ && given_file_->error().code == ENOEXEC && contains(base_name(options_.vmlinux), "vmlinuz")) {
      given_file_->error().message +=
          " It is the compressed boot image; give the vmlinux of the kernel's debug package.";
    }
  }
  return *given_file_;
}

Result<std::string> Kernel::build_id() {
  return options_.vmlinux.empty() ? running_build_id() : TRY(given_file())->build_id();
}

bool Kernel::is_running() {
  const auto running = running_build_id();
  return options_.vmlinux.empty() || (running && running == build_id().value_or(""));
}

Result<void> Kernel::require_running() {
  if (is_running()) return {};
  const std::string given = TRY(build_id());
  return fail(EINVAL,
              "{} is not the running kernel: its build-id is {}, and the running kernel's is {}.\n"
              "  Use it with -D, or with --tracefs and a saved folder.",
              options_.vmlinux, given.empty() ? "missing" : given, running_build_id().value_or("unknown"));
}

bool Kernel::is_loaded(const Image& module) { return is_running() && loaded_build_id(module.name) == module.build_id; }

Result<void> Kernel::require_loaded_build(const Image& module) {
  const auto loaded = loaded_build_id(module.name);
  if (!loaded || *loaded == module.build_id) return {};
  return fail(
      EINVAL,
      "The loaded module {} has build-id {}, but the file has {}. Reload the module, or give the file that was loaded.",
      module.name, *loaded, module.build_id.empty() ? "none" : module.build_id);
}

const std::string& Kernel::release() {
  if (release_) return *release_;
  if (utsname machine{}; is_running() && uname(&machine) == 0) return release_.emplace(machine.release);
  const auto file = given_file();
  release_ = file ? release_in_banner(**file) : "";
  if (const std::string path = real_path(options_.vmlinux);
      release_->empty() && base_name(path).starts_with("vmlinux-")) {
    release_ = base_name(path).substr(8);
  }
  return *release_;
}

const Result<Kallsyms>& Kernel::kallsyms() {
  if (kallsyms_) return *kallsyms_;
  if (!options_.kallsyms.empty()) return kallsyms_.emplace(Kallsyms::read(options_.kallsyms));
  if (is_running()) return kallsyms_.emplace(Kallsyms::read("/proc/kallsyms"));
  return kallsyms_.emplace(
      fail(ENODATA, "{} is not the running kernel; give --kallsyms for its run-time addresses.", options_.vmlinux));
}

std::vector<std::string> Kernel::loaded_modules() {
  std::vector<std::string> modules;
  if (!options_.kallsyms.empty()) {
    if (!kallsyms()) return modules;
    for (const Kallsyms::Entry& entry : kallsyms()->entries()) {
      if (!entry.module.empty() && (modules.empty() || modules.back() != entry.module))
        modules.emplace_back(entry.module);
    }
  } else if (is_running()) {
    const std::string list = read_file("/proc/modules").value_or("");
    for (const std::string_view line : split_lines(list)) modules.emplace_back(before_any(line, " "));
  }
  sort_unique(modules);
  return modules;
}

std::string Kernel::package_advice() {
  return fmt::format("Install linux-image-{}-dbg (Debian), -dbgsym (Ubuntu) or kernel-debuginfo (Fedora, SUSE)",
                     release().empty() ? "RELEASE" : release());
}

std::vector<std::string> Kernel::vmlinux_places() {
  const std::string& r = release();
  std::vector<std::string> places{"vmlinux"};
  for (const std::string& directory : debug_directories(roots_, options_)) {
    for (const std::string& path :
         {"/boot/vmlinux-" + r, "/lib/modules/" + r + "/vmlinux", "/boot/vmlinux-" + r + ".debug",
          "/usr/lib/modules/" + r + "/vmlinux.debug", "/vmlinux-" + r}) {
      places.push_back(directory + path);
    }
  }
  for (const std::string& root : roots_) {
    for (const std::string& path :
         {std::string("/boot/vmlinux"), "/boot/vmlinux-" + r, "/lib/modules/" + r + "/build/vmlinux",
          "/usr/lib/modules/" + r + "/build/vmlinux", "/lib/modules/" + r + "/vmlinux"}) {
      places.push_back(under_root(root, path));
    }
  }
  return places;
}

Result<Image> Kernel::load_vmlinux(Download download) {
  DebugQuery query{.roots = roots_, .download = download};
  if (!options_.vmlinux.empty()) {
    query.binary = TRY(given_file());
    query.path = real_path(options_.vmlinux);
    if (query.binary->is_relocatable())
      return fail(EINVAL, "{} is a module or an object file, not a kernel. Use -m.", options_.vmlinux);
  }
  query.build_id = build_id().value_or("");
  // Reading the release from the image takes longer than a whole query.
  const bool needs_search = !query.binary || !query.binary->has_dwarf();
  if (needs_search) query.usual_places = vmlinux_places();
  Image image =
      TRY(load_image(Image::Kind::kernel, "the kernel", query, needs_search ? package_advice() : "", options_));
  if (image.layout() == nullptr) {
    if (!kallsyms()) return fail(image.no_debug);
    image.set_symbols(kallsyms()->symbols_of(""));
    image.has_made_up_addresses = kallsyms()->hides_addresses();
  }
  return image;
}

std::vector<std::string> Kernel::module_files(const std::string& name) {
  if (!module_files_) {
    module_files_.emplace();
    const auto add = [&](const std::string& path) {
      if (is_module_file(path)) module_files_->emplace(module_name_of(path), path);
    };
    std::vector<std::string> trees = roots_;
    for (const std::string& directory : debug_directories(roots_, options_)) trees.push_back(directory);
    for (const std::string& tree : trees) {
      const std::string folder = under_root(tree, "/lib/modules/" + release());
      const std::string merged_folder = under_root(tree, "/usr/lib/modules/" + release());
      if (release().empty()) break;
      std::ranges::for_each(list_tree(folder), add);
      if (!is_same_file(folder, merged_folder)) std::ranges::for_each(list_tree(merged_folder), add);
    }
    const std::string build_tree = directory_of(real_path(options_.vmlinux.empty() ? "vmlinux" : options_.vmlinux));
    for (const std::string& tree : {build_tree, "/lib/modules/" + release() + "/build"}) {
      const std::string order = read_file(tree + "/modules.order").value_or("");
      for (const std::string_view line : split_lines(order))
        add(fmt::format("{}/{}.ko", tree, line.substr(0, line.rfind('.'))));
    }
  }
  std::vector<std::string> files;
  for (auto [file, end] = module_files_->equal_range(name); file != end; ++file) files.push_back(file->second);
  return files;
}

Result<DebugQuery> Kernel::module_query(const std::string& name_or_path) {
  DebugQuery query{.roots = roots_};
  const std::string name = module_name_of(name_or_path);
  if (contains(name_or_path, "/") || (is_module_file(name_or_path) && is_regular_file(name_or_path))) {
    query.binary = TRY(ElfFile::open(name_or_path));
    if (!query.binary->is_relocatable()) return fail(EINVAL, "{} is not a kernel module.", name_or_path);
  } else {
    if (is_running()) query.build_id = loaded_build_id(name).value_or("");
    for (const std::string& path : module_files(name)) {
      const auto file = ElfFile::open(path);
      if (!query.binary && file && (query.build_id.empty() || (*file)->build_id() == query.build_id))
        query.binary = *file;
    }
  }
  if (query.binary) {
    query.build_id = query.binary->build_id().value_or("");
    query.path = real_path(query.binary->path());
  } else if (query.build_id.empty()) {
    SimilarNames similar(name);
    for (const auto& [known, path] : *module_files_) similar.consider(known);
    return fail(ENOENT, "Module {} is not loaded, and no file of that name is in /lib/modules/{}. {}", name, release(),
                similar.suggestion().empty() ? "Give its path." : similar.suggestion());
  }
  return query;
}

Result<std::string> Kernel::module_build_id(const std::string& name_or_path) {
  const DebugQuery query = TRY(module_query(name_or_path));
  return query.binary ? query.binary->build_id() : query.build_id;
}

Result<Image> Kernel::load_module(const std::string& name_or_path, Download download) {
  DebugQuery query = TRY(module_query(name_or_path));
  query.download = download;
  const std::string name = query.binary ? recorded_module_name(*query.binary) : module_name_of(name_or_path);
  const bool needs_search = !query.binary || !query.binary->has_dwarf();
  if (const std::size_t at = query.path.rfind("/lib/modules/"); needs_search && at != std::string::npos) {
    const std::string installed = query.path.substr(at, query.path.rfind(".ko") + 3 - at);
    std::string root = query.path.substr(0, at);
    if (root.ends_with("/usr")) root.resize(root.size() - 4);
    if (std::ranges::find(query.roots, root) == query.roots.end()) query.roots.insert(query.roots.begin(), root);
    query.path = installed;
  }
  if (needs_search) query.usual_places = module_files(name);
  Image image = TRY(load_image(Image::Kind::module, name, query, needs_search ? package_advice() : "", options_));
  if (image.layout() == nullptr) {
    if (!kallsyms()) return fail(image.no_debug);
    image.set_symbols(kallsyms()->symbols_of(name));
    image.has_made_up_addresses = kallsyms()->hides_addresses();
  }
  return image;
}

}  // namespace probeline
