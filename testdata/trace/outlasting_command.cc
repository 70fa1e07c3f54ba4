// What a user of the library is left with when the command outlasts its trace.
// usage: outlasting_command told | untold
#include <fcntl.h>
#include <probeline/trace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>

namespace {

bool has_child() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

int main(int count, char** words) {
  // The command reads until this program closes the pipe, which it does only once it has its results.
  int ends[2];
  if (count != 2 || pipe2(ends, O_CLOEXEC) != 0) return 2;
  dup2(ends[0], STDIN_FILENO);

  int left = 0;
  probeline::TraceScope scope{.command = {"sh", "-c", "mkdir made && rmdir made; cat; exit 7"}, .max_hits = 1};
  if (std::string_view(words[1]) == "told") scope.on_command_left = [&](int pid) { left = pid; };
  probeline::Session session;
  const auto summary = probeline::trace(session, {{{}, "vfs_rmdir"}}, scope, [](const probeline::Hit&) {});
  if (!summary) return 1;
  std::printf("hits=%lu has_status=%d", summary->hits, summary->exit_status.has_value());

  close(ends[1]);
  if (int status = 0; left != 0 && waitpid(left, &status, 0) == left) std::printf(" status=%d", WEXITSTATUS(status));
  for (int tries = 0; tries < 600 && has_child(); ++tries) usleep(50000);
  std::printf(" has_child=%d\n", has_child());
  return 0;
}
