// Some probes can be made only as events of tracefs, which outlive their process. These are removed with their owner:
// by its destructor, by a janitor process if it is killed, or by the next trace if the janitor is killed too.
#pragma once

#include <memory>
#include <string>

#include "base/file.h"
#include "probeline/session.h"

namespace probeline::bpf {

inline constexpr const char* janitor_name = "tracefs-janitor";

/// Removes the events whose owner is gone. It waits for no other run, and does nothing without tracefs.
void remove_leftover_events(const Options& options);

class TemporaryEvents {
 public:
  static Result<std::unique_ptr<TemporaryEvents>> open();
  /// The events must be closed by now.
  ~TemporaryEvents();

  struct Event {
    std::string name;
    Descriptor lock;  ///< Until the event is open, this keeps other runs from deleting a part of it.
  };
  /// It exists once it has a probe.
  Result<Event> reserve(const Options& options);
  /// `kind` is `p`, `r` or `rN`. EILSEQ if the kernel refuses the place.
  Result<void> add_probe(const Event& event, std::string_view kind, std::string_view location) const;
  /// The id is what perf_event_open takes.
  Result<std::uint64_t> id_of(const Event& event) const;
  /// Early, and unless it is still in use. The kernel waits for a grace period after each of its probes.
  void remove(std::string_view name) const;

  /// The kernel's own counts for an event's kprobes, in all tasks.
  struct Profile {
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;  ///< A probe fired inside another, or a return probe was full.
  };
  Profile profile_of(std::string_view name) const;

 private:
  void remove_own() const;
  Result<void> start_janitor();
  [[noreturn]] void be_janitor(int channel);

  std::string folder_;
  std::string prefix_;  ///< The names start with this, and end in a number below `count_`.
  std::size_t count_ = 0;
  Descriptor definitions_, channel_;
  int janitor_ = 0;
};

}  // namespace probeline::bpf
