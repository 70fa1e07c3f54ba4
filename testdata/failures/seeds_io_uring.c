// Seeds that set up an io_uring and register things with it.
#include "seed.h"

#include <linux/io_uring.h>

// These are newer than some headers.
enum { OWN_MEMORY = 1 << 14, NO_DESCRIPTOR = 1 << 15, REGISTER_CLOCK = 29, CLONE_BUFFERS = 30 };

static int ring_with(int flags) {
  return must(syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){.flags = flags}));
}

static int ring(void) { return ring_with(0); }

static int registered(int fd, int operation, void* data, int count) {
  must(syscall(SYS_io_uring_register, fd, operation, data, count));
  return fd;
}

static int with_files(void) { return registered(ring(), IORING_REGISTER_FILES, INTS(1, 1), 2); }
static int with_buffers(void) { return registered(ring(), IORING_REGISTER_BUFFERS, VECTOR(pages(1), PAGE), 1); }

SEED(io_uring_setup, io_uring_setup, "l p L") {
  struct io_uring_params parameters = {};
  if (spoiled("reserved")) parameters.resv[0] = 1;
  if (spoiled("unknown flag")) parameters.flags = 1 << 30;
  if (spoiled("no completions")) parameters.flags = IORING_SETUP_CQSIZE;
  if (spoiled("few completions")) parameters.flags = IORING_SETUP_CQSIZE, parameters.cq_entries = 1;
  if (spoiled("many completions")) parameters.flags = IORING_SETUP_CQSIZE, parameters.cq_entries = 1 << 20;
  if (spoiled("affinity without polling")) parameters.flags = IORING_SETUP_SQ_AFF;
  if (spoiled("missing processor"))
    parameters.flags = IORING_SETUP_SQ_AFF | IORING_SETUP_SQPOLL, parameters.sq_thread_cpu = 9999;
  if (spoiled("polling and cooperative")) parameters.flags = IORING_SETUP_SQPOLL | IORING_SETUP_COOP_TASKRUN;
  if (spoiled("task flag alone")) parameters.flags = IORING_SETUP_TASKRUN_FLAG;
  if (spoiled("deferred without one issuer")) parameters.flags = IORING_SETUP_DEFER_TASKRUN;
  if (spoiled("attached to nothing")) parameters.flags = IORING_SETUP_ATTACH_WQ, parameters.wq_fd = CLOSED;
  if (spoiled("attached to a file")) parameters.flags = IORING_SETUP_ATTACH_WQ, parameters.wq_fd = 1;
  if (spoiled("own memory at null")) parameters.flags = OWN_MEMORY;
  if (spoiled("no descriptor without own memory")) parameters.flags = NO_DESCRIPTOR;
  CALL(4, &parameters);
}
SEED(io_uring_enter, io_uring_enter, "c - - f6") {
  if (spoiled("disabled")) CALL(ring_with(IORING_SETUP_R_DISABLED), 0, 0, 0);
  if (spoiled("unregistered")) CALL(0, 0, 0, IORING_ENTER_REGISTERED_RING);
  if (spoiled("beyond the registered")) CALL(99, 0, 0, IORING_ENTER_REGISTERED_RING);
  if (spoiled("bad mask size")) CALL(ring(), 0, 1, IORING_ENTER_GETEVENTS, buffer, 1);
  CALL(ring(), 0, 0, 0);
}
SEED(io_uring_wait, io_uring_enter, "- - - - p l") {
  long* time = spoiled("unmapped time") ? UNMAPPED : LONGS(0, 0);
  int wanted = spoiled("timed out") || spoiled("unmapped time");
  CALL(ring(), 0, wanted, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, LONGS(0, 0, (long)time), 24);
}
SEED(map_ring, mmap, "a - - - - l") {
  CALL(NULL, PAGE, PROT_READ, MAP_SHARED, ring(), spoiled("unknown part") ? 1 << 30 : 0);
}
SEED(io_uring_register, io_uring_register, "c e31 p l") { CALL(ring(), IORING_REGISTER_PROBE, buffer, 4); }
SEED(register_nothing, io_uring_register, "- e31") {
  if (spoiled("unregistered ring")) CALL(0, IORING_REGISTER_PERSONALITY | 1U << 31, NULL, 0);
  CALL(ring(), IORING_REGISTER_PERSONALITY, NULL, 0);
}
SEED(probe_ring, io_uring_register, "- - w1") { CALL(ring(), IORING_REGISTER_PROBE, buffer, 4); }
SEED(register_buffers, io_uring_register, "- - q2 l L") {
  char* memory = spoiled("read-only file") ? file_pages(opened("file", O_RDONLY), PROT_READ, MAP_SHARED) : pages(1);
  CALL(spoiled("twice") ? with_buffers() : ring(), IORING_REGISTER_BUFFERS, VECTOR(memory, PAGE), 1);
}
SEED(register_files, io_uring_register, "- - w1 n L") {
  CALL(spoiled("twice") ? with_files() : ring(), IORING_REGISTER_FILES, INT(spoiled("a ring") ? ring() : 1), 1);
}
SEED(register_tagged, io_uring_register, "- - w6 l") {
  CALL(ring(), IORING_REGISTER_FILES2, LONGS(1, 0, (long)INT(1), 0), 32);
}
SEED(update_files, io_uring_register, "- - w4 l") {
  int fd = spoiled("closed") ? CLOSED : spoiled("a ring") ? ring() : 1;
  CALL(spoiled("none") ? ring() : with_files(), IORING_REGISTER_FILES_UPDATE, LONGS(0, (long)&fd), 1);
}
SEED(update_buffers, io_uring_register, "- - w8 l") {
  CALL(spoiled("none") ? ring() : with_buffers(), IORING_REGISTER_BUFFERS_UPDATE,
       LONGS(0, (long)VECTOR(buffer, 8), 0, 1), 32);
}
SEED(register_event, io_uring_register, "- - w1 l") {
  int fd = spoiled("twice") ? registered(ring(), IORING_REGISTER_EVENTFD, INT(event()), 1) : ring();
  CALL(fd, IORING_REGISTER_EVENTFD, INT(spoiled("file") ? 1 : event()), 1);
}
SEED(restrict_ring, io_uring_register, "- - h2 l") {
  int fd = ring_with(spoiled("enabled") ? 0 : IORING_SETUP_R_DISABLED);
  if (spoiled("twice") || spoiled("forbidden")) registered(fd, IORING_REGISTER_RESTRICTIONS, buffer, 1);
  if (spoiled("forbidden")) registered(fd, IORING_REGISTER_ENABLE_RINGS, NULL, 0);
  CALL(fd, IORING_REGISTER_RESTRICTIONS, buffer, 1);
}
SEED(limit_workers, io_uring_register, "- - w1 l") { CALL(ring(), IORING_REGISTER_IOWQ_MAX_WORKERS, INTS(1, 1), 2); }
SEED(place_workers, io_uring_register, "- - q1 l") { CALL(ring(), IORING_REGISTER_IOWQ_AFF, LONG(1), 8); }
SEED(register_ring, io_uring_register, "- - w3 l") {
  long fd = ring();
  if (spoiled("taken")) registered(fd, IORING_REGISTER_RING_FDS, LONGS(0, fd), 1);
  CALL(fd, IORING_REGISTER_RING_FDS, LONGS(0, spoiled("file") ? 1 : fd), 1);
}
SEED(unregister_ring, io_uring_register, "- - w2 l") { CALL(ring(), IORING_UNREGISTER_RING_FDS, LONGS(0, 0), 1); }
SEED(provide_buffers, io_uring_register, "- - w5 l") {
  int fd = ring();
  long request[5] = {(long)pages(1), 4};
  if (spoiled("twice")) registered(fd, IORING_REGISTER_PBUF_RING, request, 1);
  CALL(fd, spoiled("removing") ? IORING_UNREGISTER_PBUF_RING : IORING_REGISTER_PBUF_RING, request, 1);
}
SEED(allocation_range, io_uring_register, "- - w3 l") {
  CALL(with_files(), IORING_REGISTER_FILE_ALLOC_RANGE, INTS(1, 1, 0, 0), 0);
}
SEED(cancel, io_uring_register, "- - w4 l") {
  struct io_uring_sync_cancel_reg request = {.flags = IORING_ASYNC_CANCEL_ANY, .timeout = {-1, -1}};
  CALL(ring(), IORING_REGISTER_SYNC_CANCEL, &request, 1);
}
SEED(ring_clock, io_uring_register, "- - w2 l") { CALL(ring(), REGISTER_CLOCK, INTS(CLOCK_MONOTONIC, 0, 0, 0), 0); }
SEED(clone_buffers, io_uring_register, "- - w3 l") {
  int source = spoiled("none") ? ring() : with_buffers();
  CALL(spoiled("twice") ? with_buffers() : ring(), CLONE_BUFFERS, INTS(source, 0, 0, 0, 0, 0, 0, 0), 1);
}
