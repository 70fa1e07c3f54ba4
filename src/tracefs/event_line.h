// The lines of kprobe_events and uprobe_events: `p:GROUP/EVENT LOCATION ARGUMENT...`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probeline/probes.h"
#include "session/anchors.h"

namespace probeline {

struct EventLine {
  bool is_return = false;
  std::string group;
  std::string event;
  std::string location;
  std::vector<std::string> arguments;

  /// A kprobe's location never has a `/`, and a uprobe's path always has.
  bool is_user() const { return location.find('/') != std::string::npos; }
  std::string full_name() const { return group + ":" + event; }

  friend bool operator==(const EventLine&, const EventLine&) = default;
};

/// A probe on its way to tracefs. Its `definition` is `line` as text, and both are empty for a skipped site.
struct DraftProbe : Probe {
  EventLine line;
};

/// Fails if any part would not stay one word of one line, or is over the kernel's limits.
Result<std::string> format_event_line(const EventLine& line);

/// Nothing for a line that defines no kprobe or uprobe.
std::optional<EventLine> parse_event_line(std::string_view text);

/// The names and types of the arguments. Lines can share an event only if these are equal.
std::string signature_of(const EventLine& line);

/// `[MODULE:]SYMBOL[+OFFSET]`, or an address.
std::optional<KernelLocation> parse_kernel_location(std::string_view text);
/// `PATH:OFFSET[(SEMAPHORE)]`
std::optional<UserLocation> parse_user_location(std::string_view text);

}  // namespace probeline
