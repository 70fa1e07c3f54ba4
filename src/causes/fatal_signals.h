// Why a process died of a signal. Each signal that would be fatal is noted where it is sent, and the note is read if a
// process of the trace then exits with it.
#pragma once

#include "causes/event_notes.h"

namespace probeline {

/// `SIGKILL` for 9.
std::string name_of_signal(int signal);

class FatalSignals {
 public:
  /// Its records have this site.
  static constexpr std::uint32_t site = 4;

  /// Both have to outlive it.
  FatalSignals(KernelState& kernel, Tracer& tracer)
      : kernel_(kernel), tracer_(tracer), attacher_(kernel.workspace().options(), [] { return false; }) {}
  Result<void> attach();

  Call explain(const Record& record);

 private:
  Result<void> watch_senders();
  Result<void> watch_exits();
  Result<void> watch_memory_shortage();
  Cause cause_of(int signal, const EventNote& note, const Task& victim);
  Cause out_of_memory(const EventNote& note);

  KernelState& kernel_;
  Tracer& tracer_;
  std::unique_ptr<EventNotes> signals_, shortages_;
  bpf::Attacher attacher_;
  std::vector<bpf::Attachment> attachments_;
};

}  // namespace probeline
