// Downloads from Fedora's repositories with the machine's own dnf, which knows its mirrors and resumes.
#pragma once

#include "image/kernel_identity.h"
#include "probeline/session.h"

namespace probeline {

/// Gives the path of a package of that kernel in `folder`, once rpm has found it signed by a key that it trusts.
Result<std::string> download_rpm(const KernelIdentity& kernel, const std::string& name, const std::string& folder,
                                 const Options& options);

}  // namespace probeline
