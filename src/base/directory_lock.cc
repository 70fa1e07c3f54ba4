#include "base/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sysmacros.h>

#include <thread>

#include "base/report.h"
#include "base/text.h"

namespace probeline {
namespace {

struct LockHolder {
  std::string name = "Another process";
  std::string stopped_pid;  ///< Empty unless it is stopped.
};

/// It prefers a holder that is stopped. /proc/locks leaves out those of other PID namespaces.
LockHolder holder_of(const std::string& path) {
  const struct stat folder = file_status(path).value_or((struct stat){});
  const std::string inode = fmt::format("{:02x}:{:02x}:{}", major(folder.st_dev), minor(folder.st_dev), folder.st_ino);
  const std::string locks = read_file("/proc/locks").value_or("");
  LockHolder holder;
  for (const std::string_view line : split_lines(locks)) {
    // `1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF`
    const auto words = split(line);
    if (words.size() < 6 || words[1] != "FLOCK" || words[5] != inode) continue;
    const std::string name = read_file(fmt::format("/proc/{}/comm", words[4])).value_or("");
    if (name.empty()) continue;
    holder.name = fmt::format("Process {} ({})", words[4], trim(name));
    const std::string status = read_file(fmt::format("/proc/{}/status", words[4])).value_or("");
    if (contains(status, "\nState:\tT")) return {holder.name, std::string(words[4])};
  }
  return holder;
}

}  // namespace

Result<Descriptor> lock_directory(const std::string& path, Sharing sharing, const Options& options) {
  constexpr std::chrono::milliseconds pause(20);
  constexpr unsigned tries_in_a_second = std::chrono::seconds(1) / pause;
  Descriptor folder = open_file(path, O_RDONLY | O_DIRECTORY).value_or(Descriptor());
  const int operation = (sharing == Sharing::shared ? LOCK_SH : LOCK_EX) | LOCK_NB;
  for (unsigned tries = 1; flock(folder.get(), operation) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (is_cancelled(options)) return interrupted();
    std::this_thread::sleep_for(pause);
    if (tries % tries_in_a_second != 0) continue;
    const LockHolder holder = holder_of(path);
    if (!holder.stopped_pid.empty())
      return fail(EWOULDBLOCK, "{} is stopped, and holds the lock on {}.", holder.name, path,
                  advice("Let it go on with `kill -CONT {}`, or end it.", holder.stopped_pid));
    if (tries == tries_in_a_second) warn(options, "{} holds the lock on {}. Waiting for it.", holder.name, path);
  }
  return folder;
}

}  // namespace probeline
