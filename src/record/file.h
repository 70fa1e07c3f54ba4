// A recording on disk: a line that names the format, then compressed records, each with its size and checksums.
#pragma once

#include <functional>

#include "base/file.h"
#include "image/compression.h"
#include "record/records.h"

namespace probeline {

class RecordingFile {
 public:
  /// Only its owner can read it. It takes the place of an older recording, which becomes PATH.old, and of nothing else.
  static Result<std::unique_ptr<RecordingFile>> create(const std::string& path, const RecordedStart& start);
  /// Unless something was added, all is put back as it was.
  ~RecordingFile();

  /// It writes at once. After a failure, nothing more is written.
  void add(const AnyRecord& record);
  /// If it has grown past that size, this drops its older results. All that results refer to stays.
  void keep_within(std::uint64_t size);
  std::uint64_t dropped_results() const { return dropped_results_; }
  const std::optional<Error>& failure() const { return failure_; }

 private:
  void write_all(std::string_view bytes);
  void write_record(const AnyRecord& record);

  Result<void> drop_older_half();

  std::string path_;
  std::uint64_t size_ = 0, results_ = 0, dropped_results_ = 0;
  Descriptor file_;
  ZstdStream stream_;
  bool has_moved_older_ = false;
  bool is_wanted_ = false;
  std::optional<Error> failure_;
};

/// Puts the size and the checksums before a record.
std::string framed_record(std::string_view record);

/// Reads up to the last whole record. One that is there and wrong is an error, and so is a failure of `take`.
Result<void> read_recording(Bytes file, std::string_view path, const std::function<Result<void>(AnyRecord&)>& take);

}  // namespace probeline
