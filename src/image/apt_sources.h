// Where apt may find the packages of a kernel, as lines of a sources.list. Every address comes from the machine's own
// apt.
#pragma once

#include "image/kernel_identity.h"
#include "probeline/session.h"

namespace probeline {

/// The mirrors are those that the machine has for any suite of that distribution. The likeliest comes first.
Result<std::vector<std::string>> current_sources(const KernelIdentity& kernel);

/// Debian's archive as it was when it got a package. It takes a folder to download into.
Result<std::vector<std::string>> snapshot_sources(const KernelIdentity& kernel, const std::string& name,
                                                  const std::string& version, const std::string& folder,
                                                  const Options& options);

/// Unlike `apt-get download`, it goes on with a part that is there. The hash may be empty.
std::vector<std::string> apt_download_command(const std::string& address, const std::string& file,
                                              const std::string& hash);

/// How many bytes the debug package and the source have, if the machine's own lists know. Nothing is downloaded.
std::optional<std::uint64_t> listed_size(const KernelIdentity& kernel);

}  // namespace probeline
