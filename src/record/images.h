// Finds the debug information for a recording's images, and its places in them.
#pragma once

#include <optional>

#include "record/records.h"
#include "session/workspace.h"

namespace probeline {

class RecordedImages {
 public:
  explicit RecordedImages(Workspace& workspace) : workspace_(workspace) {}

  /// Fails if the kernel that was given is another build.
  Result<void> take(const RecordedStart& start);
  void take(const RecordedImage& recorded);
  void take(const RecordedAddress& recorded);

  /// Nothing unless the image's debug information is available.
  std::optional<ImageAddress> find(const RecordedPlace& place) const;
  /// Whether more can be said of a place than the host could.
  bool knows_more_of(const RecordedPlace& place) const;
  /// Whether the source is available here, if it was on the host.
  bool has_hosts_source() const { return !had_source_ || has_source(); }
  /// Gives the frames without a source line theirs, where it can.
  void add_lines(std::vector<StackFrame>& stack) const;

 private:
  bool has_source() const { return has_source_ ? *has_source_ : has_source_.emplace(workspace_.kernel().has_source()); }
  struct Found {
    RecordedImage recorded;
    OpenImage* image = nullptr;
  };

  Workspace& workspace_;
  bool had_source_ = false;
  mutable std::optional<bool> has_source_;
  std::vector<Found> images_;
};

}  // namespace probeline
