// The ways to make a seed's call fail.
#pragma once

#include "seed.h"

struct mutation {
  char name[64];
  enum { SPOIL, CHANGE_STATE, SET, ADD, FLIP, REPLACE } action;
  int argument;
  // With a width, the mutation changes so many bytes of what the argument points to.
  int offset, width;
  long value;
  long (*replace)(long valid);
  void (*change_state)(void);
};

// The list ends with a mutation that has no name. It lasts until the next call.
const struct mutation* mutations_of(const struct seed* seed);

void apply_mutation(const struct mutation* mutation, long* arguments);

// A spoiler's name is a phrase, and a case's has hyphens for its spaces.
bool is_spoiler_of(const struct mutation* mutation, const char* phrase);
