// A process whose main thread has the stack of layers.cc, beside a thread that never waits if there is an argument.
// That one outlives the main thread, which ends with its input.
#include <pthread.h>
#include <unistd.h>

#include "layers.h"
#include "probeline/label.h"

static void* spin(void* /*nothing*/) {
  const probeline::Label label("spin", "work", "\033[2J\"\n");
  pthread_setname_np(pthread_self(), "spin\033ner");
  for (;;) __asm__ volatile("");
}

int main(int count, char** /*words*/) {
  if (pthread_t spinner; count > 1) pthread_create(&spinner, nullptr, spin, nullptr);
  serve(STDIN_FILENO);
  if (count > 1) pthread_exit(nullptr);
  return 0;
}
