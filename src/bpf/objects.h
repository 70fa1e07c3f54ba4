// Maps, programs and perf events. Each is a descriptor and nothing else, so the kernel drops it when the process ends.
#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <string>

#include "base/file.h"
#include "bpf/assembler.h"

namespace probeline::bpf {

Result<Descriptor> create_map(bpf_map_type type, std::size_t key_size, std::size_t value_size, std::size_t entries);
/// An array of one element, which a program reaches with `Assembler::set_map_value`.
inline Result<Descriptor> create_variable(std::size_t size) { return create_map(BPF_MAP_TYPE_ARRAY, 4, size, 1); }
/// Of a per-CPU array, `value` gets one element for each possible CPU.
Result<void> read_variable(const Descriptor& map, void* value);
Result<void> write_variable(const Descriptor& map, const void* value);

/// False if the map has no such key.
bool read_entry(const Descriptor& map, const void* key, void* value);
/// Visits the entries of a hash map.
void each_entry(const Descriptor& map, void* key, void* value, const std::function<void()>& visit);

void clear_map(const Descriptor& map, std::size_t key_size);

template <class Key, class Value>
std::vector<std::pair<Key, Value>> entries_of(const Descriptor& map) {
  std::vector<std::pair<Key, Value>> entries;
  std::pair<Key, Value> entry{};
  each_entry(map, &entry.first, &entry.second, [&] { entries.push_back(entry); });
  return entries;
}

/// A program of BPF_PROG_TYPE_TRACING is for the tracepoint whose type has that id in the kernel's BTF.
Result<Descriptor> load_program(bpf_prog_type type, const Assembler& code, std::uint32_t tracepoint_type = 0);
/// Runs a program once, in the calling thread.
Result<void> run_once(const Assembler& code);
/// The same for one that is loaded as a raw tracepoint's, with that as its one argument.
Result<void> run_with(const Descriptor& program, std::uint64_t argument);
Result<Descriptor> open_perf_event(perf_event_attr attributes, int pid, int cpu);

/// Why the kernel answered `code`, where that is about rights or its configuration. `action` completes "Cannot".
Failure refused(int code, std::string_view action);

std::size_t possible_cpus();

/// It compares releases, such as "6.7". Distributions backport features, so use it only where being wrong is harmless.
bool is_kernel_older_than(const char* version);

/// They can from Linux 6.0 on.
bool can_uprobes_sleep();

/// Fails with one line if this process or this kernel cannot trace with BPF.
Result<void> check_support();

}  // namespace probeline::bpf
