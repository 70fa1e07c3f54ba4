// A program that the kernel reports for its faults. Its argument names the case; ../card.h says how one is written.
#include <stdlib.h>
#include <string.h>

#define CASE(name, kind, needs) static void case_##name(void)

struct port {
  int number, speed;
};

struct adapter {
  char* name;
  struct port* uplink;
};

__attribute__((noipa)) static int uplink_speed(const struct adapter* adapter) {
  return adapter->uplink->speed / 8;  // program_reads_null
}

// logs: segfault at 4 |unhandled exception
// broken: adapter->uplink
CASE(program_reads_null, "segfault", "") { exit(uplink_speed(&(struct adapter){.name = "card3"})); }

__attribute__((noipa)) static void capitalize(struct adapter* adapter) {
  adapter->name[0] = 'C';  // program_writes_constant
}

// logs: segfault at .* error 7 |unhandled exception
// broken: adapter->name
CASE(program_writes_constant, "segfault", "") { capitalize(&(struct adapter){.name = "card3"}); }

int main(int count, char** arguments) {
  if (count != 2) return 2;
  if (strcmp(arguments[1], "program_reads_null") == 0) case_program_reads_null();
  if (strcmp(arguments[1], "program_writes_constant") == 0) case_program_writes_constant();
  return 0;
}
