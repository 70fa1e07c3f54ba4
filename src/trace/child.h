#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace probeline {

/// Closed if there is no such process.
Descriptor open_process(int pid);
bool has_exited(const Descriptor& process);

/// A command that is forked at once, and held back until `release`. If it still runs when this goes, it is ended.
class Child {
 public:
  static Result<std::unique_ptr<Child>> start(const std::vector<std::string>& command);
  ~Child() { end({}); }

  int pid() const { return pid_; }
  /// Fails if it cannot be run.
  Result<void> release();
  /// Once it has ended: its exit status, or 128 plus its signal.
  std::optional<int> status();
  /// Unless it has ended by itself, ends it with all its descendants: SIGTERM, and SIGKILL 2 s later. `orphans` are
  /// descendants that may have lost their parent.
  void end(std::vector<int> orphans);

 private:
  std::string name_;
  int pid_ = 0;
  Descriptor channel_;
  std::optional<int> status_;
};

}  // namespace probeline
