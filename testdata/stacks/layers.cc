// A stack with native, inlined, JIT and label frames. The comments that start with @ mark the lines that it shows.
#include "layers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "probeline/label.h"

#define NOINLINE __attribute__((noinline))

using probeline::Label;

extern char etext[];

NOINLINE static bool wait_for_input(int input) {
  char byte = 0;
  return read(input, &byte, 1) == 1;  // @wait_for_input
}

__attribute__((always_inline)) static inline bool parse(int input) {
  const Label label("parse body", "parser", "chapter one", Label::Privacy::is_public);  // @parse_label
  return wait_for_input(input);                                                         // @parse
}

NOINLINE static void called_from_script(int input) {
  { const Label ended("has ended", "parser"); }
  const Label label("run callback");  // @callback_label
  while (parse(input)) continue;      // @called_from_script
}

using Script = void(int input, void (*callback)(int));

/// Code as a JIT writes it: in anonymous memory, with a frame pointer, and named only by /tmp/perf-PID.map.
static Script* compile_script() {
#if defined(__x86_64__)
  // push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret
  const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#else
  // stp x29, x30, [sp, -16]!; mov x29, sp; blr x1; ldp x29, x30, [sp], 16; ret
  const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
  // If the program's segments leave a hole after its code, the page goes there.
  auto* page = static_cast<char*>(
      mmap(etext + 8192, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(page, code, sizeof code);
  __builtin___clear_cache(page, page + sizeof code);
  char path[32];
  std::snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = std::fopen(path, "w");
  std::fprintf(map, "%lx %zx script: on request\n", reinterpret_cast<unsigned long>(page), sizeof code);
  std::fclose(map);
  return reinterpret_cast<Script*>(page);
}

NOINLINE void serve(int input) {
  Script* script = compile_script();
  const Label label("serve request", "network", "/account?key=hunter2");  // @serve_label
  script(input, called_from_script);                                      // @serve
}
