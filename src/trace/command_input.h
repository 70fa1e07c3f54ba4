// Whether another run of a command can be given the input that the first one had. A file is set back to its offset.
// What was read from a pipe or a terminal is gone, and putting a pipe of ours in between would change what the command
// sees. So those are only watched, and will do for as long as nothing reads from them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.h"

namespace probeline {

class CommandInput {
 public:
  /// Call it before the first run. It fails where no later run can be known to get the same, with the reason as its
  /// cause.
  static Result<CommandInput> watch(const std::vector<int>& descriptors);
  /// Call it after a run. It fails in the same way if the input is used up or has changed.
  Result<void> check() const;
  /// Call it before the next run.
  void rewind() const;

 private:
  struct File {
    int descriptor;
    off_t offset;
    struct stat status;
  };

  Result<void> add(int descriptor);
  Result<void> watch_reads(const std::string& path, const std::string& name);

  std::vector<File> files_;
  std::map<int, int> flags_;  ///< Each descriptor has its own. A run that sets O_NONBLOCK sets it for the next one too.
  Descriptor inotify_;
  std::map<int, std::string> streams_;  ///< Their names, by inotify's number.
};

}  // namespace probeline
