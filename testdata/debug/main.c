#include "ledger.h"

volatile long last_seen;

static __attribute__((noinline)) void tally(long value) {  // @main_tally
  last_seen -= value;
}

__attribute__((noinline, used)) void record(long value) {  // @record
  last_seen ^= value;                                      // @record_body
}

int main(int count, char** words) {
  struct account account = {count, words[0][0]};
  note(count);  // @main_note
  tally(deposit(&account, count));
  return account.balance == 0;
}
