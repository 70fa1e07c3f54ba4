// The process of a scope's command. Once it runs it is never signalled, since that could leave its work half done.
#pragma once

#include <memory>
#include <optional>

#include "base/file.h"
#include "probeline/trace.h"

namespace probeline {

/// Closed if there is no such process.
Descriptor open_process(int pid);
bool has_exited(const Descriptor& process);
/// Takes what `waitpid` gives, and returns the exit status, or 128 plus the signal.
int shell_status(int wait_status);

/// Gives those that the scope states, or else this process's.
Surroundings surroundings_for(const TraceScope& scope);

/// It is forked at once, and held back until `release`.
class Child {
 public:
  /// The scope has to outlive it.
  static Result<std::unique_ptr<Child>> start(const TraceScope& scope, const Surroundings& surroundings);
  explicit Child(const TraceScope& scope) : scope_(scope) {}
  /// A command that has not been seen to end is passed on, as `TraceScope::on_command_left` says.
  ~Child();

  int pid() const { return pid_; }
  /// Fails if it cannot be run.
  Result<void> release();
  /// Reaps it, if so.
  bool has_ended();
  /// It is what a shell would give. Missing until it has ended, or if another part of the program reaped it.
  std::optional<int> status() { return has_ended() ? status_ : std::nullopt; }

 private:
  enum class State { held, running, ended };

  const TraceScope& scope_;
  int pid_ = 0;
  Descriptor channel_;
  State state_ = State::ended;
  std::optional<int> status_;
};

}  // namespace probeline
