// What each process had mapped when a probe fired. By the time that a hit is read, the process may have exited or run
// another program, so the kernel is asked to report each change, with the build-id of what it maps.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "bpf/buffers.h"
#include "probeline/address.h"

namespace probeline {

struct MappingChange {
  enum class Kind { map, fork, exec, exit, lost };
  Kind kind = Kind::map;
  int pid = 0;
  int parent = 0;
  RuntimeAddress start;
  RuntimeAddress end;
  FileOffset offset;
  std::string build_id;
  std::string path;
};

class MappingLog {
 public:
  static Result<MappingLog> open();

  /// Gives the changes up to a time, in order, and each only once.
  std::vector<MappingChange> take_until(std::uint64_t time_ns);
  /// Whether the process has started another program since then.
  bool has_later_exec(int pid);

 private:
  void read_rings();
  void parse(Bytes record);

  std::unique_ptr<bpf::PerfBuffers> buffers_;
  std::multimap<std::uint64_t, MappingChange> pending_;
};

}  // namespace probeline
