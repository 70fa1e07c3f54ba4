// usage: sleepers COUNT SECONDS     That many threads are all asleep at once.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t start;

static void* nap(void* seconds) {
  pthread_barrier_wait(&start);
  sleep(atoi(seconds));
  return NULL;
}

int main(int count, char** words) {
  pthread_t threads[1000];
  if (count != 3) return 2;
  const int total = atoi(words[1]);
  pthread_barrier_init(&start, NULL, total);
  for (int index = 0; index < total; ++index) pthread_create(&threads[index], NULL, nap, words[2]);
  for (int index = 0; index < total; ++index) pthread_join(threads[index], NULL);
}
