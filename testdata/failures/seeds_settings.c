// Seeds that write to the files of /proc. Each setting belongs to the case's own process or namespaces.
#include "seed.h"

static _Noreturn void call_to_write(int fd, const char* text) { CALL(fd, text, strlen(text)); }

static int setting(const char* path) {
  if (strstr(path, "/net/")) own_network();
  return opened(path, O_WRONLY);
}

// This is a seed that writes a value to a file, with spoilers for a word, and for a value that the file does not take.
#define SETTING(name, path, valid, refused)                                                        \
  SEED(write_##name, write, "- p") {                                                               \
    call_to_write(setting(path), spoiled("word") ? "word" : spoiled("refused") ? refused : valid); \
  }

SETTING(oom_score, "/proc/self/oom_score_adj", "-5", "5000")
SETTING(oom_adjustment, "/proc/self/oom_adj", "-5", "50")
SETTING(references, "/proc/self/clear_refs", "1", "9")
SETTING(timer_slack, "/proc/self/timerslack_ns", "1", "-1")
SETTING(message_size, "/proc/sys/kernel/msgmax", "64", "-1")
SETTING(segment_size, "/proc/sys/kernel/shmmax", "64", "-1")
SETTING(semaphores, "/proc/sys/kernel/sem", "1 1 1 1", "1 1 1 99999999")
SETTING(time_to_live, "/proc/sys/net/ipv4/ip_default_ttl", "9", "999")
SETTING(ports, "/proc/sys/net/ipv4/ip_local_port_range", "5000 6000", "6000 5000")
SETTING(reserved_ports, "/proc/sys/net/ipv4/ip_local_reserved_ports", "5-6", "6-5")
SETTING(first_free_port, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "80", "65000")
SETTING(congestion, "/proc/sys/net/ipv4/tcp_congestion_control", "reno", "x")
SETTING(fast_open_key, "/proc/sys/net/ipv4/tcp_fastopen_key", "1-2-3-4", "1-2")
SETTING(ping_groups, "/proc/sys/net/ipv4/ping_group_range", "0 1", "4294967295 4294967295")
SETTING(address_mode, "/proc/sys/net/ipv6/conf/lo/addr_gen_mode", "1", "9")

SEED(write_name, write, "- p") {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/comm", spoiled("of another") ? sleeper() : getpid());
  // The valid call leaves the name as it is.
  call_to_write(setting(path), "marked");
}
SEED(write_memory, pwrite64, "- p - p") { CALL(setting("/proc/self/mem"), buffer, 8, pages(1)); }

static int map_of_new_namespace(const char* name) {
  char path[32];
  int pid = must(syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0));
  while (pid == 0) pause();
  end_after_case(pid);
  usleep(2000);
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  return setting(path);
}

SEED(write_user_map, write, "- p l") {
  int fd = map_of_new_namespace("uid_map");
  const char* text = "0 5 1";
  if (spoiled("twice")) must(write(fd, text, strlen(text)));
  if (spoiled("word")) text = "word";
  if (spoiled("two numbers")) text = "0 5";
  if (spoiled("four numbers")) text = "0 5 1 1";
  if (spoiled("no count")) text = "0 5 0";
  if (spoiled("invalid id")) text = "4294967295 5 1";
  if (spoiled("outer range wraps")) text = "0 4294967290 9";
  if (spoiled("overlapping")) text = "0 5 2\n1 9 1";
  call_to_write(fd, text);
}
SEED(write_setgroups, write, "- p l") {
  int fd = map_of_new_namespace("setgroups");
  if (spoiled("denied before")) must(write(fd, "deny", 4));
  call_to_write(fd, spoiled("word") ? "word" : spoiled("junk") ? "allow x" : "allow");
}
SEED(write_time_offsets, write, "- p l") {
  if (!spoiled("in use")) must(unshare(CLONE_NEWTIME));
  const char* text = "monotonic 1 0";
  if (spoiled("word")) text = "word";
  if (spoiled("other clock")) text = "0 1 0";
  if (spoiled("far")) text = "monotonic 99999999999 0";
  if (spoiled("before the boot")) text = "monotonic -999999 0";
  call_to_write(setting("/proc/self/timens_offsets"), text);
}
