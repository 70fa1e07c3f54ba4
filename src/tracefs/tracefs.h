#pragma once

#include <string>
#include <vector>

#include "base/directory_lock.h"
#include "base/file.h"
#include "probeline/probes.h"
#include "tracefs/event_line.h"

namespace probeline {

/// What a kernel's tracefs accepts, going by its README.
struct Features {
  bool has_readme = false;
  bool hex_types = false;
  bool multi_probe_events = false;
  bool immediates = false;
  bool return_offsets = false;
  bool user_memory = false;
  bool semaphores = false;
};

enum class ProbeKind { kernel, user };
inline ProbeKind kind_of(const EventLine& line) { return line.is_user() ? ProbeKind::user : ProbeKind::kernel; }

struct Installed {
  std::string text;
  EventLine line;
};

/// A dynamic event that is no kprobe or uprobe.
struct OtherEvent {
  std::string kind;
  EventLine line;
};

/// The kernel's tracefs, or a plain folder that stands in for one. In a plain folder a missing file counts as empty,
/// and the files are logs: a deletion is one more line, which reading takes into account.
class Tracefs {
 public:
  /// `given` may be empty. Mounts nothing, and does not fail: without tracefs there are just no features.
  explicit Tracefs(const std::string& given);

  const std::string& path() const { return path_; }
  bool is_plain_folder() const { return is_plain_folder_; }
  /// Mounts tracefs if it is not, and says why it cannot be used, if so.
  Result<void> require();
  Features features() const;

  /// They come in the order of the file. A saved one may have lines that are no probe; `on_stray` hears of each.
  Result<std::vector<Installed>> read(ProbeKind kind,
                                      const std::function<void(const std::string&)>& on_stray = {}) const;
  std::vector<OtherEvent> other_events() const;
  /// Adds one line, and leaves what is there. A refusal comes with the kernel's own reason.
  Result<void> write(ProbeKind kind, const std::string& line);
  Result<void> remove(const EventLine& event) {
    return write(kind_of(event), fmt::format("-:{}/{}", event.group, event.event));
  }
  /// Keeps other runs of this program from choosing the same names, until the descriptor is closed.
  Result<Descriptor> lock(const Options& options) const { return lock_directory(path_, Sharing::exclusive, options); }

  /// The kernel's counts: a line for each line of the events' file.
  std::vector<std::string> profile(ProbeKind kind) const;
  EventState state_of(const EventLine& line, std::string_view profile_line = {}) const;
  /// What keeps an event from being deleted, and how to let go of it.
  std::vector<Advice> describe_holders(const EventLine& line) const;
  /// Disables an event and removes its triggers, in every instance.
  Result<void> release(const EventLine& line) const;

 private:
  std::vector<std::string> instances() const;
  std::string events_file(ProbeKind kind) const;
  std::string read_or_empty(const std::string& name) const { return read_file(path_ + "/" + name).value_or(""); }
  Failure explain(const Error& error, ProbeKind kind) const;
  std::string logged_reason(const std::string& line) const;

  std::string path_;
  bool is_given_ = false;
  bool is_plain_folder_ = false;
};

}  // namespace probeline
