#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "image/debug_package.h"
#include "image/image.h"
#include "image/kallsyms.h"
#include "image/package_fetcher.h"
#include "image/source_tree.h"

namespace probeline {

/// A kernel and its modules: the running one, or the one that `Options::vmlinux` names.
class Kernel {
 public:
  explicit Kernel(const Options& options);

  /// Falls back to the running kernel's memory, its boot image and kallsyms, so this works without any file.
  Result<Image> load_vmlinux(Download download);
  /// It takes a name or, if there is a `/`, a path.
  Result<Image> load_module(const std::string& name_or_path, Download download);

  Result<std::string> build_id();
  Result<std::string> module_build_id(const std::string& name_or_path);
  /// It is what `uname -r` would print, or empty if that is unknown.
  const std::string& release();
  /// Makes it another machine's, whose files are looked for by these; and the same for one of its modules.
  void stand_in_for(std::string release, std::string build_id);
  void expect_module(const std::string& name, std::string build_id) { module_build_ids_[name] = std::move(build_id); }
  /// Whether this is the kernel that the machine runs.
  bool is_running();
  /// Fails with both build-ids if it is not.
  Result<void> require_running();
  /// Whether this very build of a module is in the running kernel.
  bool is_loaded(const Image& module);
  /// Fails if another build of the kernel or module runs. A module need not be loaded.
  Result<void> require_same_build(const Image& image);

  /// The saved one, or the running kernel's if that is this kernel.
  const Result<Kallsyms>& kallsyms();
  void forget_kallsyms() { kallsyms_.reset(); }
  std::vector<std::string> loaded_modules();

  const KernelIdentity& identity();
  /// Makes it the kernel of a log, and gives the path of a debug file whose banner agrees, or none.
  Result<std::string> find_vmlinux_of(const KernelIdentity& wanted);
  /// Call this once the options name another file.
  void take_given_file();
  /// These are the trees that the options name, which serve programs too.
  Result<const std::vector<SourceTree>*> given_sources();
  /// These are found by its identity, or fetched.
  const std::vector<SourceTree>& own_sources();
  /// It unpacks nothing.
  bool has_source();
  Advice advice_on_source();

 private:
  Result<ElfFile::Shared> given_file();
  std::vector<std::string> vmlinux_places();
  std::vector<std::string> boot_image_places();
  Result<ElfFile::Shared> boot_image();
  void add_boot_code(Image& image);
  void add_running_code(Image& image);
  std::vector<std::string> module_files(const std::string& name);
  Result<DebugQuery> module_query(const std::string& name_or_path);
  bool has_debug_file(DebugQuery query, const std::string& module);
  Result<Image> load_generated_code(const std::string& name);
  Result<Image> load(Image::Kind kind, const std::string& name, const DebugQuery& query);
  std::vector<std::string> stored_files(std::string_view name);
  std::vector<std::string> source_places();
  PackageFetcher& fetcher();
  Result<DebugPackage*> distributions_package();
  Result<std::string> fetch_vmlinux();
  /// From the package that was given or, if it may be fetched, from the distribution's.
  Result<std::string> unpack_module(const std::string& name);

  const Options& options_;
  std::vector<std::string> roots_;
  std::optional<Result<ElfFile::Shared>> given_file_;
  std::optional<std::string> release_, other_build_id_;
  std::map<std::string, std::string> module_build_ids_;
  std::optional<Result<Kallsyms>> kallsyms_;
  std::optional<std::multimap<std::string, std::string>> module_files_;
  std::optional<KernelIdentity> identity_;
  ElfFile::Shared found_vmlinux_;  ///< Its banner is not read yet.
  std::optional<PackageFetcher> fetcher_;
  std::optional<DebugPackage> package_;
  std::optional<std::vector<SourceTree>> given_sources_, own_sources_;
};

/// Reads the notes that sysfs has for the running kernel or a loaded module.
Result<std::string> build_id_in_sysfs(const std::string& path);

/// `snd-hda.ko.xz` and `snd_hda` are the same module.
std::string module_name_of(std::string_view path);
/// Whether the running kernel has loaded a module of that name, of whichever build.
bool is_module_in_sysfs(const std::string& name);
bool is_module_file(std::string_view path);

}  // namespace probeline
