#include "bpf/temporary_events.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>

#include "base/directory_lock.h"
#include "base/path.h"
#include "base/report.h"
#include "base/text.h"
#include "image/host.h"

namespace probeline::bpf {
namespace {

constexpr std::string_view group = "probeline_temporary";

/// It does not allocate, so the child of a threaded process can call it. False if the event is in use.
template <class Suffix>
bool remove_event(const Descriptor& definitions, std::string_view name, const Suffix& suffix) {
  std::array<char, 160> line;
  const char* end = fmt::format_to_n(line.data(), line.size(), "-:{}/{}{}\n", group, name, suffix).out;
  return write(definitions.get(), line.data(), static_cast<std::size_t>(end - line.data())) > 0 || errno != EBUSY;
}

// Each run has a number, which is in the names of its events. For as long as the run or its janitor lives, it holds a
// lock on that byte of dynamic_events. Process ids would not do, since they repeat across PID namespaces.
struct flock byte_of_run(std::uint32_t run) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = run, .l_len = 1};
}

bool has_owner(const Descriptor& definitions, std::string_view event) {
  const auto words = split(event, "_");
  struct flock byte = byte_of_run(static_cast<std::uint32_t>(words.size() == 3 ? parse_hex(words[1]).value_or(0) : 0));
  return fcntl(definitions.get(), F_OFD_GETLK, &byte) != 0 || byte.l_type != F_UNLCK;
}

/// Where tracefs is not mounted, as in a container that was started anew, this is a mount that nobody else sees.
Descriptor open_tracefs() {
  const std::string folder = tracefs_mount_point();
  if (is_tracefs(folder)) return open_file(folder, O_PATH).value_or(Descriptor());
  const Descriptor context(static_cast<int>(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  if (!context || syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return {};
  return Descriptor(static_cast<int>(syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, 0)));
}

}  // namespace

void remove_leftover_events(const Options& options) {
  const Descriptor tracefs = open_tracefs();
  const std::string folder = fmt::format("/proc/self/fd/{}", tracefs.get());
  const auto definitions = open_file(folder + "/dynamic_events", O_WRONLY | O_APPEND);
  if (!definitions) return;
  std::size_t removed = 0;
  for (const std::string& path : list_directory(fmt::format("{}/events/{}", folder, group))) {
    const std::string_view event = base_name(path);
    if (is_directory(path) && !has_owner(*definitions, event) && remove_event(*definitions, event, "")) ++removed;
  }
  if (removed != 0) note(options, "Removed {} that a killed trace had left in tracefs.", counted(removed, "event"));
}

Result<std::unique_ptr<TemporaryEvents>> TemporaryEvents::open() {
  auto events = std::make_unique<TemporaryEvents>();
  events->folder_ = tracefs_mount_point();
  if (!ensure_tracefs_at(events->folder_)) return fail_errno("mount tracefs at", events->folder_);
  events->definitions_ = TRY(open_file(events->folder_ + "/dynamic_events", O_WRONLY | O_APPEND));
  const std::uint32_t run = std::random_device()();
  if (struct flock byte = byte_of_run(run); fcntl(events->definitions_.get(), F_OFD_SETLK, &byte) != 0)
    return fail_errno("lock a part of", events->folder_ + "/dynamic_events");
  // kprobe_profile leaves the group out.
  events->prefix_ = fmt::format("probeline_{:08x}_", run);
  TRY(events->start_janitor());
  return events;
}

TemporaryEvents::~TemporaryEvents() {
  remove_own();
  if (janitor_ == 0) return;
  kill(janitor_, SIGKILL);
  waitpid(janitor_, nullptr, 0);
}

// A dying process closes its descriptors in no set order, and a task's inherited events go a little after it.
void TemporaryEvents::remove_own() const {
  constexpr timespec pause{.tv_nsec = 20'000'000};
  for (std::size_t number = 0; number < count_; ++number) {
    for (int tries = 0; tries < 1500 && !remove_event(definitions_, prefix_, number); ++tries)
      nanosleep(&pause, nullptr);
  }
}

Result<void> TemporaryEvents::start_janitor() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno("start", "a process");
  channel_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  const int pid = fork();
  if (pid < 0) return fail_errno("start", "a process");
  if (pid == 0) be_janitor(far_end.get());
  janitor_ = pid;
  return {};
}

// It hears a byte for each event, and the end of the channel when its parent is gone. What is aimed at the parent's
// name or process group must miss it.
void TemporaryEvents::be_janitor(int channel) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, janitor_name);
  const auto low = static_cast<unsigned>(std::min(channel, definitions_.get()));
  const auto high = static_cast<unsigned>(std::max(channel, definitions_.get()));
  if (low > 0) close_range(0, low - 1, 0);
  close_range(low + 1, high - 1, 0);
  close_range(high + 1, UINT32_MAX, 0);
  for (char byte = 0; read(channel, &byte, 1) == 1;) ++count_;
  remove_own();
  _exit(0);
}

Result<TemporaryEvents::Event> TemporaryEvents::reserve(const Options& options) {
  Descriptor lock = TRY(lock_directory(folder_, Sharing::shared, options));
  send(channel_.get(), "e", 1, MSG_NOSIGNAL);
  return Event{fmt::format("{}{}", prefix_, count_++), std::move(lock)};
}

Result<void> TemporaryEvents::add_probe(const Event& event, std::string_view kind, std::string_view location) const {
  const std::string line = fmt::format("{}:{}/{} {}\n", kind, group, event.name, location);
  if (write(definitions_.get(), line.data(), line.size()) < 0)
    return fail(ErrorKind::bad_instruction, "tracefs says: {}.", describe_errno(errno));
  return {};
}

Result<std::uint64_t> TemporaryEvents::id_of(const Event& event) const {
  return parse_decimal(trim(TRY(read_file(fmt::format("{}/events/{}/{}/id", folder_, group, event.name))))).value_or(0);
}

void TemporaryEvents::remove(std::string_view name) const { remove_event(definitions_, name, ""); }

TemporaryEvents::Profile TemporaryEvents::profile_of(std::string_view name) const {
  const std::string profile = read_file(folder_ + "/kprobe_profile").value_or("");
  Profile sum;
  for (const std::string_view line : split_lines(profile)) {
    const auto words = contains(line, name) ? split(line) : std::vector<std::string_view>();
    if (words.size() != 3 || words[0] != name) continue;
    sum.hits += parse_decimal(words[1]).value_or(0);
    sum.misses += parse_decimal(words[2]).value_or(0);
  }
  return sum;
}

}  // namespace probeline::bpf
