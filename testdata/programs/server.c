// A cold branch and an inlined helper, which perf cannot probe in a PIE.
#include <stdio.h>
#include <stdlib.h>

long requests;

__attribute__((cold, noinline)) void complain(int code) { fprintf(stderr, "bad request %d\n", code); }

static inline __attribute__((always_inline)) void log_request(int code) {  // @log_request
  printf("request %d\n", code);                                            // @log_body
}

__attribute__((noinline)) int serve(int code, const char* path) {  // @serve
  log_request(code);
  if (code < 0) {
    complain(code);  // @serve_cold
    exit(1);
  }
  requests += puts(path);  // @serve_puts
  return code;
}

int main(int argc, char** argv) { return serve(argc - 1, argv[0]); }
