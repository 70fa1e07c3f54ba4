// Seeds of the descriptors that report events, and of waiting for them.
#include "seed.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

static int poller(void) { return must(epoll_create1(0)); }
static int watcher(void) { return must(inotify_init1(IN_NONBLOCK)); }
static int timer(void) { return must(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK)); }

static int watching(int fd, int events) {
  int outer = poller();
  must(epoll_ctl(outer, EPOLL_CTL_ADD, fd, &(struct epoll_event){events}));
  return outer;
}

SEED(eventfd2, eventfd2, "- f L") { CALL(0, 0); }
SEED(read_event, read, "- p l") {
  int fd = event();
  if (spoiled("empty")) must(read(fd, buffer, 8));
  CALL(fd, buffer, 8);
}
SEED(write_event, write, "- q1 l") { CALL(event(), LONG(spoiled("overflow") ? -2 : 1), 8); }

SEED(epoll_create, epoll_create, "l L") { CALL(1); }
SEED(epoll_create1, epoll_create1, "f") { CALL(0); }
SEED(epoll_add, epoll_ctl, "c e4 d w1") {
  int fd = event(), outer = poller(), events = EPOLLIN;
  if (spoiled("already there")) outer = watching(fd, EPOLLIN);
  if (spoiled("itself")) fd = outer;
  if (spoiled("loop")) fd = watching(outer, EPOLLIN);
  if (spoiled("exclusive poller")) fd = poller(), events |= EPOLLEXCLUSIVE;
  if (spoiled("too deep")) {
    for (int i = 0; i < 5; i++) fd = watching(fd, EPOLLIN);
  }
  CALL(outer, EPOLL_CTL_ADD, fd, INTS(events, 0, 0));
}
SEED(epoll_change, epoll_ctl, "- - - w1") {
  int fd = event();
  CALL(watching(fd, spoiled("exclusive") ? EPOLLEXCLUSIVE : 0), EPOLL_CTL_MOD, fd, INTS(EPOLLIN, 0, 0));
}
SEED(epoll_wait, epoll_wait, "c a n") { CALL(watching(event(), EPOLLIN), buffer, 4, 0); }
SEED(epoll_pwait, epoll_pwait, "- - - - p l") { CALL(poller(), buffer, 4, 0, LONG(0), 8); }
SEED(epoll_pwait2, epoll_pwait2, "- - - q2") { CALL(watching(event(), EPOLLIN), buffer, 4, LONGS(0, 0), NULL, 8); }
SEED(epoll_parameters, ioctl, "- e1 h4") { CALL(poller(), _IOW(0x8a, 1, long), LONG(0)); }

SEED(poll, poll, "p n") {
  struct pollfd* entries = (void*)pages(1);
  *entries = (struct pollfd){event(), POLLIN};
  if (spoiled("read-only entries")) must(mprotect(entries, PAGE, PROT_READ));
  CALL(entries, 1, 0);
}
SEED(ppoll, ppoll, "- - q2 p l") { CALL(INTS(event(), POLLIN), 1, LONGS(0, 0), LONG(0), 8); }
SEED(select, select, "l q1 - - p") {
  if (spoiled("negative time")) CALL(0, NULL, NULL, NULL, LONGS(-1, 0));
  CALL(64, LONG(1L << event()), NULL, NULL, LONGS(0, 0));
}
SEED(pselect6, pselect6, "- - - - q2 q2") {
  CALL(64, LONG(1L << event()), NULL, NULL, LONGS(0, 0), LONGS((long)buffer, 8));
}

SEED(inotify_init1, inotify_init1, "f L") { CALL(0); }
SEED(inotify_add_watch, inotify_add_watch, "c s l") {
  int fd = watcher(), mask = IN_OPEN | IN_MASK_CREATE;
  if (spoiled("already watched")) must(inotify_add_watch(fd, "file", IN_OPEN));
  if (spoiled("add and create")) mask |= IN_MASK_ADD;
  if (spoiled("folders only")) mask |= IN_ONLYDIR;
  must(chmod("file", 0600));
  CALL(fd, "file", mask);
}
SEED(inotify_rm_watch, inotify_rm_watch, "c l") {
  int fd = watcher();
  CALL(fd, must(inotify_add_watch(fd, "file", IN_OPEN)));
}
SEED(read_watcher, read, "- p l") {
  int fd = watcher();
  must(inotify_add_watch(fd, "file", IN_OPEN));
  if (!spoiled("empty")) file();
  CALL(fd, buffer, PAGE);
}
SEED(watcher_request, ioctl, "- e1 p") { CALL(watcher(), FIONREAD, buffer); }

SEED(signalfd4, signalfd4, "c p l f") { CALL(must(signalfd(-1, &(sigset_t){}, 0)), LONG(1), 8, 0); }
SEED(signalfd, signalfd, "- p l L") { CALL(-1, LONG(1), 8); }
SEED(read_signal, read, "- p l") {
  sigset_t all;
  sigfillset(&all);
  must(sigprocmask(SIG_BLOCK, &all, NULL));
  if (!spoiled("none pending")) raise(SIGUSR1);
  CALL(must(signalfd(-1, &all, SFD_NONBLOCK)), buffer, PAGE);
}

SEED(timerfd_create, timerfd_create, "e3 f L") { CALL(CLOCK_BOOTTIME_ALARM, 0); }
SEED(timerfd_settime, timerfd_settime, "c f q2 p") { CALL(timer(), 0, LONGS(0, 0, 99, 0), buffer); }
SEED(set_alarm_timer, timerfd_settime, "-") {
  CALL(must(timerfd_create(CLOCK_BOOTTIME_ALARM, 0)), 0, LONGS(0, 0, 0, 0), NULL);
}
SEED(timerfd_gettime, timerfd_gettime, "c p") { CALL(timer(), buffer); }
SEED(read_timer, read, "- p l") {
  int fd = timer();
  if (!spoiled("not expired")) {
    must(timerfd_settime(fd, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
    must(poll(&(struct pollfd){fd, POLLIN}, 1, -1));
  }
  CALL(fd, buffer, 8);
}
