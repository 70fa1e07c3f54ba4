#include "trace/command_input.h"

#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace probeline {
namespace {

std::string name_of_descriptor(int descriptor) {
  return descriptor == STDIN_FILENO ? "standard input" : fmt::format("descriptor {}", descriptor);
}

/// /dev/null, zero, full, random and urandom have nothing that a read uses up.
bool is_stateless_device(const struct stat& status) {
  constexpr std::array minors{3U, 5U, 7U, 8U, 9U};
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR &&
         std::ranges::count(minors, minor(status.st_rdev)) != 0;
}

/// Whether a pipe or a socket is empty, and has no writer left.
bool is_at_its_end(int descriptor) {
  pollfd request{descriptor, POLLRDHUP};
  int unread = 0;
  return poll(&request, 1, 0) > 0 && (request.revents & (POLLHUP | POLLRDHUP)) != 0 &&
         ioctl(descriptor, FIONREAD, &unread) == 0 && unread == 0;
}

std::string path_of_descriptor(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// Older kernels let `splice` empty a pipe without a word to inotify.
bool inotify_hears_splice() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  const Descriptor inotify(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  const auto sink = open_file("/dev/null", O_WRONLY);
  inotify_event event{};
  return sink && inotify_add_watch(inotify.get(), path_of_descriptor(reader.get()).c_str(), IN_ACCESS) >= 0 &&
         write(writer.get(), "x", 1) == 1 && splice(reader.get(), nullptr, sink->get(), nullptr, 1, 0) == 1 &&
         read(inotify.get(), &event, sizeof event) > 0;
}

bool has_changed(int descriptor, const struct stat& before) {
  struct stat now {};
  return fstat(descriptor, &now) != 0 || now.st_size != before.st_size || now.st_mtim.tv_sec != before.st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != before.st_mtim.tv_nsec;
}

}  // namespace

Result<CommandInput> CommandInput::watch(const std::vector<int>& descriptors) {
  CommandInput input;
  for (const int descriptor : descriptors) TRY(input.add(descriptor));
  // A prompt for a password opens the terminal anew.
  const std::string terminal = "/dev/tty";
  if (open_file(terminal, O_RDONLY | O_NONBLOCK)) TRY(input.watch_reads(terminal, terminal));
  return input;
}

Result<void> CommandInput::add(int descriptor) {
  const std::string name = name_of_descriptor(descriptor);
  const int flags = fcntl(descriptor, F_GETFL);
  struct stat status {};
  if (flags < 0 || fstat(descriptor, &status) != 0) return fail_errno("examine", name);
  flags_.emplace(descriptor, flags);

  // The output of each run follows that of the one before.
  const bool is_terminal = isatty(descriptor) != 0;
  const bool is_output = (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO) && !is_terminal;
  if (is_output || (flags & O_ACCMODE) == O_WRONLY || (flags & O_PATH) != 0 || is_stateless_device(status)) return {};

  const bool is_file = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode);
  if (const off_t offset = is_file ? lseek(descriptor, 0, SEEK_CUR) : -1; offset >= 0) {
    files_.push_back({descriptor, offset, status});
    return {};
  }
  const bool is_pipe = S_ISFIFO(status.st_mode);
  const bool is_socket = S_ISSOCK(status.st_mode);
  if ((is_pipe || is_socket) && is_at_its_end(descriptor)) return {};
  const std::string_view kind = is_terminal ? "a terminal" : is_pipe ? "a pipe" : is_socket ? "a socket" : "a stream";
  // inotify hears nothing of a socket's `recv` or a device's `ioctl`.
  if (is_file || is_terminal || (is_pipe && inotify_hears_splice()))
    return watch_reads(path_of_descriptor(descriptor), fmt::format("{} ({})", name, kind));
  return fail(ErrorKind::unsupported, "Its {} is {}, and there is no telling what a run takes from that.", name, kind,
              advice("If the command does not need it, add {}</dev/null.", descriptor));
}

Result<void> CommandInput::watch_reads(const std::string& path, const std::string& name) {
  if (!inotify_) inotify_ = Descriptor(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  const int watch = inotify_ ? inotify_add_watch(inotify_.get(), path.c_str(), IN_ACCESS) : -1;
  if (watch < 0) return fail_errno("tell whether it reads from", name);
  streams_.try_emplace(watch, name);
  return {};
}

Result<void> CommandInput::check() const {
  // An event on a file that is no folder has no name after it.
  for (inotify_event event{}; inotify_ && read(inotify_.get(), &event, sizeof event) > 0;) {
    if ((event.mask & IN_ACCESS) != 0)
      return fail(ErrorKind::unsupported, "What was read from {} while it ran cannot be given again.",
                  streams_.at(event.wd), advice("Give it its input in a file."));
  }
  for (const File& file : files_) {
    if (S_ISREG(file.status.st_mode) && has_changed(file.descriptor, file.status))
      return fail(ErrorKind::unsupported, "The file on its {} has changed since the first run began.",
                  name_of_descriptor(file.descriptor));
  }
  return {};
}

void CommandInput::rewind() const {
  for (const File& file : files_) lseek(file.descriptor, file.offset, SEEK_SET);
  for (const auto& [descriptor, flags] : flags_) fcntl(descriptor, F_SETFL, flags);
}

}  // namespace probeline
