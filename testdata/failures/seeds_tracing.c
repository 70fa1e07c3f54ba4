// Seeds of performance counters and BPF maps. None attaches a program, so none gets in the way of `probe`.
#include "seed.h"

#include <linux/bpf.h>
#include <linux/perf_event.h>

static struct perf_event_attr* counting(void) {
  struct perf_event_attr* attributes = calloc(1, PAGE);
  *attributes = (struct perf_event_attr){PERF_TYPE_SOFTWARE, sizeof *attributes, PERF_COUNT_SW_DUMMY, .disabled = 1};
  return attributes;
}

static int counter_of(struct perf_event_attr* attributes, int pid, int group) {
  return must(syscall(SYS_perf_event_open, attributes, pid, -1, group, 0));
}

static int counter(void) { return counter_of(counting(), 0, -1); }

SEED(perf_event_open, perf_event_open, "w12 i l c f3 L") {
  struct perf_event_attr* attributes = counting();
  if (spoiled("high frequency")) attributes->freq = 1, attributes->sample_freq = 1 << 30;
  if (spoiled("no branches")) attributes->sample_type = PERF_SAMPLE_BRANCH_STACK;
  if (spoiled("unknown branches"))
    attributes->sample_type = PERF_SAMPLE_BRANCH_STACK, attributes->branch_sample_type = -1;
  if (spoiled("odd stack")) attributes->sample_type = PERF_SAMPLE_STACK_USER, attributes->sample_stack_user = 1;
  if (spoiled("deep stack")) attributes->sample_type = PERF_SAMPLE_STACK_USER, attributes->sample_stack_user = 1 << 20;
  if (spoiled("two weights")) attributes->sample_type = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;
  if (spoiled("threads without inheriting")) attributes->inherit_thread = 1;
  if (spoiled("enabled and removed")) attributes->enable_on_exec = attributes->remove_on_exec = 1;
  if (spoiled("trap that stays")) attributes->sigtrap = 1;
  if (spoiled("unknown clock")) attributes->use_clockid = 1, attributes->clockid = 99;
  if (spoiled("inherited reads")) attributes->inherit = 1, attributes->sample_type = PERF_SAMPLE_READ;
  if (spoiled("long chains")) attributes->sample_type = PERF_SAMPLE_CALLCHAIN, attributes->sample_max_stack = 9999;
  if (spoiled("auxiliary output")) attributes->aux_output = 1;
  if (spoiled("unknown field")) attributes->size = PAGE, ((char*)attributes)[PAGE - 1] = 1;
  if (spoiled("no task and no processor")) CALL(attributes, -1, -1, -1, 0);
  CALL(attributes, 0, -1, -1, 0);
}
SEED(perf_group, perf_event_open, "-") {
  struct perf_event_attr* attributes = counting();
  int group = counter();
  if (spoiled("not the leader")) group = counter_of(counting(), 0, group);
  if (spoiled("other task")) group = counter_of(counting(), sleeper(), -1);
  if (spoiled("pinned")) attributes->pinned = 1;
  if (spoiled("inheriting")) attributes->inherit = 1;
  if (spoiled("other clock")) attributes->use_clockid = 1, attributes->clockid = CLOCK_MONOTONIC;
  CALL(attributes, 0, spoiled("other processor") ? 0 : -1, group, 0);
}
SEED(perf_request, ioctl, "- e1") {
  int fd = counter();
  if (spoiled("refresh")) CALL(fd, PERF_EVENT_IOC_REFRESH, 1);
  if (spoiled("period")) CALL(fd, PERF_EVENT_IOC_PERIOD, LONG(1));
  if (spoiled("unmapped period")) CALL(fd, PERF_EVENT_IOC_PERIOD, UNMAPPED);
  if (spoiled("unmapped id")) CALL(fd, PERF_EVENT_IOC_ID, UNMAPPED);
  if (spoiled("output to itself")) CALL(fd, PERF_EVENT_IOC_SET_OUTPUT, fd);
  if (spoiled("output without a buffer")) CALL(fd, PERF_EVENT_IOC_SET_OUTPUT, counter());
  if (spoiled("output to a file")) CALL(fd, PERF_EVENT_IOC_SET_OUTPUT, 1);
  if (spoiled("filter")) CALL(fd, PERF_EVENT_IOC_SET_FILTER, "x");
  if (spoiled("pause")) CALL(fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1);
  if (spoiled("query")) CALL(fd, PERF_EVENT_IOC_QUERY_BPF, buffer);
  if (spoiled("modify")) CALL(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, counting());
  CALL(fd, PERF_EVENT_IOC_RESET, 0);
}
SEED(read_counter, read, "- p l") { CALL(counter(), buffer, 8); }
SEED(map_counter, mmap, "- - - f2") {
  struct perf_event_attr* attributes = counting();
  attributes->inherit = spoiled("inheriting");
  int fd = counter_of(attributes, 0, -1);
  if (spoiled("other size")) must(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0));
  if (spoiled("private")) CALL(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
  if (spoiled("odd size")) CALL(NULL, 4 * PAGE, PROT_READ, MAP_SHARED, fd, 0);
  CALL(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, spoiled("offset") ? PAGE : 0);
}

static int map(int type) { return must(syscall(SYS_bpf, BPF_MAP_CREATE, INTS(type, 4, 8, 1), 16)); }

static union bpf_attr* element(int fd, int key) {
  union bpf_attr* attributes = calloc(1, sizeof *attributes);
  *attributes = (union bpf_attr){.map_fd = fd, .key = (long)memcpy(malloc(4), &key, 4), .value = (long)buffer};
  return attributes;
}

static int filled_hash(void) {
  int fd = map(BPF_MAP_TYPE_HASH);
  must(syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, element(fd, 0), 32));
  return fd;
}

SEED(create_hash, bpf, "e1 w8 l L") { CALL(BPF_MAP_CREATE, INTS(BPF_MAP_TYPE_HASH, 4, 8, 1, 0, 0, 0, 0), 32); }
SEED(create_array, bpf, "- w5") { CALL(BPF_MAP_CREATE, INTS(BPF_MAP_TYPE_ARRAY, 4, 8, 1, 0), 20); }
SEED(create_queue, bpf, "- w5") { CALL(BPF_MAP_CREATE, INTS(BPF_MAP_TYPE_QUEUE, 0, 8, 1, 0), 20); }
SEED(create_ring, bpf, "- w5") { CALL(BPF_MAP_CREATE, INTS(BPF_MAP_TYPE_RINGBUF, 0, 0, PAGE, 0), 20); }
SEED(create_trie, bpf, "- w5") { CALL(BPF_MAP_CREATE, INTS(BPF_MAP_TYPE_LPM_TRIE, 8, 8, 1, BPF_F_NO_PREALLOC), 20); }
SEED(look_up, bpf, "- q4") { CALL(BPF_MAP_LOOKUP_ELEM, element(filled_hash(), spoiled("missing")), 32); }
SEED(update_hash, bpf, "- q4") {
  int fd = filled_hash();
  if (spoiled("frozen")) must(syscall(SYS_bpf, BPF_MAP_FREEZE, &fd, 4));
  CALL(BPF_MAP_UPDATE_ELEM, element(spoiled("file") ? 1 : fd, spoiled("full")), 32);
}
SEED(update_array, bpf, "- q4") {
  union bpf_attr* attributes = element(map(BPF_MAP_TYPE_ARRAY), spoiled("beyond the end"));
  if (spoiled("deleting")) attributes->value = 0;
  CALL(spoiled("deleting") ? BPF_MAP_DELETE_ELEM : BPF_MAP_UPDATE_ELEM, attributes, 32);
}
SEED(delete_element, bpf, "- q3") { CALL(BPF_MAP_DELETE_ELEM, element(filled_hash(), spoiled("missing")), 16); }
SEED(next_key, bpf, "- q4") { CALL(BPF_MAP_GET_NEXT_KEY, element(filled_hash(), !spoiled("last")), 32); }
SEED(freeze_map, bpf, "- w2") {
  int fd = filled_hash();
  if (spoiled("twice")) must(syscall(SYS_bpf, BPF_MAP_FREEZE, &fd, 4));
  CALL(BPF_MAP_FREEZE, INTS(fd, 0), 8);
}
SEED(describe_map, bpf, "- w4") {
  if (spoiled("pin outside its file system")) CALL(BPF_OBJ_PIN, LONGS((long)"new", filled_hash()), 16);
  if (spoiled("get a file")) CALL(BPF_OBJ_GET, LONGS((long)"file", 0), 16);
  if (spoiled("missing id")) CALL(BPF_MAP_GET_FD_BY_ID, INT(1 << 30), 4);
  if (spoiled("no next id")) CALL(BPF_MAP_GET_NEXT_ID, INT(1 << 30), 4);
  CALL(BPF_OBJ_GET_INFO_BY_FD, LONGS(filled_hash() | 8L << 32, (long)buffer), 16);
}
SEED(load_program, bpf, "- w8") {
  struct bpf_insn code[] = {{BPF_ALU64 | BPF_MOV | BPF_K}, {BPF_JMP | BPF_EXIT}};
  if (spoiled("unknown instruction")) code[0].code = 0xff;
  if (spoiled("unset register")) code[0] = (struct bpf_insn){BPF_ALU64 | BPF_MOV | BPF_X, 0, 5};
  if (spoiled("frame pointer")) code[0].dst_reg = 10;
  if (spoiled("reserved field")) code[0].off = 1;
  if (spoiled("far jump")) code[0] = (struct bpf_insn){BPF_JMP | BPF_JA, .off = 9};
  if (spoiled("no exit")) code[1] = code[0];
  if (spoiled("unreachable")) code[0] = code[1];
  if (spoiled("unknown helper")) code[0] = (struct bpf_insn){BPF_JMP | BPF_CALL, .imm = 9999};
  CALL(BPF_PROG_LOAD, LONGS(BPF_PROG_TYPE_SOCKET_FILTER | 2L << 32, (long)code, (long)"", 0), 32);
}
