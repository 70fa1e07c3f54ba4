// Which variable a name means: globals, statics, shadowed names and the scopes around an inlined function.
#include "values.h"

struct settings {
  int level;
  const char* name;
  short limits[3];
};

long data_global = 1001;
long bss_global;
const int rodata_global = 1003;
struct settings settings = {1004, "defaults", {1005, 1006, 1007}};
struct settings* settings_pointer = &settings;

// opaque.c has a static of this name,
static volatile int per_unit = 1008;
// and the kernel has a global of this one.
static volatile int panic_timeout = 1009;

int shadowed = 1;

NOINLINE void globals(void) {
  bss_global = 1002;
  clobber();
  HERE();  // at line: data_global == 1001; bss_global == 1002; rodata_global == 1003; other_unit_global == 7001
  HERE();  // at line: settings.level == 1004; settings.name:string == "defaults"; settings.limits[2] == 1007
  HERE();  // at line: settings_pointer->limits[1] == 1006; per_unit == 1008; panic_timeout == 1009
  opaque(per_unit + panic_timeout);
}

NOINLINE void first_static(void) {
  static int counter = 1101;
  escape(&counter);
  HERE();  // at line: counter == 1101
}

NOINLINE void second_static(void) {
  static int counter = 1102;
  escape(&counter);
  HERE();  // at line: counter == 1102
}

NOINLINE void address_of_global(void) {
  struct settings* known = &settings;
  const short* limit = &settings.limits[1];
  HERE();  // at line: known->level == 1004; limit[1] == 1007
}

NOINLINE void unshadowed(void) {
  HERE();  // at line: shadowed == 1
}

// at entry: shadowed == 2
NOINLINE void shadows(long shadowed) {
  HERE();  // at line: shadowed == 2
  {
    long shadowed = opaque(3);
    HERE();  // at line: shadowed == 3
    {
      long shadowed = opaque(4);
      HERE();  // at line: shadowed == 4
      opaque(shadowed);
    }
    HERE();  // at line: shadowed == 3
    opaque(shadowed);
  }
  HERE();  // at line: shadowed == 2
  opaque(shadowed);
}

// The inner variable is gone, and the outer one must not stand in for it.
NOINLINE void lost_shadow(long name) {
  {
    long name = opaque(1201);
    clobber();
    HERE();  // at line: name == 1201
  }
  opaque(name);
}

// In the helper, `shadowed` is the global, as it is to the compiler, although the caller has a local of that name.
static INLINE void helper(long both) {
  HERE();  // at line: both == 1301; only_in_caller == 1303; shadowed == 1
  opaque(both);
}

NOINLINE void helper_caller(long both, long only_in_caller, long shadowed) {
  helper(opaque(1301));  // at line: both == 1302
  HERE();                // at line: both == 1302; shadowed == 1304
  opaque(both + only_in_caller + shadowed);
}

void run_scopes(void) {
  globals();
  first_static();
  second_static();
  address_of_global();
  unshadowed();
  shadows(opaque(2));
  lost_shadow(opaque(1202));
  helper_caller(opaque(1302), opaque(1303), opaque(1304));
}
