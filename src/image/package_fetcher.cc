#include "image/package_fetcher.h"

#include <fcntl.h>
#include <unistd.h>

#include "image/rpm_archive.h"

namespace probeline {

Result<std::string> PackageFetcher::newest_version() { return TRY(apt_.find(kernel_.debug_packages(), "")).version; }

Result<std::string> PackageFetcher::fetch(const std::vector<std::string>& names, const std::string& version) {
  if (!downloaded_.contains(names.front())) {
    const bool is_rpm = kernel_.distribution == KernelIdentity::Distribution::fedora;
    const AptArchive::Package package = is_rpm ? AptArchive::Package() : TRY(apt_.find(names, version));
    // A download that is not whole stays, for the next run to go on with. No other lock is ever taken under this one.
    const Descriptor lock = TRY(folder_.lock());
    const std::string path =
        TRY(is_rpm ? download_rpm(kernel_, names.front(), folder_.path(), options_) : apt_.download(package));
    downloaded_.emplace(names.front(), TRY(open_file(path, O_RDONLY)));
    unlink(path.c_str());
  }
  return fmt::format("/proc/self/fd/{}", downloaded_.at(names.front()).get());
}

}  // namespace probeline
