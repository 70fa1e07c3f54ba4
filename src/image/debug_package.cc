#include "image/debug_package.h"

#include <elf.h>
#include <fcntl.h>

#include "base/path.h"
#include "base/text.h"
#include "image/archive.h"
#include "image/kernel.h"

namespace probeline {
namespace {

/// It has the names of all the package's modules, once a search has gone through them.
constexpr std::string_view module_list = "modules";

/// Some kernels keep the relocations of their DWARF, which are applied already and are half of the file.
Result<void> free_unread_sections(const Descriptor& file, const std::string& package) {
  const auto kernel = ElfFile::open(fmt::format("/proc/self/fd/{}", file.get()));
  if (!kernel) return fail(ErrorKind::damaged, "The vmlinux in {} is no ELF file, or is damaged.", package);
  for (const Section& section : (*kernel)->sections()) {
    if (section.type == SHT_RELA && section.name.starts_with(".rela.debug"))
      fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(section.offset),
                static_cast<off_t>(section.size));
  }
  return {};
}

}  // namespace

Result<std::string> DebugPackage::vmlinux() {
  if (std::string path = folder_.find(kernel_file); !path.empty()) return path;
  const Descriptor lock = TRY(folder_.lock());
  std::string path = folder_.find(kernel_file);
  if (!path.empty()) return path;
  const std::string package = TRY(package_());
  TRY(read_archive(package, options_, [&](const ArchivedFile& file) -> Result<bool> {
    const std::string_view name = base_name(file.path);
    const bool is_kernel = name == "vmlinux" || name == "vmlinux.debug" || name.starts_with("vmlinux-");
    if (!is_kernel || !file.path.starts_with("usr/lib/debug/")) return true;
    path = TRY(folder_.add(kernel_file, [&](const StoreFolder::Writer& write, const Descriptor& whole) {
      return file.read(write).and_then([&] { return free_unread_sections(whole, package); });
    }));
    return false;
  }));
  if (path.empty())
    return fail(ErrorKind::not_found, "{} is no debug package of a kernel: it has no vmlinux.", package);
  return path;
}

Result<std::string> DebugPackage::module(const std::string& name) {
  const auto lacks_it = [&] {
    return fail(ErrorKind::not_found, "The kernel's debug package has no module {}.", name);
  };
  if (!is_identifier("_" + name)) return lacks_it();
  if (std::string path = folder_.find(name + ".ko"); !path.empty()) return path;
  const Descriptor lock = TRY(folder_.lock());
  std::string path = folder_.find(name + ".ko");
  if (!path.empty()) return path;
  if (const auto known = read_file(folder_.find(module_list));
      known && std::ranges::count(split_lines(*known), name) == 0)
    return lacks_it();
  std::string names;
  TRY(read_archive(TRY(package_()), options_, [&](const ArchivedFile& file) -> Result<bool> {
    if (!is_module_file(file.path)) return true;
    names += module_name_of(file.path) + "\n";
    if (module_name_of(file.path) != name) return true;
    path = TRY(folder_.add(
        name + ".ko", [&](const StoreFolder::Writer& write, const Descriptor& /*whole*/) { return file.read(write); }));
    return false;
  }));
  if (!path.empty()) return path;
  TRY(folder_.add(module_list, [&](const StoreFolder::Writer& write, const Descriptor& /*whole*/) {
    return write(as_bytes(names));
  }));
  return lacks_it();
}

}  // namespace probeline
