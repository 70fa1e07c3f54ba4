#include "tracefs/tracefs.h"

#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "base/text.h"
#include "image/host.h"

namespace probeline {
namespace {

/// The events that are left of a plain folder's log of additions and deletions.
class Replay {
 public:
  void add(Installed entry) {
    by_event_[entry.line.event].push_back(entries_.size());
    entries_.emplace_back(std::move(entry));
  }

  /// `[GROUP/]EVENT [LOCATION]` or `GROUP/`
  void remove(std::string_view text) {
    const auto words = split(text);
    if (words.empty()) return;
    const std::size_t slash = words[0].find('/');
    const std::string_view group = slash == std::string_view::npos ? "" : words[0].substr(0, slash);
    const std::string event(words[0].substr(slash + 1));
    const auto remove_from = [&](std::vector<std::size_t>& indexes) {
      std::erase_if(indexes, [&](std::size_t index) {
        const EventLine& line = entries_[index]->line;
        if ((group.empty() || group == line.group) && (words.size() == 1 || words[1] == line.location))
          entries_[index].reset();
        return !entries_[index];
      });
    };
    if (!event.empty()) return remove_from(by_event_[event]);
    for (auto& [name, indexes] : by_event_) remove_from(indexes);
  }

  std::vector<Installed> finish() {
    std::vector<Installed> left;
    for (std::optional<Installed>& entry : entries_) {
      if (entry) left.push_back(std::move(*entry));
    }
    return left;
  }

 private:
  std::vector<std::optional<Installed>> entries_;
  std::map<std::string, std::vector<std::size_t>> by_event_;
};

}  // namespace

Tracefs::Tracefs(const std::string& given) : path_(given) {
  if (path_.empty()) path_ = environment("TRACEFS_PATH");
  if (const std::string debugfs = environment("DEBUGFS_PATH"); path_.empty() && !debugfs.empty())
    path_ = debugfs + "/tracing";
  is_given_ = !path_.empty();
  if (!is_given_) path_ = tracefs_mount_point();
  is_plain_folder_ = is_given_ && !is_tracefs(path_) && !real_path(path_).starts_with("/sys/");
}

Result<void> Tracefs::require() {
  if (is_plain_folder_) {
    if (is_directory(path_)) return {};
    return fail(ErrorKind::not_found, "The tracefs folder {} {}.", path_,
                is_absent(path_) ? "does not exist" : "cannot be opened");
  }
  if (is_given_ ? is_tracefs(path_) : ensure_tracefs_at(path_)) return {};
  if (geteuid() != 0)
    return fail(ErrorKind::needs_root, "No permission to use tracefs at {}. Please run this command again with sudo.",
                path_);
  return fail(ErrorKind::not_found, "tracefs is not mounted at {0}. Try: mount -t tracefs nodev {0}", path_);
}

Features Tracefs::features() const {
  const std::string readme = read_or_empty("README");
  return {.has_readme = !readme.empty(),
          .hex_types = contains(readme, "x8/16/32/64,"),
          .multi_probe_events = contains(readme, "Create/append/"),
          .immediates = contains(readme, "imm-value,"),
          .return_offsets = contains(readme, "place (kretprobe): "),
          .user_memory = contains(readme, "u]<offset>"),
          .semaphores = contains(readme, "ref_ctr_offset")};
}

std::string Tracefs::events_file(ProbeKind kind) const {
  return path_ + (kind == ProbeKind::user ? "/uprobe_events" : "/kprobe_events");
}

Failure Tracefs::explain(const Error& error, ProbeKind kind) const {
  if (is_plain_folder_) return fail(error);
  if (error.code == ENOENT)
    return fail(ErrorKind::unsupported, "{} does not exist: the kernel lacks CONFIG_{}PROBE_EVENTS.", events_file(kind),
                kind == ProbeKind::user ? 'U' : 'K');
  if (error.code == EPERM && is_locked_down())
    return fail(ErrorKind::forbidden, "The kernel is locked down, which forbids probes and tracefs.");
  if (error.code == EPERM && geteuid() == 0)
    return fail(ErrorKind::forbidden, "No permission to use {}, even as root. The kernel may be locked down.",
                events_file(kind));
  if (error.code == EACCES)
    return fail(ErrorKind::needs_root, "No permission to use {}. Please run this command again with sudo.",
                events_file(kind));
  return fail(error);
}

Result<std::vector<Installed>> Tracefs::read(ProbeKind kind,
                                             const std::function<void(const std::string&)>& on_stray) const {
  Replay replay;
  const auto text = read_file(events_file(kind));
  // Under lockdown the kernel never creates the files.
  if (!text && text.error().code == ENOENT && !is_plain_folder_ && is_locked_down())
    return explain(make_error(EPERM, ""), kind);
  if (!text && text.error().code == ENOENT) return replay.finish();
  if (!text) return explain(text.error(), kind);
  if (contains(*text, std::string_view("\0", 1)))
    return fail(ErrorKind::invalid, "{} is not plain text; save it as UTF-8.", events_file(kind));
  for (std::string_view line : split_lines(*text)) {
    line = trim(line);
    if (auto parsed = parse_event_line(line)) {
      replay.add({std::string(line), std::move(*parsed)});
    } else if (consume(line, "-:")) {
      replay.remove(line);
    } else if (on_stray && !line.empty() && !line.starts_with('#')) {
      on_stray(std::string(line));
    }
  }
  return replay.finish();
}

std::vector<OtherEvent> Tracefs::other_events() const {
  static const std::map<char, std::string> kinds{
      {'f', "fprobe"}, {'t', "tprobe"}, {'e', "eprobe"}, {'s', "synthetic"}, {'u', "user"}};
  std::vector<OtherEvent> events;
  const std::string text = read_or_empty("dynamic_events");
  for (const std::string_view line : split_lines(text)) {
    const auto words = split(line);
    const auto kind = words.empty() || !contains(words[0], ":") ? kinds.end() : kinds.find(words[0].front());
    if (kind == kinds.end()) continue;
    const std::string_view name = words[0].substr(words[0].find(':') + 1);
    EventLine event{.group = std::string(contains(name, "/") ? before_any(name, "/") : "user_events"),
                    .event = std::string(name.substr(name.find('/') + 1))};
    // A synthetic or user event has no place, and its fields are C declarations.
    if (contains_any(words[0].substr(0, 1), "fte") && words.size() > 1) {
      event.location = words[1];
      event.arguments.assign(words.begin() + 2, words.end());
    } else {
      for (const std::string_view field : split(trim(line).substr(words[0].size()), ";"))
        event.arguments.emplace_back(trim(field));
    }
    events.push_back({kind->second, std::move(event)});
  }
  return events;
}

// An entry is `[TIME] SOURCE: error: REASON`, then `  Command: LINE`. Every tool's errors go to the same log.
std::string Tracefs::logged_reason(const std::string& line) const {
  const std::string log = read_or_empty("error_log");
  const auto lines = split_lines(log);
  for (std::size_t index = lines.size(); index-- > 1;) {
    std::string_view command = trim(lines[index]);
    constexpr std::string_view mark = "error: ";
    const std::size_t reason = lines[index - 1].find(mark);
    if (consume(command, "Command: ") && command == line && reason != std::string_view::npos) {
      return std::string(lines[index - 1].substr(reason + mark.size()));
    }
  }
  return "";
}

Result<void> Tracefs::write(ProbeKind kind, const std::string& line) {
  // Never O_TRUNC: that deletes every tool's probes.
  const auto file = open_file(events_file(kind), O_WRONLY | O_APPEND | (is_plain_folder_ ? O_CREAT : 0));
  if (!file) return explain(file.error(), kind);
  // A saved file may lack its last newline.
  const off_t size = is_plain_folder_ ? lseek(file->get(), 0, SEEK_END) : 0;
  char last = '\n';
  if (size > 0) pread(open_file(events_file(kind), O_RDONLY).value_or(Descriptor()).get(), &last, 1, size - 1);
  const std::string text = fmt::format("{}{}\n", last == '\n' ? "" : "\n", line);
  errno = ENOSPC;
  if (::write(file->get(), text.data(), text.size()) == std::ssize(text)) return {};
  const int code = errno;
  Error error = make_error(code, "Failed to write event: {}", describe_errno(code), advice("{}", line));
  if (const std::string reason = logged_reason(line); !reason.empty()) add_advice(error, "The kernel says: {}", reason);
  return fail(error);
}

}  // namespace probeline
