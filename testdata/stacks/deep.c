// usage: deep CALLS BYTES. Waits for its input under so many nested calls, each with so many bytes of stack.
#include <stdlib.h>
#include <unistd.h>

static void descend(int calls, int bytes) {
  char room[bytes];
  if (calls > 1) {
    descend(calls - 1, bytes);
  } else {
    read(STDIN_FILENO, room, 1);
  }
}

int main(int count, char** words) {
  if (count == 3) descend(atoi(words[1]), atoi(words[2]));
  return 0;
}
