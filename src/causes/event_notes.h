// The last time that something happened to each of some objects, in whichever task or interrupt. The notes stay in the
// kernel, and one is read only if its object turns out to matter.
#pragma once

#include "causes/failure.h"
#include "trace/tracer.h"

namespace probeline {

struct EventNote {
  Task task;
  std::vector<RuntimeAddress> stack;
  Capture::Values values;
};

class EventNotes {
 public:
  /// Each note has these values, and who was running.
  static Result<std::unique_ptr<EventNotes>> create(const Tracer& tracer, Capture values);
  EventNotes(const Tracer& tracer, Capture values) : tracer_(tracer), values_(std::move(values)) {}

  /// Writes a note, and ends the program at `done`. It leaves `saved` alone until the values are taken.
  void emit(bpf::SiteProgram& program, const Expression& key, bpf::Label done) const;
  std::optional<EventNote> find(std::uint64_t key) const;

 private:
  std::size_t note_size() const;

  const Tracer& tracer_;
  Capture values_;
  Descriptor notes_, blank_;
};

/// The calls on a note's stack, innermost first, without those of the probe itself.
std::vector<ImageAddress> calls_on_stack(Workspace& workspace, const std::vector<RuntimeAddress>& stack);
std::vector<Frame> frames_of_calls(std::span<const ImageAddress> calls);
bool enters_interrupt(std::string_view function);
/// Who did what a note is about, with the frames of those calls. An interrupt is not the task that it happened to hit.
Party party_of_note(KernelState& kernel, const EventNote& note, std::span<const ImageAddress> calls, Party::Role role);

}  // namespace probeline
