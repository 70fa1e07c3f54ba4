// Runs every case once, as a user program.
#include "values.h"

int main(void) {
  run_all("from user");
  return 0;
}
