#pragma once

#include <optional>

#include "base/flat_array.h"
#include "base/result.h"

namespace probeline {

enum class Compression { deflate, xz, zstd };  ///< `deflate` is gzip or zlib.

/// By the magic number of a whole file, such as a `.ko.xz`.
std::optional<Compression> compression_of(Bytes file);

/// Fails on damaged data, and on data that grows past 4 GiB.
Result<Buffer> decompress(Compression compression, Bytes packed);

}  // namespace probeline
