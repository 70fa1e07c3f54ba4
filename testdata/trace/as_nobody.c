// Runs a command without root's privileges.
#include <unistd.h>

int main(int count, char** words) {
  if (count > 1 && setgid(65534) == 0 && setuid(65534) == 0) execvp(words[1], words + 1);
  return 127;
}
