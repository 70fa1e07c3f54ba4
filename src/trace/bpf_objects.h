// Maps, programs and attachments. Each is a descriptor and nothing else, so the kernel drops it when the process ends.
#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <string>

#include "base/file.h"
#include "trace/assembler.h"

namespace probeline::bpf {

Result<Descriptor> create_map(bpf_map_type type, std::size_t key_size, std::size_t value_size, std::size_t entries);
Result<Descriptor> load_program(bpf_prog_type type, const Assembler& code);
Result<Descriptor> open_perf_event(perf_event_attr attributes, int pid, int cpu);

/// Where a probe goes.
struct Hook {
  bool is_user = false;
  bool is_return = false;
  std::string name;  ///< A symbol, or a program's path.
  std::uint64_t offset = 0;
  std::uint64_t semaphore = 0;
  int pid = 0;  ///< Put a uprobe into this process alone.
};

struct Attachment {
  Descriptor program, event, link;
  bool is_kprobe = false;

  /// How often the kernel skipped the probe, as when it fired inside another; nothing if the kernel does not tell.
  std::optional<std::uint64_t> missed() const;
};

/// EILSEQ if it is the place that the kernel refuses.
Result<Attachment> attach(const Hook& hook, const Assembler& code);
Result<Attachment> attach_to_tracepoint(const char* name, const Assembler& code);

/// From Linux 6.0 on.
bool can_uprobes_sleep();

/// Fails with one line if this process or this kernel cannot trace with BPF.
Result<void> check_support();

}  // namespace probeline::bpf
