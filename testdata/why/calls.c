// Calls that are easy to mix up, and calls of a known length. `calls NAME` runs one scene, and writes the
// nanoseconds that it took to the file `elapsed`.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "helpers.h"

#define WHOLE __attribute__((noipa))

static volatile int sink;

static void sleep_ms(long count) { nanosleep(&(struct timespec){0, count * 1000000}, NULL); }

// Each level fails in another place than the level below, and only after that has returned.
WHOLE int descend(int depth) {
  if (depth == 0)  // bottom
    return -EINVAL;
  sink = descend(depth - 1);
  if (depth & 1)  // odd
    return -EINVAL;
  sched_yield();
  if (depth < 100)  // even
    return -EINVAL;
  return sink = 0;
}

static pthread_barrier_t all_inside;

// With one CPU, this fails and the thread stays.
static void change_cpu(void) {
  cpu_set_t other = {0};
  CPU_SET(!sched_getcpu(), &other);
  sched_setaffinity(0, sizeof other, &other);
}

// No thread returns before all have entered.
WHOLE int meet(long thread) {
  pthread_barrier_wait(&all_inside);
  if (thread == 0)  // first
    return -EBUSY;
  change_cpu();
  if (thread == 1)  // second
    return -EBUSY;
  sched_yield();
  if (thread == 2)  // third
    return -EBUSY;
  return sink = 0;
}

WHOLE int spin(int rounds) {
  for (int round = 0; round < rounds; ++round) sink = 0;
  if (sink != 1)  // after the loop
    return -EAGAIN;
  return sched_yield();
}

WHOLE int resize(int length) {
  const int error = take_length(length);
  if (error) return error;
  if (is_reserved(length))  // reserved
    return -EBUSY;
  return sched_yield();
}

WHOLE const char* look_up(int key) {
  if (key > 9)  // no such key
    return NULL;
  sched_yield();
  return "found";
}

WHOLE void nap(long before, long between) {  // nap starts
  sleep_ms(before);
  sink = 1;  // from
  if (between < 0) return;
  sleep_ms(between);
  sink = 2;  // to
}

WHOLE void nest(int depth) {
  sleep_ms(40);
  if (depth > 1) nest(depth - 1);
  sink = depth;
}

static inline __attribute__((always_inline)) int only_inlined(int number) { return sink > number ? -EDOM : 0; }

WHOLE int statements(int number) {
  // clang-format off
  sink = number; sink = number + 1; sink = number + 2;  // three statements
  // clang-format on
  return only_inlined(number);
}

WHOLE int halve(int number) {
  sleep_ms(number == 8 ? 100 : 0);  // halve sleeps
  return number / 2;
}

WHOLE int shrink(int number) {
  int rounds = 0;            // shrink starts
  while (number > 1) {       // shrink tests
    number = halve(number);  // shrink halves
    sink = ++rounds;         // shrink counts
  }
  return rounds;  // shrink returns
}

static void* meet_often(void* thread) {
  for (int round = 0; round < 25; ++round) meet((long)thread);
  return NULL;
}

static void* nap_once(void* thread) { return nap(0, 100 + 200 * (long)thread), NULL; }

static void run_threads(void* (*work)(void*), long count) {
  pthread_t threads[4];
  pthread_barrier_init(&all_inside, NULL, count);
  for (long index = 0; index < count; ++index) pthread_create(&threads[index], NULL, work, (void*)index);
  for (long index = 0; index < count; ++index) pthread_join(threads[index], NULL);
}

static void run_scene(const char* scene) {
  if (!strcmp(scene, "descend")) descend(5);
  if (!strcmp(scene, "meet")) run_threads(meet_often, 4);
  if (!strcmp(scene, "spin")) spin(70000);
  if (!strcmp(scene, "resize")) resize(-1), resize(101), resize(7);
  if (!strcmp(scene, "look_up")) look_up(1), look_up(10);
  if (!strcmp(scene, "naps")) nap(200, 20), nap(200, 20), nap(200, 20), nap(200, -1);
  if (!strcmp(scene, "overlapping_naps")) run_threads(nap_once, 2);
  if (!strcmp(scene, "nest")) nest(3);
  if (!strcmp(scene, "shrink")) shrink(1), shrink(4), shrink(1024);
  if (!strcmp(scene, "sleeps")) sleep_ms(50), sleep_ms(50), sleep_ms(300);
  if (!strcmp(scene, "statements")) statements(1), statements(2);
}

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int count, char** words) {
  const long start = now_ns();
  if (count > 1) run_scene(words[1]);
  const long end = now_ns();
  FILE* file = fopen("elapsed", "w");
  return !file || fprintf(file, "%ld\n", end - start) < 0;
}
