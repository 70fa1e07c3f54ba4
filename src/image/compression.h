#pragma once

#include <optional>

#include "base/flat_array.h"
#include "base/result.h"

namespace probeline {

/// `deflate` is gzip or zlib, and `lz4` the old framing that boot images have.
enum class Compression { deflate, xz, zstd, lz4 };

/// By the magic number of a whole file, such as a `.ko.xz`.
std::optional<Compression> compression_of(Bytes file);

/// Fails on damaged data, and on data that grows past 4 GiB.
Result<Buffer> decompress(Compression compression, Bytes packed);

}  // namespace probeline
