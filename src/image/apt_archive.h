// Downloads from Debian's or Ubuntu's archive with the machine's own apt, which knows its mirrors, proxies and keys,
// checks what it gets, and resumes. The lists of packages are private, so any suite and architecture will do, and no
// root is needed.
#pragma once

#include "image/kernel_identity.h"
#include "image/store.h"
#include "probeline/session.h"

namespace probeline {

class AptArchive {
 public:
  struct Package {
    std::string name, version;
    std::string file, address, hash;
    std::uint64_t size = 0;
  };

  /// It is for the packages of one kernel. The folder and the options have to outlive it.
  AptArchive(KernelIdentity kernel, const StoreFolder& folder, const Options& options)
      : kernel_(std::move(kernel)), options_(options), folder_(folder) {}
  ~AptArchive();
  AptArchive(const AptArchive&) = delete;
  AptArchive& operator=(const AptArchive&) = delete;

  /// It is the first of the names that a suite has, and without a version the newest. This downloads only lists.
  Result<Package> find(const std::vector<std::string>& names, const std::string& version);
  /// The caller has locked the folder.
  Result<std::string> download(const Package& package);

 private:
  Result<Package> search(const std::vector<std::string>& sources, const std::vector<std::string>& names,
                         const std::string& version);
  Result<std::string> apt_get(std::vector<std::string> arguments);
  Result<Package> look_up(const std::vector<std::string>& names, const std::string& version);

  KernelIdentity kernel_;
  const Options& options_;
  const StoreFolder& folder_;
  std::string lists_;   ///< This folder is this object's alone.
  std::string source_;  ///< The lists are those of this line of sources.list.
};

}  // namespace probeline
