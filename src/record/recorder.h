// Writes a live action's results, and where their addresses are in terms that hold on another machine.
#pragma once

#include <map>
#include <set>

#include "record/file.h"
#include "session/workspace.h"

namespace probeline {

class Recorder {
 public:
  /// Null if the scope asks for no recording.
  static Result<std::unique_ptr<Recorder>> open(Workspace& workspace, const TraceScope& scope);
  Recorder(Workspace& workspace, std::unique_ptr<RecordingFile> file, std::uint64_t most_bytes = 0)
      : workspace_(workspace), file_(std::move(file)), most_bytes_(most_bytes) {}

  void add(const AnyRecord& record);
  // These write what has to come before a record that refers to it.
  RecordedPlace place_of(const Image& image, LinkAddress address);
  void note_address(RuntimeAddress address);
  void note_stack(const std::vector<StackFrame>& stack);

  /// The last record. It also tells the summary if the recording has failed.
  void finish(TraceSummary& summary);

  /// This finishes an action that has one result at its end.
  template <class Whole>
  void finish_with(Whole& result) {
    add(result);
    finish(result.summary);
  }

 private:
  Workspace& workspace_;
  std::unique_ptr<RecordingFile> file_;
  std::uint64_t most_bytes_;
  std::map<const Image*, std::uint32_t> images_;
  std::set<RuntimeAddress> addresses_;
};

}  // namespace probeline
