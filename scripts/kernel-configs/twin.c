// The twin kernel's one addition: gcov's counters for a single system call. scripts/build-kernel includes this file at
// the end of the kernel's runtime for clang's gcov, so no line of the code that is judged moves.
//
// prctl(0x7477696e) marks the task's next system call. /proc/twin then has a line for each object file that ran:
//     PATH FUNCTION:COUNTER=COUNT,COUNTER=COUNT FUNCTION:COUNTER=COUNT...
// A function goes by its number in the object's .gcno file. It all assumes one CPU.
#include <asm/unistd.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/sort.h>
#include <linux/vmalloc.h>
#include <trace/events/syscalls.h>

#define UNCOUNTED __attribute__((no_profile_instrument_function))

enum { TWIN_MARK = 0x7477696e, TWIN_MAX_HITS = 1 << 17, TWIN_MAX_GAP = 32 };

struct twin_function {
  u64 *begin, *end;
  const char* object;
  u32 number;
};

struct twin_span {
  u64 *begin, *end;
};

struct twin_hit {
  const struct twin_function* function;
  u32 counter;
  u64 count;
};

static struct twin_function* twin_functions;
static struct twin_span* twin_spans;
static struct twin_hit* twin_hits;
static size_t twin_function_count, twin_span_count, twin_hit_count;
static pid_t twin_armed, twin_measured;

static UNCOUNTED const struct twin_function* twin_owner(const u64* word) {
  size_t low = 0, high = twin_function_count;

  while (low < high) {
    size_t middle = (low + high) / 2;

    if (word < twin_functions[middle].begin)
      high = middle;
    else if (word >= twin_functions[middle].end)
      low = middle + 1;
    else
      return &twin_functions[middle];
  }
  return NULL;
}

// Moves the counts into twin_hits. Nearly all of them are zero, so it skips eight at a time.
static UNCOUNTED void twin_collect(void) {
  const struct twin_function* owner = NULL;
  unsigned long flags;

  raw_local_irq_save(flags);
  twin_hit_count = 0;
  for (const struct twin_span* span = twin_spans; span < twin_spans + twin_span_count; span++) {
    for (u64 *word = span->begin, *end = span->end; word < end; word++) {
      while (word + 8 < end && !(word[0] | word[1] | word[2] | word[3] | word[4] | word[5] | word[6] | word[7]))
        word += 8;
      if (!*word) continue;
      if (!owner || word >= owner->end) owner = twin_owner(word);
      if (!owner) continue;
      if (twin_hit_count < TWIN_MAX_HITS)
        twin_hits[twin_hit_count++] = (struct twin_hit){owner, word - owner->begin, *word};
      *word = 0;
    }
  }
  raw_local_irq_restore(flags);
}

static UNCOUNTED void twin_enter(void* unused, struct pt_regs* registers, long number) {
  if (current->pid != twin_armed) return;
  twin_armed = 0;
  twin_measured = current->pid;
  twin_collect();
  twin_hit_count = 0;
}

static UNCOUNTED void twin_exit(void* unused, struct pt_regs* registers, long result) {
  if (current->pid == twin_measured) {
    twin_measured = 0;
    twin_collect();
  } else if (registers->orig_ax == __NR_prctl && registers->di == TWIN_MARK) {
    twin_armed = current->pid;
    twin_hit_count = 0;
    registers->ax = 0;
  }
}

static UNCOUNTED int twin_show(struct seq_file* file, void* unused) {
  const struct twin_function* last = NULL;

  for (const struct twin_hit* hit = twin_hits; hit < twin_hits + twin_hit_count; last = hit++->function) {
    if (!last || last->object != hit->function->object) {
      if (last) seq_putc(file, '\n');
      seq_puts(file, hit->function->object);
    }
    if (last != hit->function) seq_put_decimal_ull(file, " ", hit->function->number);
    seq_put_decimal_ull(file, last != hit->function ? ":" : ",", hit->counter);
    seq_put_decimal_ull(file, "=", hit->count);
  }
  if (last) seq_putc(file, '\n');
  return 0;
}

// A buffer that is large enough at once spares seq_file from printing everything again at each size.
static int twin_open(struct inode* inode, struct file* file) {
  return single_open_size(file, twin_show, NULL, PAGE_SIZE + twin_hit_count * 16);
}

static const struct proc_ops twin_operations = {
    .proc_open = twin_open, .proc_read = seq_read, .proc_release = single_release};

static UNCOUNTED int twin_compare(const void* left, const void* right) {
  const struct twin_function *a = left, *b = right;

  return (a->begin > b->begin) - (a->begin < b->begin);
}

static const char* twin_relative(const char* path) {
  const char* folder = strstr(path, "/objects/");

  return folder ? folder + strlen("/objects/") : path;
}

static int __init twin_init(void) {
  struct gcov_info* object;
  struct gcov_fn_info* function;
  size_t count = 0;

  list_for_each_entry(object, &clang_gcov_list, head) count += list_count_nodes(&object->functions);
  twin_functions = vmalloc(count * sizeof(*twin_functions));
  twin_spans = vmalloc(count * sizeof(*twin_spans));
  twin_hits = vmalloc(TWIN_MAX_HITS * sizeof(*twin_hits));
  if (!twin_functions || !twin_spans || !twin_hits) return -ENOMEM;

  list_for_each_entry(object, &clang_gcov_list, head) {
    const char* name = twin_relative(object->filename);

    list_for_each_entry(function, &object->functions, head) {
      u64* begin = function->counters;

      if (function->num_counters)
        twin_functions[twin_function_count++] =
            (struct twin_function){begin, begin + function->num_counters, name, function->ident};
    }
  }
  sort(twin_functions, twin_function_count, sizeof(*twin_functions), twin_compare, NULL);

  // Long spans are faster to scan. The words between two functions' counters have no owner, and are left alone.
  for (const struct twin_function* next = twin_functions; next < twin_functions + twin_function_count; next++) {
    if (!twin_span_count || next->begin > twin_spans[twin_span_count - 1].end + TWIN_MAX_GAP)
      twin_spans[twin_span_count++].begin = next->begin;
    twin_spans[twin_span_count - 1].end = next->end;
  }

  proc_create("twin", 0444, NULL, &twin_operations);
  return register_trace_sys_enter(twin_enter, NULL) ?: register_trace_sys_exit(twin_exit, NULL);
}
late_initcall(twin_init);
