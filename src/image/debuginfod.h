// Downloads from the servers in $DEBUGINFOD_URLS. Each gives the path of the file in libdebuginfod's own cache.
#pragma once

#include <string>

#include "base/result.h"
#include "probeline/session.h"

namespace probeline {

Result<std::string> download_debug_file(const std::string& build_id, const Options& options);
Result<std::string> download_source(const std::string& build_id, const std::string& path, const Options& options);

}  // namespace probeline
