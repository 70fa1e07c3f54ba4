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
  /// The errno of the write that failed, or 0. After that, all is dropped.
  int failure() const { return failure_; }

 private:
  int descriptor_;
  std::string pending_;
  int failure_ = 0;
};

}  // namespace probeline::cli
