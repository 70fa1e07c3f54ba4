// Runs a command while each of some raw tracepoints has a BPF program that does nothing. Only for the guest.
// usage: empty_programs TRACEPOINT... -- COMMAND...
#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char** arguments) {
  const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
  int index = 1, status = 0;
  for (; index < count && strcmp(arguments[index], "--") != 0; ++index) {
    if (bpf_raw_tracepoint_open(arguments[index],
                                bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", nothing, 2, NULL)) < 0)
      return perror(arguments[index]), 1;
  }
  if (index + 1 >= count) return 2;
  if (fork() == 0) return execvp(arguments[index + 1], arguments + index + 1), 127;
  wait(&status);
  return status != 0;
}
