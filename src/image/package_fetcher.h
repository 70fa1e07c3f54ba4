// Gets a kernel's packages from its distribution, each at most once.
#pragma once

#include <map>

#include "image/apt_archive.h"

namespace probeline {

class PackageFetcher {
 public:
  /// The options have to outlive it.
  PackageFetcher(const KernelIdentity& kernel, const Options& options)
      : kernel_(kernel), options_(options), folder_("download_" + kernel.release), apt_(kernel, folder_, options) {}

  /// For a release whose log has no version. This downloads only lists.
  Result<std::string> newest_version();
  /// It takes the first of the names that the archive has. The file has no name any more, and lasts as long as this.
  Result<std::string> fetch(const std::vector<std::string>& names, const std::string& version);

 private:
  KernelIdentity kernel_;
  const Options& options_;
  StoreFolder folder_;
  AptArchive apt_;
  std::map<std::string, Descriptor> downloaded_;
};

}  // namespace probeline
