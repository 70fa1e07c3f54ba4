// A kernel's files that are not simply lying there: in packages, in the store, and in Debian's archive.

#include <sys/utsname.h>

#include "base/report.h"
#include "image/boot_image.h"
#include "image/kernel.h"

namespace probeline {

const KernelIdentity& Kernel::identity() {
  if (identity_ && (!identity_->debian_version.empty() || !found_vmlinux_)) return *identity_;
  if (utsname machine{}; is_running() && uname(&machine) == 0)
    return identity_.emplace(KernelIdentity::of(machine.release, machine.version));
  const ElfFile::Shared file = found_vmlinux_             ? std::exchange(found_vmlinux_, nullptr)
                               : options_.vmlinux.empty() ? nullptr
                                                          : given_file().value_or(nullptr);
  return identity_.emplace(KernelIdentity::of(release(), file ? banner_of(*file) : ""));
}

std::vector<std::string> Kernel::stored_files(std::string_view name) {
  std::vector<std::string> paths;
  for (const StoreFolder& folder : StoreFolder::starting_with(release() + "_")) {
    const bool is_ours = identity().debian_version.empty() || folder.path().ends_with("_" + identity().debian_version);
    if (std::string path = is_ours ? folder.find(name) : ""; !path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

DebianArchive& Kernel::archive() {
  return archive_ ? *archive_ : *(archive_ = std::make_shared<DebianArchive>(identity(), options_));
}

Result<DebugPackage*> Kernel::debians_package() {
  if (package_) return &*package_;
  if (identity().release.empty())
    return fail(ErrorKind::no_data, "The kernel's release is not known, so nothing can be fetched.");
  const std::string name = fmt::format("linux-image-{}-dbg", identity().release);
  // It is named after the version, so without one the lists have to be asked first.
  const std::string version =
      identity().debian_version.empty() ? TRY(archive().find(name, "")).version : identity().debian_version;
  const auto download = [=, this] {
    return archive().find(name, version).and_then([this](const DebianArchive::Package& found) {
      return archive().download(found);
    });
  };
  return &package_.emplace(StoreFolder(identity().release + "_" + version), download, options_);
}

Result<std::string> Kernel::fetch_vmlinux() { return TRY(debians_package())->vmlinux(); }

Result<std::string> Kernel::unpack_module(const std::string& name) {
  if (!options_.vmlinux.empty()) TRY(given_file());
  return TRY(debians_package())->module(name);
}

Result<std::string> Kernel::find_vmlinux_of(const KernelIdentity& wanted) {
  stand_in_for(wanted.release, "");
  identity_ = wanted;
  for (const std::string& path : vmlinux_places()) {
    const auto file = is_absent(path) ? fail(Error()) : ElfFile::open(path);
    if (file && (*file)->has_dwarf() && KernelIdentity::in_banner(banner_of(**file)).may_be(wanted)) return path;
    detail(options_, "{}: {}", path, file ? "is no debug file of " + wanted.name() : "no such file");
  }
  return options_.fetch ? fetch_vmlinux() : Result<std::string>("");
}

}  // namespace probeline
