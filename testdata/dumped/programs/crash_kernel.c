// Loads the kernel that a panic starts, as kdump does, so that the guest needs no kexec-tools.
// usage: crash_kernel VMLINUZ KERNEL_ARGUMENTS
#include <fcntl.h>
#include <linux/kexec.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char** arguments) {
  // Anywhere else, this would replace a real machine's crash kernel.
  if (count != 3 || access("/proc/probeline_oops", F_OK) != 0) {
    fputs("crash_kernel runs only inside the guest; see scripts/dump-guest\n", stderr);
    return 2;
  }
  if (syscall(SYS_kexec_file_load, open(arguments[1], O_RDONLY), -1, strlen(arguments[2]) + 1, arguments[2],
              KEXEC_FILE_ON_CRASH | KEXEC_FILE_NO_INITRAMFS) != 0) {
    perror("kexec_file_load");
    return 1;
  }
  return 0;
}
