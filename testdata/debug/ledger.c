#include "ledger.h"

long deposits;

// main.c has a function of this name too; link-time optimization renames one or both.
static __attribute__((noinline)) void tally(long value) {  // @ledger_tally
  last_seen += value;
}

// `used` keeps the calling convention under link-time optimization.
__attribute__((noinline, used)) long deposit(struct account* account, long amount) {  // @deposit
  record(account->id);
  account->balance += amount;
  note(amount);  // @deposit_note
  tally(amount);
  record(deposits++);
  record(amount);  // @deposit_body
  return account->balance;
}
