#include "base/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/report.h"
#include "base/text.h"

namespace probeline {
namespace {

Result<pid_t> spawn(const std::vector<std::string>& command, const std::string& folder, const Descriptor& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, ReleaseWith<posix_spawn_file_actions_destroy>> owner(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, output.get(), stream);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  pid_t pid = 0;
  const int code = posix_spawnp(&pid, words.front(), &actions, nullptr, words.data(), environ);
  if (code != 0) return fail(code, "Cannot run {}: {}.", command.front(), describe_errno(code));
  return pid;
}

}  // namespace

Result<std::string> output_of(const std::vector<std::string>& command, const std::string& folder,
                              const std::function<bool()>& goes_on) {
  constexpr useconds_t tick = 10'000;
  const Descriptor output = TRY(file_in_memory("", command.front()));
  const pid_t pid = TRY(spawn(command, folder, output));
  int status = -1;
  for (unsigned ticks = 0; waitpid(pid, &status, WNOHANG) == 0; usleep(tick)) {
    if (++ticks % 10 != 0 || goes_on()) continue;
    kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    return interrupted();
  }
  lseek(output.get(), 0, SEEK_SET);
  std::string text = TRY(read_to_end(output, command.front()));
  if (status == 0) return text;
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, "\n")) lines.emplace_back(trim(line));
  return fail(EIO, "{} says: {}", command.front(), join(lines, " "));
}

}  // namespace probeline
