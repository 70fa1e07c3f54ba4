// Errors that a call only loads: an interrupt or another task has stored them in its socket or its file. The stores are
// noted from the start of the trace, at the tracepoints that the kernel passes right after them.
#pragma once

#include <set>

#include "causes/event_notes.h"

namespace probeline {

class StoredErrors {
 public:
  /// Whether a system call can load such an error. An empty name stands for all.
  static bool concern(std::string_view system_call);

  /// A kernel that lacks one of the tracepoints gets no notes of that kind.
  void attach(KernelState& kernel, const Tracer& tracer);
  Cause find(const Failed& failed);

 private:
  std::map<std::string_view, std::unique_ptr<EventNotes>> notes_;  ///< By tracepoint.
  std::vector<bpf::Attachment> attachments_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> reported_;  ///< An open file gets each store, by its time, once.
};

}  // namespace probeline
