#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "probeline/result.h"
#include "probeline/version.h"

namespace probeline {

/// Which image an operation is about.
struct Target {
  enum class Kind {
    kernel,   ///< The session's kernel. What it lacks is looked for in its loaded modules.
    module,   ///< `name` is a module's name, or a path if it has a `/`.
    program,  ///< `name` is a path, a command in $PATH, or a library such as `libc`.
    process,  ///< The images that `pid` has mapped; only those called `name`, if that is given.
  };
  Kind kind = Kind::kernel;
  std::string name;
  int pid = 0;  ///< For a program: look `name` up in this process's mount namespace.

  friend bool operator==(const Target&, const Target&) = default;
};

/// Something worth telling a person that does not stop the operation.
struct Notice {
  enum class Kind {
    warning,  ///< Part of the request was not carried out.
    note,     ///< The result may surprise.
    detail,   ///< How the result came about.
  };
  Kind kind = Kind::note;
  std::string text;  ///< All that follows, as lines.
  std::string cause;
  std::vector<Advice> advice;
};

struct Options {
  std::string vmlinux;                  ///< The kernel image. Empty: find the running kernel's.
  std::string tracefs;                  ///< Empty: $TRACEFS_PATH, or where tracefs is mounted.
  std::string kallsyms;                 ///< A saved kallsyms, for the run-time addresses of another boot.
  std::string source_dir;               ///< The source tree, or a tarball or package of it.
  std::string symfs;                    ///< A root under which images and debug files are looked for.
  std::vector<std::string> debug_dirs;  ///< Roots like /usr/lib/debug, searched before it.
  bool use_index = true;                ///< Read and write the index on disk. The answers are the same without.
  bool demangle = true;                 ///< Show a program's C++ and Rust symbols as the source spells them.
  bool demangle_kernel = false;         ///< The same for the kernel and its modules.

  std::function<void(const Notice&)> on_notice;
  /// Called during slow work. `total` is 0 while unknown; the last call has `done == total`.
  std::function<void(std::string_view what, std::uint64_t done, std::uint64_t total)> on_progress;
  /// Asked between writes to tracefs. After `true`, an add takes back what it wrote and fails with EINTR, and a
  /// deletion stops.
  std::function<bool()> cancelled;

  std::vector<std::string> more_sources;  ///< These are searched after `source_dir`.
  std::vector<std::string> modules;       ///< The paths of modules, for the frames of a log.
  bool fetch = false;  ///< Download the debug files and source that a distribution's kernel lacks here.
};

class Workspace;

/// Keeps images open between operations, so that only the first one pays for finding and reading them. It goes on
/// seeing each file, kallsyms and the mappings of each process as they were then. Use a session from one thread at a
/// time.
class Session {
 public:
  explicit Session(Options options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

 private:
  friend Workspace& workspace_of(Session& session);

  std::unique_ptr<Workspace> workspace_;
};

}  // namespace probeline
