#include "image/compression.h"

#define ZLIB_CONST
#include <lz4.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <cstdlib>

#include "base/cursor.h"
#include "base/file.h"

namespace probeline {
namespace {

constexpr std::size_t largest_output = std::size_t{4} << 30;
constexpr std::size_t chunk_size = std::size_t{1} << 20;

enum class Step { more, done, damaged };
using Room = std::span<std::uint8_t>;

/// `step` fills the front of the room that it is given, and leaves the rest in it.
template <class Stepper>
Result<Buffer> collect(Stepper step) {
  // realloc moves a large block by remapping it, where a vector would copy it and hold both.
  std::unique_ptr<std::uint8_t, ReleaseWith<std::free>> output;
  for (std::size_t size = 0; size < largest_output;) {
    void* grown = std::realloc(output.get(), size + chunk_size);
    if (grown == nullptr) return fail(ENOMEM, "there is not enough memory to unpack it");
    static_cast<void>(output.release());
    output.reset(static_cast<std::uint8_t*>(grown));
    Room room(output.get() + size, chunk_size);
    const Step result = step(room);
    size += chunk_size - room.size();
    if (result == Step::damaged) return fail(ErrorKind::damaged, "its compressed data is damaged or cut short");
    if (result == Step::done) {
      const Bytes bytes(output.get(), size);
      return Buffer(bytes, std::move(output));
    }
  }
  return fail(EFBIG, "it unpacks to more than 4 GiB");
}

Result<Buffer> inflate_zlib(Bytes packed) {
  z_stream stream{.next_in = packed.data(), .avail_in = static_cast<uInt>(packed.size())};
  constexpr int either_header = 32;
  if (inflateInit2(&stream, MAX_WBITS + either_header) != Z_OK) return fail(ENOMEM, "zlib cannot start");
  const std::unique_ptr<z_stream, ReleaseWith<inflateEnd>> owner(&stream);
  return collect([&](Room& room) {
    stream.next_out = room.data();
    stream.avail_out = static_cast<uInt>(room.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    room = room.last(stream.avail_out);
    return status == Z_STREAM_END ? Step::done : status == Z_OK ? Step::more : Step::damaged;
  });
}

Result<Buffer> inflate_xz(Bytes packed) {
  lzma_stream stream{.next_in = packed.data(), .avail_in = packed.size()};
  if (lzma_stream_decoder(&stream, largest_output, 0) != LZMA_OK) return fail(ENOMEM, "liblzma cannot start");
  const std::unique_ptr<lzma_stream, ReleaseWith<lzma_end>> owner(&stream);
  return collect([&](Room& room) {
    stream.next_out = room.data();
    stream.avail_out = room.size();
    const lzma_ret status = lzma_code(&stream, LZMA_FINISH);
    room = room.last(stream.avail_out);
    return status == LZMA_STREAM_END ? Step::done : status == LZMA_OK ? Step::more : Step::damaged;
  });
}

Result<Buffer> inflate_zstd(ZSTD_DCtx* stream, Bytes packed, bool is_whole) {
  if (stream == nullptr) return fail(ENOMEM, "libzstd cannot start");
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  return collect([&](Room& room) {
    ZSTD_outBuffer output{room.data(), room.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(stream, &output, &input);
    room = room.subspan(output.pos);
    if (ZSTD_isError(wanted) != 0) return Step::damaged;
    if (input.pos < input.size) return Step::more;  // Linkers write a section as several frames.
    return wanted == 0 ? Step::done : room.empty() ? Step::more : is_whole ? Step::damaged : Step::done;
  });
}

/// After the magic number, each block has its size. liblz4 reads the blocks, and not this framing. A kernel's build may
/// add the unpacked size at the end.
Result<Buffer> inflate_lz4(Bytes packed) {
  constexpr int block_size = 8 << 20;
  std::vector<std::uint8_t> output;
  for (Cursor blocks(packed, 4); blocks.remaining() > 4;) {
    const std::string_view block = as_text(blocks.bytes(blocks.u32()));
    const std::size_t size = output.size();
    if (size >= largest_output) return fail(EFBIG, "it unpacks to more than 4 GiB");
    output.resize(size + block_size);
    const int added = LZ4_decompress_safe(block.data(), reinterpret_cast<char*>(&output[size]),
                                          static_cast<int>(block.size()), block_size);
    if (added <= 0) return fail(ErrorKind::damaged, "its compressed data is damaged or cut short");
    output.resize(size + static_cast<std::size_t>(added));
  }
  return Buffer(std::move(output));
}

Result<Buffer> inflate_lz4_frame(Bytes packed) {
  LZ4F_dctx* stream = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&stream, LZ4F_VERSION)) != 0)
    return fail(ENOMEM, "liblz4 cannot start");
  const std::unique_ptr<LZ4F_dctx, ReleaseWith<LZ4F_freeDecompressionContext>> owner(stream);
  return collect([&](Room& room) {
    std::size_t written = room.size(), taken = packed.size();
    const std::size_t wanted = LZ4F_decompress(stream, room.data(), &written, packed.data(), &taken, nullptr);
    if (LZ4F_isError(wanted) != 0) return Step::damaged;
    room = room.subspan(written);
    packed = packed.subspan(taken);
    return wanted == 0 ? Step::done : written + taken != 0 ? Step::more : Step::damaged;
  });
}

}  // namespace

std::optional<Compression> compression_of(Bytes file) {
  const std::string_view start = as_text(file);
  if (start.starts_with("\x1f\x8b")) return Compression::deflate;
  if (start.starts_with("\3757zXZ")) return Compression::xz;
  if (start.starts_with("\x28\xb5\x2f\xfd")) return Compression::zstd;
  if (start.starts_with("\x02\x21\x4c\x18")) return Compression::lz4;
  if (start.starts_with("\x04\x22\x4d\x18")) return Compression::lz4_frame;
  return std::nullopt;
}

Result<Buffer> decompress(Compression compression, Bytes packed) {
  if (compression == Compression::lz4) return inflate_lz4(packed);
  if (compression == Compression::lz4_frame) return inflate_lz4_frame(packed);
  if (compression == Compression::xz) return inflate_xz(packed);
  if (compression == Compression::deflate) return inflate_zlib(packed);
  const std::unique_ptr<ZSTD_DCtx, ReleaseWith<ZSTD_freeDCtx>> stream(ZSTD_createDCtx());
  return inflate_zstd(stream.get(), packed, true);
}

Result<std::string> compress_zstd(std::string_view text) {
  constexpr int level = 7;
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const std::size_t size = ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), level);
  if (ZSTD_isError(size) != 0) return fail(ENOMEM, "There is not enough memory for libzstd.");
  packed.resize(size);
  return packed;
}

Result<std::string> ZstdStream::pack(std::string_view part) {
  if (!packer_) packer_.reset(ZSTD_createCCtx(), ZSTD_freeCCtx);
  std::string packed(ZSTD_compressBound(part.size()), '\0');
  ZSTD_inBuffer input{part.data(), part.size(), 0};
  ZSTD_outBuffer output{packed.data(), packed.size(), 0};
  if (!packer_ || ZSTD_compressStream2(packer_.get(), &output, &input, ZSTD_e_flush) != 0)
    return fail(ENOMEM, "There is not enough memory for libzstd.");
  packed.resize(output.pos);
  return packed;
}

Result<Buffer> ZstdStream::unpack(Bytes part) {
  if (!unpacker_) unpacker_.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return inflate_zstd(unpacker_.get(), part, false);
}

}  // namespace probeline
