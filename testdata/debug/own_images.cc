// Prints `BUILD_ID PATH` for its own images, in a sandbox where any attempt to open a file kills it.
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstdio>

#include "probeline/build_id.h"

namespace {

void forbid_opening_files() {
  sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program{sizeof steps / sizeof steps[0], steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    err(1, "cannot enter the sandbox");
}

}  // namespace

int main() {
  forbid_opening_files();
  const auto images = probeline::own_mapped_images();
  if (!images) errx(1, "%s", images.error().message.c_str());
  for (const probeline::MappedImage& image : *images)
    std::printf("%s %s\n", image.build_id.c_str(), image.path.c_str());
}
