// usage: hold_fexit FUNCTION COMMAND...
//
// Runs the command while an fexit program is on a function of the kernel, as another tracing tool would have one.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include "scenes.h"

int main(int count, char** words) {
  require(count > 2, "a function and a command");
  const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
  LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FEXIT,
              .attach_btf_id = libbpf_find_vmlinux_btf_id(words[1], BPF_TRACE_FEXIT));
  const int link = bpf_raw_tracepoint_open(NULL, bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", code, 2, &options));
  require(link >= 0, "an fexit program");
  fcntl(link, F_SETFD, 0);
  execvp(words[2], words + 2);
  return 127;
}
