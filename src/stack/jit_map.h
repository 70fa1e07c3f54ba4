#pragma once

#include <map>
#include <string>

#include "probeline/address.h"

namespace probeline {

/// /tmp/perf-PID.map, in which a JIT compiler names its code: `START SIZE NAME`, in hex.
class JitMap {
 public:
  explicit JitMap(int pid);

  /// Empty if nothing is there. The file is read again if it has grown.
  std::string name_at(RuntimeAddress address);

 private:
  void add(std::string_view line);

  std::string path_;
  std::string fallback_path_;
  std::size_t size_ = 0;
  std::map<RuntimeAddress, std::pair<RuntimeAddress, std::string>> by_start_;
};

}  // namespace probeline
