// Seeds of signals, clocks and timers.
#include "seed.h"

#include <sys/time.h>
#include <sys/timex.h>

// Only the null signal is sent where a mutation can change the receiver.
SEED(kill, kill, "i") { CALL(spoiled("lowest") ? INT_MIN : sleeper(), 0); }
SEED(kill_with_signal, kill, "- l") { CALL(sleeper(), SIGWINCH); }
SEED(tkill, tkill, "i") { CALL(sleeper(), 0); }
SEED(tgkill, tgkill, "i i l") {
  int pid = sleeper();
  CALL(pid, pid, 0);
}

static siginfo_t* queued(int signal) {
  siginfo_t* information = (void*)buffer;
  *information = (siginfo_t){.si_signo = signal, .si_code = SI_QUEUE};
  return information;
}

SEED(rt_sigqueueinfo, rt_sigqueueinfo, "i - w3") {
  if (spoiled("queue full")) {
    set_limit(RLIMIT_SIGPENDING, 0);
    CALL(sleeper(), SIGRTMIN, queued(SIGRTMIN));
  }
  if (spoiled("unknown layout")) {
    queued(0)->si_code = -99;
    buffer[100] = 1;
    CALL(sleeper(), 0, buffer);
  }
  CALL(sleeper(), 0, queued(0));
}
SEED(rt_tgsigqueueinfo, rt_tgsigqueueinfo, "i i - w3") {
  int pid = sleeper();
  CALL(pid, pid, 0, queued(0));
}
SEED(pidfd_send_signal, pidfd_send_signal, "c l w3 f3") {
  int pid = spoiled("gone") ? zombie() : sleeper(), fd = pidfd_of(pid);
  if (spoiled("gone")) must(waitpid(pid, NULL, 0));
  if (spoiled("two scopes")) CALL(fd, 0, NULL, 3);
  CALL(fd, 0, queued(0), 0);
}
SEED(rt_sigaction, rt_sigaction, "l p p l") { CALL(spoiled("uncatchable") ? SIGKILL : SIGUSR1, buffer, buffer, 8); }
SEED(rt_sigprocmask, rt_sigprocmask, "e1 p p l") { CALL(SIG_BLOCK, buffer, buffer, 8); }
SEED(rt_sigpending, rt_sigpending, "p l") { CALL(buffer, 8); }
SEED(rt_sigtimedwait, rt_sigtimedwait, "q1 p q2 l") {
  long mask = 1L << (SIGUSR1 - 1);
  must(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, NULL, 8));
  raise(SIGUSR1);
  CALL(&mask, buffer, LONGS(0, 0), 8);
}
SEED(sigaltstack, sigaltstack, "q3 p") { CALL(LONGS((long)buffer, 0, sizeof buffer), buffer); }

static int clock_of_process(int pid) { return ~pid * 8 + 2; }
static int clock_of_descriptor(int fd) { return ~fd * 8 + 3; }

SEED(clock_gettime, clock_gettime, "e12 p") {
  if (spoiled("missing process")) CALL(clock_of_process(NO_PROCESS), buffer);
  if (spoiled("closed descriptor")) CALL(clock_of_descriptor(CLOSED), buffer);
  if (spoiled("file as clock")) CALL(clock_of_descriptor(file()), buffer);
  CALL(CLOCK_MONOTONIC, buffer);
}
SEED(clock_getres, clock_getres, "e1 p") {
  CALL(clock_of_process(spoiled("missing process") ? NO_PROCESS : getpid()), buffer);
}
SEED(gettimeofday, gettimeofday, "p p") { CALL(buffer, buffer); }
SEED(time, time, "p") { CALL(buffer); }

// The valid call sets nothing, and each spoiled one is refused before the clock moves.
SEED(settimeofday, settimeofday, "-") {
  if (spoiled("unmapped time")) CALL(UNMAPPED, NULL);
  if (spoiled("unmapped zone")) CALL(NULL, UNMAPPED);
  if (spoiled("bad fraction")) CALL(LONGS(0, -1), NULL);
  if (spoiled("negative")) CALL(LONGS(-1, 0), NULL);
  if (spoiled("before the boot")) CALL(LONGS(0, 0), NULL);
  if (spoiled("bad zone")) CALL(NULL, INTS(9999, 0));
  CALL(NULL, NULL);
}
SEED(adjtimex, adjtimex, "p") {
  struct timex request = {};
  if (spoiled("bad tick")) request.modes = ADJ_TICK;
  if (spoiled("bad step")) request.modes = ADJ_SETOFFSET, request.time.tv_usec = -1;
  if (spoiled("long step")) request.modes = ADJ_SETOFFSET, request.time.tv_usec = 2000000;
  if (spoiled("bad frequency")) request.modes = ADJ_FREQUENCY, request.freq = LONG_MAX;
  if (spoiled("half a mode")) request.modes = 0x8000;
  if (spoiled("change as user")) request.modes = ADJ_MAXERROR, become_user();
  if (spoiled("slew as user")) request.modes = ADJ_OFFSET_SINGLESHOT, become_user();
  CALL(&request);
}
SEED(clock_adjtime, clock_adjtime, "e2 p") { CALL(CLOCK_REALTIME, buffer); }
SEED(nanosleep, nanosleep, "p") { CALL(LONGS(0, spoiled("bad fraction") ? -1 : 0), NULL); }
SEED(clock_nanosleep, clock_nanosleep, "e10 - p") {
  if (spoiled("own thread")) CALL(clock_of_process(0) | 4, 0, LONGS(0, 0));
  if (spoiled("missing process")) CALL(clock_of_process(NO_PROCESS), 0, LONGS(0, 0));
  CALL(CLOCK_MONOTONIC, TIMER_ABSTIME, LONGS(0, spoiled("bad fraction") ? -1 : 0), NULL);
}
SEED(getitimer, getitimer, "e1 p") { CALL(ITIMER_REAL, buffer); }
SEED(setitimer, setitimer, "e1 q2 p") { CALL(ITIMER_REAL, LONGS(0, 0, 0, 0), buffer); }

static int timer(void) {
  int id;
  must(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, &id));
  return id;
}

SEED(timer_create, timer_create, "e8 w4 p L") {
  int clock = spoiled("missing process") ? clock_of_process(NO_PROCESS) : CLOCK_MONOTONIC;
  CALL(clock, &(struct sigevent){.sigev_signo = SIGALRM}, buffer);
}
SEED(timer_settime, timer_settime, "l - q2 p") {
  CALL(timer(), 0, spoiled("no setting") ? NULL : LONGS(0, 0, 0, 0), buffer);
}
SEED(timer_gettime, timer_gettime, "l p") { CALL(timer(), buffer); }
SEED(timer_getoverrun, timer_getoverrun, "l") { CALL(timer()); }
SEED(timer_delete, timer_delete, "l") { CALL(timer()); }
