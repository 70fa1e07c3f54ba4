// A lock between runs of this program, whose wait is neither silent nor deaf.
#pragma once

#include <string>

#include "base/file.h"
#include "probeline/session.h"

namespace probeline {

enum class Sharing { shared, exclusive };

/// The lock lasts until the descriptor is closed. After a second of waiting, a warning names the holder. It fails with
/// EWOULDBLOCK if that one is stopped, and with EINTR if the caller cancels. A folder that cannot be locked is no
/// failure.
Result<Descriptor> lock_directory(const std::string& path, Sharing sharing, const Options& options);

}  // namespace probeline
