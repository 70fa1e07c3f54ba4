#include "record/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/cursor.h"
#include "base/hash_index.h"
#include "base/text.h"

namespace probeline {
namespace {

constexpr std::string_view format_name = "probeline-recording ";

std::string first_line(unsigned version) { return fmt::format("{}{}\n", format_name, version); }

/// The size has a checksum of its own, or damage to it would pass for the end of the file.
struct RecordFrame {
  std::uint32_t size, size_checksum, checksum;
};

std::uint32_t checksum_of(Bytes bytes) { return static_cast<std::uint32_t>(hash_bytes(bytes)); }
std::uint32_t checksum_of(std::uint32_t size) {
  return checksum_of({reinterpret_cast<const std::uint8_t*>(&size), sizeof size});
}

bool is_one_of_many(const AnyRecord& record) {
  return std::holds_alternative<RecordedHit>(record) || std::holds_alternative<RecordedCall>(record) ||
         std::holds_alternative<RecordedSteps>(record);
}

/// An empty file counts too: mktemp leaves one.
bool is_recording(const std::string& path) {
  if (!link_target(path).empty() || !is_regular_file(path)) return false;
  const auto file = map_file(path);
  return file_status(path)->st_size == 0 || (file && as_text(file->bytes.all()).starts_with(format_name));
}

}  // namespace

Result<std::unique_ptr<RecordingFile>> RecordingFile::create(const std::string& path, const RecordedStart& start) {
  auto self = std::make_unique<RecordingFile>();
  self->path_ = path;
  const std::string older = path + ".old";
  if (file_status(path)) {
    for (const std::string& taken : {path, older}) {
      if (file_status(taken) && !is_recording(taken))
        return fail(EEXIST, "{} is there, and is no recording. Record to another name.", taken);
    }
    if (std::rename(path.c_str(), older.c_str()) != 0) return fail_errno("rename", path);
    self->has_moved_older_ = true;
  }
  self->file_ = TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  self->write_all(first_line(recording_version));
  self->write_record(start);
  if (self->failure_) return fail(*self->failure_);
  return self;
}

RecordingFile::~RecordingFile() {
  if (file_ && !is_wanted_) unlink(path_.c_str());
  const std::string older = path_ + ".old";
  if (has_moved_older_ && !is_wanted_) static_cast<void>(std::rename(older.c_str(), path_.c_str()));
  if (const auto status = file_status(older); has_moved_older_ && status && status->st_size == 0) unlink(older.c_str());
}

void RecordingFile::write_all(std::string_view bytes) {
  while (!bytes.empty() && !failure_) {
    const ssize_t written = write(file_.get(), bytes.data(), bytes.size());
    if (written < 0) failure_ = fail_errno("write", path_).value();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    if (written > 0) size_ += static_cast<std::size_t>(written);
  }
}

void RecordingFile::write_record(const AnyRecord& record) {
  results_ += is_one_of_many(record) ? 1U : 0U;
  const auto packed = stream_.pack(encode_record(record));
  if (packed) return write_all(framed_record(*packed));
  failure_ = packed.error();
}

void RecordingFile::add(const AnyRecord& record) {
  is_wanted_ = true;
  if (!failure_) write_record(record);
}

// The records are one compressed stream, so they are written anew. The new file gets the name only when it is whole.
Result<void> RecordingFile::drop_older_half() {
  const MappedFile old = TRY(map_file(fmt::format("/proc/self/fd/{}", file_.get())));
  std::string name = path_ + ".XXXXXX";
  RecordingFile shorter;
  shorter.file_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
  if (!shorter.file_) return fail_errno("write", name);
  shorter.path_ = name;
  shorter.write_all(first_line(recording_version));
  std::uint64_t older = (results_ + 1) / 2;
  TRY(read_recording(old.bytes.all(), path_, [&](AnyRecord& record) {
    is_one_of_many(record) && older != 0 ? void(--older) : shorter.write_record(record);
    return Result<void>();
  }));
  if (shorter.failure_) return fail(*shorter.failure_);
  if (std::rename(name.c_str(), path_.c_str()) != 0) return fail_errno("rename", name);
  dropped_results_ += results_ - shorter.results_;
  file_ = std::move(shorter.file_);
  stream_ = std::move(shorter.stream_);
  size_ = shorter.size_;
  results_ = shorter.results_;
  return {};
}

void RecordingFile::keep_within(std::uint64_t size) {
  while (size_ > size && results_ > 1 && !failure_) {
    if (const auto dropped = drop_older_half(); !dropped) failure_ = dropped.error();
  }
}

std::string framed_record(std::string_view record) {
  const RecordFrame frame{count_of(record), checksum_of(count_of(record)), checksum_of(as_bytes(record))};
  return std::string(reinterpret_cast<const char*>(&frame), sizeof frame).append(record);
}

Result<void> read_recording(Bytes file, std::string_view path, const std::function<Result<void>(AnyRecord&)>& take) {
  const std::string_view text = as_text(file);
  if (!text.starts_with(format_name)) return fail(ErrorKind::damaged, "{} is not a recording.", path);
  const std::string_view stated = before_any(text.substr(format_name.size(), 8), "\n");
  if (stated.ends_with('\r'))
    return fail(ErrorKind::damaged, "{} was copied as text, which changed its line ends. A recording is a binary file.",
                path);
  const auto version = static_cast<unsigned>(parse_decimal(stated).value_or(0));
  if (version == 0 || version > recording_version || !text.starts_with(first_line(version)))
    return fail(ErrorKind::unsupported, "{} has format version {}, and this probe reads those up to {}.", path, stated,
                recording_version);
  ZstdStream stream;
  const auto decode = [&](Bytes bytes) {
    if (version < first_compressed_version) return decode_record(bytes, version);
    const auto unpacked = stream.unpack(bytes);
    return unpacked ? decode_record(unpacked->all(), version) : std::nullopt;
  };
  // After a crash, a file system may leave zeros in place of what was written last.
  const std::size_t written = text.find_last_not_of('\0') + 1;
  for (Cursor cursor(file, first_line(version).size()); cursor.remaining() >= sizeof(RecordFrame);) {
    const std::uint64_t offset = cursor.offset();
    const auto frame = cursor.read<RecordFrame>();
    const bool has_size = frame.size_checksum == checksum_of(frame.size);
    const Bytes bytes = cursor.bytes(has_size ? frame.size : 0);
    const bool is_intact = has_size && !cursor.failed() && frame.checksum == checksum_of(bytes);
    if (!is_intact && (cursor.failed() || (written < cursor.offset() && !cursor.at_end()))) break;
    auto record = is_intact ? decode(bytes) : std::nullopt;
    if (!record)
      return fail(ErrorKind::damaged, "{} is damaged at byte {}. What comes before that was read.", path, offset);
    TRY(take(*record));
  }
  return {};
}

}  // namespace probeline
