// A kernel's modules: which are loaded, and where their files are.

#include "base/cursor.h"
#include "base/file.h"
#include "base/path.h"
#include "image/archive.h"
#include "image/kernel.h"

namespace probeline {
namespace {

Result<std::string> loaded_build_id(const std::string& module) {
  return build_id_in_sysfs(fmt::format("/sys/module/{}/notes/.note.gnu.build-id", module));
}

/// The kernel takes a module's name from the `struct module` in its file. That structure's layout may be
/// randomized, but all else in it is zero until it is loaded.
std::string recorded_module_name(const ElfFile& file) {
  const Section* section = file.find_section(".gnu.linkonce.this_module");
  const Buffer module = section == nullptr ? Buffer() : file.raw(*section);
  const std::string_view name =
      Cursor(module.all(), std::min(as_text(module.all()).find_first_not_of('\0'), module.size())).text();
  return name.empty() ? module_name_of(file.path()) : std::string(name);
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

bool is_module_in_sysfs(const std::string& name) { return is_regular_file("/sys/module/" + name + "/initstate"); }

bool Kernel::is_loaded(const Image& module) { return is_running() && loaded_build_id(module.name) == module.build_id; }

Result<void> Kernel::require_same_build(const Image& image) {
  if (image.is_in_kernel()) TRY(require_running());
  if (image.kind != Image::Kind::module) return {};
  const auto loaded = loaded_build_id(image.name);
  if (!loaded || *loaded == image.build_id) return {};
  return fail(
      ErrorKind::other_build,
      "The loaded module {} has build-id {}, but the file has {}. Reload the module, or give the file that was loaded.",
      image.name, *loaded, image.build_id.empty() ? "none" : image.build_id);
}

std::vector<std::string> Kernel::loaded_modules() {
  std::vector<std::string> modules;
  if (!options_.kallsyms.empty()) {
    if (!kallsyms()) return modules;
    for (const Kallsyms::Entry& entry : kallsyms()->entries()) {
      if (!entry.module.empty() && !is_generated_code(entry.module) &&
          (modules.empty() || modules.back() != entry.module))
        modules.emplace_back(entry.module);
    }
  } else if (is_running()) {
    const std::string list = read_file("/proc/modules").value_or("");
    for (const std::string_view line : split_lines(list)) modules.emplace_back(before_any(line, " "));
  }
  sort_unique(modules);
  return modules;
}

std::vector<std::string> Kernel::module_files(const std::string& name) {
  if (!module_files_) {
    module_files_.emplace();
    const auto add = [&](const std::string& path) {
      if (is_module_file(path)) module_files_->emplace(module_name_of(path), path);
    };
    std::ranges::for_each(options_.modules, add);
    for (const std::string& directory : options_.debug_dirs) std::ranges::for_each(list_directory(directory), add);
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
  if (is_identifier("_" + name)) std::ranges::copy(stored_files(name + ".ko"), std::back_inserter(files));
  return files;
}

Result<DebugQuery> Kernel::module_query(const std::string& name_or_path) {
  DebugQuery query{.roots = roots_};
  const std::string name = module_name_of(name_or_path);
  if (contains(name_or_path, "/") || (is_module_file(name_or_path) && is_regular_file(name_or_path))) {
    query.binary = TRY(ElfFile::open(name_or_path));
    if (!query.binary->is_relocatable()) return fail(ErrorKind::invalid, "{} is not a kernel module.", name_or_path);
  } else {
    if (is_running()) query.build_id = loaded_build_id(name).value_or("");
    if (module_build_ids_.contains(name)) query.build_id = module_build_ids_[name];
    for (const std::string& path : module_files(name)) {
      const auto file = ElfFile::open(path);
      if (!query.binary && file && (query.build_id.empty() || (*file)->build_id() == query.build_id))
        query.binary = *file;
    }
  }
  if (query.binary) {
    query.build_id = query.binary->build_id().value_or("");
    query.path = real_path(query.binary->path());
  } else if (query.build_id.empty() && is_running() && is_module_in_sysfs(name)) {
    return fail(ErrorKind::not_found,
                "Neither the build-id nor a file of the loaded module {} can be read. Give its path.", name);
  } else if (query.build_id.empty()) {
    SimilarNames similar(name);
    for (const auto& [known, path] : *module_files_) similar.consider(known);
    return fail(ErrorKind::not_found, "Module {} {}has no file in /lib/modules/{}. {}", name,
                is_running() ? "is not loaded, and " : "", release(),
                similar.suggestion().empty() ? "Give its path." : similar.suggestion());
  }
  return query;
}

Result<std::string> Kernel::module_build_id(const std::string& name_or_path) {
  const DebugQuery query = TRY(module_query(name_or_path));
  return query.binary ? query.binary->build_id() : query.build_id;
}

Result<Image> Kernel::load_generated_code(const std::string& name) {
  if (!kallsyms()) return fail(kallsyms().error());
  Image image;
  image.kind = Image::Kind::module;
  image.name = name;
  image.arch = &host_arch();
  image.no_debug =
      make_error(ErrorKind::not_found, "The code of [{}] was made at run time, and has no source lines.", name);
  image.has_made_up_addresses = kallsyms()->hides_addresses();
  image.set_symbols(kallsyms()->symbols_of(name));
  return image;
}

bool Kernel::has_debug_file(DebugQuery query, const std::string& module) {
  query.usual_places = module_files(module);
  return find_debug_file(query, options_).debug != nullptr;
}

Result<Image> Kernel::load_module(const std::string& name_or_path, Download download) {
  if (is_generated_code(name_or_path)) return load_generated_code(name_or_path);
  auto found = module_query(name_or_path);
  const auto lacks_lines = [&] { return !found || !has_debug_file(*found, module_name_of(name_or_path)); };
  if (download == Download::yes && (options_.fetch || is_package(options_.vmlinux)) && lacks_lines()) {
    const auto unpacked = unpack_module(module_name_of(name_or_path));
    if (!unpacked && unpacked.error().kind != ErrorKind::not_found) return fail(unpacked.error());
    if (unpacked) {
      module_files(name_or_path);
      module_files_->emplace(module_name_of(name_or_path), *unpacked);
      found = module_query(name_or_path);
    }
  }
  DebugQuery query = TRY(std::move(found));
  query.download = download;
  const std::string name = query.binary ? recorded_module_name(*query.binary) : module_name_of(name_or_path);
  if (const std::size_t at = query.path.rfind("/lib/modules/"); query.needs_search() && at != std::string::npos) {
    const std::string installed = query.path.substr(at, query.path.rfind(".ko") + 3 - at);
    std::string root = query.path.substr(0, at);
    if (root.ends_with("/usr")) root.resize(root.size() - 4);
    if (std::ranges::find(query.roots, root) == query.roots.end()) query.roots.insert(query.roots.begin(), root);
    query.path = installed;
  }
  if (query.needs_search()) query.usual_places = module_files(name);
  return load(Image::Kind::module, name, query);
}

}  // namespace probeline
