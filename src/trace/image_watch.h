// Notices when the module or file that probes were put into is no longer the one that runs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bpf/attach.h"

namespace probeline {

class ImageWatch {
 public:
  void add(const bpf::Hook& hook);

  struct Change {
    std::string message;
    /// A file that now has other code under its probes, which have to go before they break it; else empty.
    std::string overwritten_file;
  };
  /// Each is given once. A process keeps the file that it has mapped, so with `is_one_process` a new one is no change.
  std::vector<Change> changes(bool is_one_process);

 private:
  struct File {
    Descriptor original;
    struct stat status {};
    bool was_replaced = false;
  };

  std::map<std::string, ino_t> modules_;
  std::map<std::string, File> files_;
};

}  // namespace probeline
