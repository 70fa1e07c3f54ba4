// Sees the errors that netlink puts into its replies. The system call that sent the request succeeds.
#pragma once

#include "follow/call_outcome.h"
#include "follow/exit_watch.h"
#include "session/workspace.h"
#include "values/reading.h"

namespace probeline {

class NetlinkWatch {
 public:
  /// Its records have this site.
  static constexpr std::uint32_t site = 3;
  /// These are arguments of netlink_ack. The message is the first member of what its argument points to.
  static constexpr unsigned error_argument = 2;
  static constexpr unsigned message_argument = 3;

  /// This has to last until the tracer has run.
  Result<void> attach(Workspace& workspace, Tracer& tracer);
  /// Why some errors are not seen, if so.
  const std::optional<std::string>& gap() const { return gap_; }

  CallOutcome decode(const Record& record) const;

 private:
  Result<void> watch_acknowledgements(Workspace& workspace, Tracer& tracer, LinkAddress entry);
  Result<void> watch_dumps(Workspace& workspace, Tracer& tracer);

  OpenImage* kernel_ = nullptr;
  LinkAddress acknowledger_;
  Reading message_;
  std::optional<CallTable> dumps_;
  std::unique_ptr<ExitWatch> dump_exits_;
  std::optional<std::string> gap_;
};

}  // namespace probeline
