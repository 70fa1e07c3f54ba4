#include "include/kernel.h"

static always_inline void below(long count);

static always_inline void above(long count) {  // @above
  emit(count * 3);                             // @above_first
  emit(count * 5);                             // @above_second
}

long read_file(long position, long count) {  // @read_file
  emit(position);                            // @read_first
  // @read_comment
  above(count);  // @read_above
  below(position);
  outer(count);  // @read_outer
  emit(same(count));
  emit(count - position);  // @read_last
  return count;
}

static always_inline void below(long count) {  // @below
  emit(count * 7);                             // @below_first
  emit(count * 9);                             // @below_second
}

long write_file(long count) {  // @write_file
  emit(count);
  above(count + 1);
  if (count < 0) {
    report_bug(count);  // @write_cold
    emit(-count);
    return -1;
  }
  return count;
}

long copy_through_locals(long count) {  // @copy_through_locals
  long first = count;
  long second = first;  // @copy_second
  long third = second;
  emit(third);
  return third;
}

long a_function_whose_name_is_seventy_characters_long_and_so_names_no_event(long count) { return count + 70; }
