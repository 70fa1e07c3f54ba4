#pragma once

#include <string>
#include <string_view>

namespace probeline::cli {

/// A buffered stream that a stalled reader cannot block beyond the end of the run. stdio would wait forever, with the
/// probes in place.
class Output {
 public:
  explicit Output(int descriptor) : descriptor_(descriptor) {}

  void write(std::string_view text);
  void flush();
  /// If not, `flush` keeps what the reader does not take within a moment.
  void set_waits_for_reader(bool waits) { waits_for_reader_ = waits; }
  /// Whether the last `flush` kept anything.
  bool is_behind() const { return is_behind_; }
  /// The errno of the write that failed, or 0. After that, all is dropped.
  int failure() const { return failure_; }

 private:
  int descriptor_;
  std::string pending_;
  int failure_ = 0;
  bool waits_for_reader_ = true;
  bool is_behind_ = false;
};

}  // namespace probeline::cli
