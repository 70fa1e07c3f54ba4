// The images in a process's memory, read through their program headers alone.
#pragma once

#include <string>
#include <vector>

#include "image/elf_file.h"
#include "probeline/build_id.h"

namespace probeline {

struct Mapping {
  MappedImage image;
  std::uint64_t bias = 0;  ///< A link address plus this is a run-time one.
  std::vector<Segment> segments;
  std::string file;  ///< A path that provably opens the mapped file; empty if there is none.

  LinkAddress to_link(RuntimeAddress address) const { return {address.value - bias}; }
};

/// The main thread or, if that has exited, another one: it keeps its place in /proc, without the memory.
int live_thread_of(int pid);

Result<std::vector<Mapping>> read_mappings(int pid);
/// Whether a return probe sends returns to this address. False if the process cannot be asked.
bool is_uprobe_trampoline(int pid, RuntimeAddress address);

/// For an image that never was a file, such as the vdso, whose memory is a whole ELF file.
Result<Buffer> copy_image(int pid, const Mapping& mapping);

}  // namespace probeline
