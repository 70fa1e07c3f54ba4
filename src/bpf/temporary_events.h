// Some probes can be made only as events of tracefs, which outlive their process. These are removed with their owner:
// by its destructor, by a janitor process if it is killed, or by the next run if the janitor is killed too.
#pragma once

#include <memory>
#include <string>

#include "base/file.h"

namespace probeline::bpf {

class TemporaryEvents {
 public:
  static Result<std::unique_ptr<TemporaryEvents>> open();
  /// The events must be closed by now.
  ~TemporaryEvents();

  struct Event {
    std::string name;
    std::uint64_t id = 0;  ///< For perf_event_open.
    Descriptor lock;       ///< Until the event is open, this keeps other runs from taking it for a leftover.
  };
  /// `kind` is `p`, `r` or `rN`. EILSEQ if the kernel refuses the place.
  Result<Event> create(std::string_view kind, std::string_view location);

  /// How often the kernel skipped a kprobe, in any task.
  std::uint64_t misses_of(std::string_view name) const;

 private:
  void remove_leftovers() const;
  void remove_own() const;
  Result<void> start_janitor();
  [[noreturn]] void be_janitor(int channel);

  std::string folder_;
  std::string prefix_;  ///< Of the names, which end in a number below `count_`.
  std::size_t count_ = 0;
  Descriptor definitions_, channel_;
  int janitor_ = 0;
};

}  // namespace probeline::bpf
