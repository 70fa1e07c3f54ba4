// Which kernel reads a part of a log. Unless one was given, that is the one that the log names.
#pragma once

#include "kernel_log/log_text.h"
#include "session/workspace.h"

namespace probeline {

class LogKernels {
 public:
  /// It has to outlive this.
  explicit LogKernels(Workspace& own) : own_(own) {}

  /// The first of the lines that names a kernel decides. Without one, it is that of the part before. Where the files of
  /// that kernel are missing, a note says so once, and it is the session's own.
  Result<Workspace*> for_lines(std::span<const TraceLine> lines);
  /// It fails where the files are missing. The parts of the dump's log then get this kernel too.
  Result<Workspace*> for_dump(const KernelIdentity& kernel, const std::string& path);
  Workspace& own() const { return own_; }

 private:
  Result<Workspace*> of(const KernelIdentity& kernel);

  Workspace& own_;
  Workspace* last_ = &own_;
  bool is_fixed_ = false;
  std::map<KernelIdentity, Workspace*> known_;
  std::vector<std::unique_ptr<Workspace>> others_;
};

}  // namespace probeline
