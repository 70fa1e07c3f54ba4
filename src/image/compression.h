#pragma once

#include <memory>
#include <optional>

#include "base/flat_array.h"
#include "base/result.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace probeline {

/// `deflate` is gzip or zlib, and `lz4` the old framing that boot images have.
enum class Compression { deflate, xz, zstd, lz4, lz4_frame };

/// It goes by the magic number of a whole file, such as a `.ko.xz`.
std::optional<Compression> compression_of(Bytes file);

/// Fails on damaged data, and on data that grows past 4 GiB.
Result<Buffer> decompress(Compression compression, Bytes packed);

Result<std::string> compress_zstd(std::string_view text);

/// One zstd stream in parts. Each part is flushed, so it unpacks as soon as those before it have.
class ZstdStream {
 public:
  Result<std::string> pack(std::string_view part);
  Result<Buffer> unpack(Bytes part);

 private:
  std::shared_ptr<ZSTD_CCtx_s> packer_;
  std::shared_ptr<ZSTD_DCtx_s> unpacker_;
};

}  // namespace probeline
