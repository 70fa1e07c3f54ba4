// The cases of the module that breaks things on purpose. Writing a case's name to /proc/probeline_oops runs it.
#pragma once

#include <linux/slab.h>

// The last two are for the test, which reads them from the source: a regular expression for what the source calls the
// broken thing, and what is wrong with it.
#define CASE(name, broken, meaning) noinline void case_##name(void)

#define NEW(type) ((type*)hidden(kzalloc(sizeof(type), GFP_KERNEL)))
#define NOTHING hidden(NULL)
#define FREED hidden((void*)0x6b6b6b6b6b6b6b6b)
#define FAILED hidden(ERR_PTR(-ENOMEM))
#define UNLINKED hidden(LIST_POISON1)
#define USERS hidden((void*)0x7f1234560000)
#define GARBAGE hidden((void*)0x4142434445464748)

// The compiler must neither know the value nor leave out what is done with the result.
void* hidden(void* pointer);
extern volatile long sink;
#define KEEP(value) (sink = (long)(value))
