// The lines by which a case logs what a reader of its dump should find. Nothing changes after it was logged.
#pragma once

#include <linux/printk.h>

#include "cases.h"

#define IS_POINTER(value) (__builtin_classify_type(value) == __builtin_classify_type((void*)0))
#define TELL(what, name, value) \
  printk(IS_POINTER(value) ? KERN_ERR "truth: %s %s=0x%lx\n" : KERN_ERR "truth: %s %s=%ld\n", what, name, (long)(value))

// A variable of this function, or a member of one that is a structure.
#define VARIABLE(name) TELL(__func__, #name, name)

// The pointer to the structure that holds the bad value. It has the same name in every frame.
#define OBJECT(pointer) TELL("object", #pointer, pointer)
#define MEMBER(member) (TELL("member", #member, member), TELL("address", #member, &(member)))
#define TEXT_MEMBER(member) pr_err("truth: member %s=\"%s\"\n", #member, member)
#define CULPRIT(member) TELL("culprit", #member, member)

// The module's innermost line in the stack of the crash.
#define NEXT_LINE_CRASHES() pr_err("truth: blames %s=%s:%d\n", __func__, kbasename(__FILE__), __LINE__ + 1)

// A number that the compiler cannot fold into the callees.
#define NUMBER(value) ((long)hidden((void*)(value)))
