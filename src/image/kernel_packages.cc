// A kernel's files that are not simply lying there: in packages, in the store, and in its distribution's archive.

#include <elf.h>
#include <sys/utsname.h>

#include "base/report.h"
#include "base/text.h"
#include "image/boot_image.h"
#include "image/kernel.h"

namespace probeline {
namespace {

/// Ubuntu's kernels of both processors have one release and version.
std::string end_of_folder_name(const KernelIdentity& kernel, const std::string& version) {
  const bool is_ambiguous = kernel.distribution == KernelIdentity::Distribution::ubuntu;
  return is_ambiguous ? fmt::format("_{}_{}", version, kernel.architecture()) : "_" + version;
}

}  // namespace

const KernelIdentity& Kernel::identity() {
  if (identity_ && (!identity_->package_version.empty() || !found_vmlinux_)) return *identity_;
  if (utsname machine{}; is_running() && uname(&machine) == 0)
    return identity_.emplace(
        KernelIdentity::of(machine.release, machine.version, contains(machine.machine, "aarch64")));
  const ElfFile::Shared file = found_vmlinux_             ? std::exchange(found_vmlinux_, nullptr)
                               : options_.vmlinux.empty() ? nullptr
                                                          : given_file().value_or(nullptr);
  return identity_.emplace(
      KernelIdentity::of(release(), file ? banner_of(*file) : "", file && file->arch() == find_arch(EM_AARCH64)));
}

std::vector<std::string> Kernel::stored_files(std::string_view name) {
  std::vector<std::string> paths;
  for (const StoreFolder& folder : StoreFolder::starting_with(release() + "_")) {
    const bool is_ours = identity().package_version.empty() ||
                         folder.path().ends_with(end_of_folder_name(identity(), identity().package_version));
    if (std::string path = is_ours ? folder.find(name) : ""; !path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

PackageFetcher& Kernel::fetcher() { return fetcher_ ? *fetcher_ : fetcher_.emplace(identity(), options_); }

Result<DebugPackage*> Kernel::distributions_package() {
  if (package_) return &*package_;
  if (identity().release.empty())
    return fail(ErrorKind::no_data, "The kernel's release is not known, so nothing can be fetched.");
  if (!identity().can_be_fetched())
    return fail(ErrorKind::unsupported,
                "{} is not one of Debian's, Ubuntu's or Fedora's, and only those can be fetched by their release.",
                identity().name());
  // Its folder is named after the version, so without one the lists have to be asked first.
  const std::string version =
      identity().package_version.empty() ? TRY(fetcher().newest_version()) : identity().package_version;
  const auto download = [=, this] { return fetcher().fetch(identity().debug_packages(), version); };
  return &package_.emplace(StoreFolder(identity().release + end_of_folder_name(identity(), version)), download,
                           options_);
}

Result<std::string> Kernel::fetch_vmlinux() { return TRY(distributions_package())->vmlinux(); }

Result<std::string> Kernel::unpack_module(const std::string& name) {
  if (!options_.vmlinux.empty()) TRY(given_file());
  return TRY(distributions_package())->module(name);
}

Result<std::string> Kernel::find_vmlinux_of(const KernelIdentity& wanted) {
  stand_in_for(wanted.release, "");
  identity_ = wanted;
  if (!wanted.build_id.empty()) {
    const DebugQuery query{.build_id = wanted.build_id, .roots = roots_, .usual_places = vmlinux_places()};
    if (const ElfFile::Shared found = find_debug_file(query, options_).debug) return found->path();
  }
  for (const std::string& path : vmlinux_places()) {
    const auto file = is_absent(path) ? fail(Error()) : ElfFile::open(path);
    if (file && (*file)->has_dwarf() && wanted.build_id.empty() &&
        KernelIdentity::in_banner(banner_of(**file)).may_be(wanted))
      return path;
    detail(options_, "{}: {}", path, file ? "is no debug file of " + wanted.name() : "no such file");
  }
  return options_.fetch ? fetch_vmlinux() : Result<std::string>("");
}

}  // namespace probeline
