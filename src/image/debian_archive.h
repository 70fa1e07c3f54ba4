// Downloads from Debian's archive with the machine's own apt, which knows its mirrors, proxies and keys, checks what it
// gets, and resumes. The lists of packages are private, so any suite and architecture will do, and no root is needed.
#pragma once

#include <map>

#include "image/kernel_identity.h"
#include "image/store.h"
#include "probeline/session.h"

namespace probeline {

class DebianArchive {
 public:
  struct Package {
    std::string name, version;
    std::string file, address, hash;
    std::uint64_t size = 0;
  };

  /// It is for the packages of one kernel. The options have to outlive it.
  DebianArchive(KernelIdentity kernel, const Options& options)
      : kernel_(std::move(kernel)), options_(options), folder_("download_" + kernel_.release) {}
  ~DebianArchive();
  DebianArchive(const DebianArchive&) = delete;
  DebianArchive& operator=(const DebianArchive&) = delete;

  /// Without a version, it is the newest. This downloads only lists.
  Result<Package> find(const std::string& name, const std::string& version);
  /// The file has no name any more, and lasts as long as this does.
  Result<std::string> download(const Package& package);

 private:
  Result<std::vector<std::string>> sources();
  Result<std::string> apt_get(std::vector<std::string> arguments);
  Result<Package> look_up(const std::string& name, const std::string& version);

  KernelIdentity kernel_;
  const Options& options_;
  StoreFolder folder_;
  std::string lists_;   ///< This folder is this object's alone.
  std::string source_;  ///< The lists are those of this line of sources.list.
  std::map<std::string, Descriptor> downloaded_;
};

}  // namespace probeline
