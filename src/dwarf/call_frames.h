// An image's call frame information, from .eh_frame or .debug_frame.
#pragma once

#include <functional>
#include <memory>

#include "image/image.h"
#include "model/expression.h"

namespace probeline {

class CallFrames {
 public:
  /// `on_problem` hears of a table that is there and cannot be read.
  CallFrames(const Image& image, std::function<void(const Error&)> on_problem);
  ~CallFrames();

  /// How the caller's stack pointer (the CFA) is found at an address; null if nothing says.
  Expression rule_at(LinkAddress address);
  /// Whether a rule for an address says where the return address is. That of a thread's first function does not.
  bool has_caller(LinkAddress address);

 private:
  class Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace probeline
