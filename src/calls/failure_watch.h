// Lists the system calls that fail, and the errors that netlink replies with.
#pragma once

#include "probeline/calls.h"
#include "session/workspace.h"
#include "trace/tracer.h"

namespace probeline {

inline constexpr std::string_view netlink = "netlink";

class FailureWatch {
 public:
  /// Its records have this site.
  static constexpr std::uint32_t site = 2;

  Result<void> attach(Workspace& workspace, Tracer& tracer);
  void take(const Record& record);
  /// In the order of their last times.
  const std::vector<FailedCalls>& failures() const { return failures_; }

 private:
  OpenImage* kernel_ = nullptr;
  std::vector<FailedCalls> failures_;
};

}  // namespace probeline
