// Seeds that make processes, wait for them, and change their credentials and settings.
#include "seed.h"

#include <elf.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/kcmp.h>
#include <linux/nsfs.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <sys/ptrace.h>

static int namespace_of(const char* kind) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/ns/%s", kind);
  return opened(path, O_RDONLY);
}

SEED(fork, fork, "L") { CALL(0); }
SEED(clone, clone, "-") {
  if (spoiled("new mounts with shared folder")) CALL(CLONE_NEWNS | CLONE_FS);
  if (spoiled("new user with shared folder")) CALL(CLONE_NEWUSER | CLONE_FS);
  if (spoiled("thread without handlers")) CALL(CLONE_THREAD);
  if (spoiled("handlers without memory")) CALL(CLONE_SIGHAND);
  if (spoiled("thread in new pids")) CALL(CLONE_THREAD | CLONE_SIGHAND | CLONE_VM | CLONE_NEWPID);
  if (spoiled("detached pidfd")) CALL(CLONE_PIDFD | CLONE_DETACHED, 0, buffer);
  if (spoiled("pidfd and tid")) CALL(CLONE_PIDFD | CLONE_PARENT_SETTID, 0, buffer);
  if (spoiled("unmapped pidfd")) CALL(CLONE_PIDFD, 0, UNMAPPED);
  if (spoiled("new ipc with shared undo")) CALL(CLONE_NEWIPC | CLONE_SYSVSEM);
  if (spoiled("new pids twice")) must(unshare(CLONE_NEWPID)), CALL(CLONE_NEWPID);
  if (spoiled("init has ended")) must(unshare(CLONE_NEWPID)), must(waitpid(zombie(), NULL, 0));
  if (spoiled("deadline policy")) {
    must(syscall(SYS_sched_setattr, 0, LONGS(48 | 6L << 32, 0, 0, 500000000, 1000000000, 1000000000), 0));
  }
  CALL(SIGCHLD | CLONE_NEWUTS);
}
SEED(clone3, clone3, "q11 l L") {
  struct clone_args* arguments = (void*)buffer;
  arguments->exit_signal = SIGCHLD;
  if (spoiled("closed cgroup")) arguments->flags = CLONE_INTO_CGROUP, arguments->cgroup = CLOSED;
  if (spoiled("file as cgroup")) arguments->flags = CLONE_INTO_CGROUP, arguments->cgroup = file();
  if (spoiled("huge cgroup")) arguments->flags = CLONE_INTO_CGROUP, arguments->cgroup = -1;
  if (spoiled("handlers shared and cleared")) arguments->flags = CLONE_SIGHAND | CLONE_CLEAR_SIGHAND;
  if (spoiled("sibling with signal")) arguments->flags = CLONE_PARENT;
  if (spoiled("detached")) arguments->flags = CLONE_DETACHED;
  CALL(arguments, sizeof *arguments);
}
SEED(clone_with_pid, clone3, "-") {
  struct clone_args arguments = {.exit_signal = SIGCHLD, .set_tid = (long)INTS(30000, 1), .set_tid_size = 1};
  if (spoiled("taken")) arguments.set_tid = (long)INT(1);
  if (spoiled("negative")) arguments.set_tid = (long)INT(-1);
  if (spoiled("unmapped")) arguments.set_tid = (long)UNMAPPED;
  if (spoiled("too many levels")) arguments.set_tid_size = 2;
  if (spoiled("before init")) arguments.flags = CLONE_NEWPID;
  CALL(&arguments, sizeof arguments);
}
SEED(unshare, unshare, "f32") {
  if (spoiled("threads")) other_thread(), CALL(CLONE_THREAD);
  if (spoiled("user in a chroot")) must(chroot("folder")), CALL(CLONE_NEWUSER);
  if (spoiled("user without a mapping")) must(unshare(CLONE_NEWUSER)), CALL(CLONE_NEWUSER);
  CALL(CLONE_NEWUTS);
}
SEED(setns, setns, "c f") { CALL(namespace_of("uts"), CLONE_NEWUTS); }
SEED(setns_mounts, setns, "-") {
  if (spoiled("shared folder")) other_thread();
  CALL(namespace_of("mnt"), 0);
}
SEED(setns_ipc, setns, "-") { CALL(namespace_of(spoiled("own user") ? "user" : "ipc"), 0); }
SEED(setns_network, setns, "-") { CALL(namespace_of("net"), 0); }
SEED(setns_pids, setns, "-") { CALL(namespace_of("pid"), 0); }
SEED(setns_cgroup, setns, "-") { CALL(namespace_of("cgroup"), 0); }
SEED(setns_time, setns, "-") {
  if (spoiled("threads")) other_thread();
  CALL(namespace_of("time"), 0);
}
SEED(setns_process, setns, "- l") { CALL(pidfd_of(spoiled("zombie") ? zombie() : sleeper()), CLONE_NEWUTS); }
SEED(namespace_request, ioctl, "- e1") {
  if (spoiled("no parent")) CALL(namespace_of("uts"), NS_GET_PARENT);
  if (spoiled("first pids")) CALL(namespace_of("pid"), NS_GET_PARENT);
  if (spoiled("first user")) CALL(namespace_of("user"), NS_GET_USERNS);
  if (spoiled("no owner")) CALL(namespace_of("uts"), NS_GET_OWNER_UID, buffer);
  if (spoiled("no mount id")) CALL(namespace_of("uts"), _IOR(NSIO, 5, long), buffer);
  if (spoiled("no pids")) CALL(namespace_of("uts"), _IOR(NSIO, 6, int), 1);
  if (spoiled("no such pid")) CALL(namespace_of("pid"), _IOR(NSIO, 6, int), NO_PROCESS);
  CALL(namespace_of("uts"), NS_GET_NSTYPE);
}

// The program is one segment, whose code exits with status 0.
struct program {
  Elf64_Ehdr header;
  Elf64_Phdr segments[2];
  char code[16], interpreter[8];
};

static struct program small_program(void) {
  enum { BASE = 0x400000 };
  return (struct program){
      .header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                 .e_type = ET_EXEC,
                 .e_machine = EM_X86_64,
                 .e_entry = BASE + __builtin_offsetof(struct program, code),
                 .e_phoff = sizeof(Elf64_Ehdr),
                 .e_phentsize = sizeof(Elf64_Phdr),
                 .e_phnum = 1},
      .segments = {{PT_LOAD, PF_R | PF_X, 0, BASE, BASE, sizeof(struct program), sizeof(struct program), PAGE},
                   {PT_INTERP, PF_R, __builtin_offsetof(struct program, interpreter), .p_filesz = 8}},
      .code = "\x31\xff\xb8\x3c\0\0\0\x0f\x05",
      .interpreter = "file"};
}

static const char* installed(const void* content, size_t size) {
  int fd = opened("program", O_CREAT | O_WRONLY);
  must(write(fd, content, size));
  must(fchmod(fd, 0755));
  close(fd);
  return "program";
}

static const char* script(const char* text) { return installed(text, strlen(text)); }

SEED(execve, execve, "P q1 q1 L") {
  struct program program = small_program();
  const char* argument = spoiled("long argument") ? long_text(40 * PAGE) : "program";
  const char* path = installed(&program, sizeof program);
  if (spoiled("open for writing")) opened(path, O_WRONLY);
  if (spoiled("programs forbidden")) must(mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_NOEXEC, NULL));
  CALL(path, LONGS((long)argument, 0), LONGS((long)"A=b", 0));
}
SEED(execve_format, execve, "-") {
  struct program program = small_program();
  if (spoiled("no magic")) program.header.e_ident[0] = 'x';
  if (spoiled("object file")) program.header.e_type = ET_REL;
  if (spoiled("other processor")) program.header.e_machine = EM_AARCH64;
  if (spoiled("missing interpreter")) program.header.e_phnum = 2, program.interpreter[0] = 'x';
  if (spoiled("interpreter not executable")) program.header.e_phnum = 2;
  if (spoiled("interpreter not a program")) program.header.e_phnum = 2, must(chmod("file", 0755));
  if (spoiled("interpreter cut short"))
    program.header.e_phnum = 2, must(chmod("file", 0755)), must(truncate("file", 4));
  if (spoiled("script of itself")) CALL(script("#!program\n"), LONGS((long)"", 0));
  if (spoiled("script without interpreter")) CALL(script("#!missing\n"), LONGS((long)"", 0));
  CALL(installed(&program, sizeof program), LONGS((long)"", 0));
}
SEED(execveat, execveat, "c s - - f") {
  struct program program = small_program();
  if (spoiled("script that closes")) {
    CALL(opened(script("#!file\n"), O_CLOEXEC), "", LONGS((long)"", 0), NULL, AT_EMPTY_PATH);
  }
  CALL(folder(), installed(&program, sizeof program), LONGS((long)"", 0), NULL, 0);
}

SEED(wait4, wait4, "i p f p") { CALL(spoiled("lowest") ? INT_MIN : zombie(), buffer, WNOHANG, buffer); }
SEED(waitid, waitid, "e4 i a f3 p") { CALL(P_PID, zombie(), buffer, WEXITED | WNOHANG, buffer); }
SEED(wait_for_pidfd, waitid, "- c") {
  int fd = must(syscall(SYS_pidfd_open, spoiled("running") ? sleeper() : zombie(), O_NONBLOCK));
  CALL(P_PIDFD, fd, buffer, WEXITED);
}
SEED(pidfd_open, pidfd_open, "i f L") { CALL(spoiled("thread") ? other_thread() : getpid(), 0); }
SEED(pidfd_getfd, pidfd_getfd, "c l f") { CALL(pidfd_of(spoiled("zombie") ? zombie() : sleeper()), 1, 0); }
SEED(pidfd_request, ioctl, "- e1 l") { CALL(pidfd_of(spoiled("zombie") ? zombie() : sleeper()), _IO(0xff, 10), 0); }
SEED(kcmp, kcmp, "i i e8 l l") { CALL(getpid(), sleeper(), KCMP_FILE, 1, 1); }

SEED(getpgid, getpgid, "i") { CALL(0); }
SEED(getsid, getsid, "i") { CALL(0); }
SEED(setpgid, setpgid, "i i") {
  if (spoiled("not a child")) CALL(getppid(), 0);
  if (spoiled("thread")) CALL(other_thread(), 0);
  if (spoiled("session leader")) must(setsid());
  if (spoiled("other session")) {
    int pid = sleeper();
    must(setsid());
    CALL(pid, 0);
  }
  CALL(0, 0);
}
SEED(setsid, setsid, "") {
  if (spoiled("group leader")) must(setpgid(0, 0));
  if (spoiled("session leader")) must(setsid());
  CALL(0);
}

SEED(setuid, setuid, "l N") { CALL(5); }
SEED(setgid, setgid, "l N") { CALL(5); }
SEED(setreuid, setreuid, "N") { CALL(5, -1); }
SEED(seteuid, setreuid, "N") { CALL(-1, 5); }
SEED(setregid, setregid, "N") { CALL(5, -1); }
SEED(setegid, setregid, "N") { CALL(-1, 5); }
SEED(setresuid, setresuid, "N") { CALL(5, -1, -1); }
SEED(set_effective_uid, setresuid, "N") { CALL(-1, 5, -1); }
SEED(set_saved_uid, setresuid, "N") { CALL(-1, -1, 5); }
SEED(setresgid, setresgid, "N") { CALL(5, -1, -1); }
SEED(set_effective_gid, setresgid, "N") { CALL(-1, 5, -1); }
SEED(set_saved_gid, setresgid, "N") { CALL(-1, -1, 5); }
SEED(getresuid, getresuid, "p") { CALL(buffer, buffer, buffer); }
SEED(setgroups, setgroups, "l w1 N") { CALL(1, INTS(5)); }
SEED(getgroups, getgroups, "l p") {
  must(syscall(SYS_setgroups, 2, INTS(5, 6)));
  CALL(8, buffer);
}
SEED(capget, capget, "w2 p") { CALL(INTS(_LINUX_CAPABILITY_VERSION_3, 0), buffer); }
SEED(capset, capset, "w2 w3") {
  if (spoiled("outside the bound")) must(prctl(PR_CAPBSET_DROP, CAP_CHOWN));
  if (spoiled("permitted as user")) become_user(), CALL(INTS(_LINUX_CAPABILITY_VERSION_3, 0), INTS(1, 1, 0, 0, 0, 0));
  CALL(INTS(_LINUX_CAPABILITY_VERSION_3, 0), INTS(1, 1, 1, 0, 0, 0));
}

SEED(getrlimit, getrlimit, "e1 p") { CALL(RLIMIT_NOFILE, buffer); }
SEED(setrlimit, setrlimit, "e1 q2 L") { CALL(RLIMIT_NOFILE, LONGS(64, 64)); }
SEED(prlimit, prlimit64, "i - p p") { CALL(sleeper(), RLIMIT_CORE, LONGS(0, 0), buffer); }
SEED(getrusage, getrusage, "e1 p") { CALL(RUSAGE_SELF, buffer); }
SEED(times, times, "p") { CALL(buffer); }
SEED(sysinfo, sysinfo, "p") { CALL(buffer); }
SEED(uname, uname, "p") { CALL(buffer); }
SEED(getcpu, getcpu, "p") { CALL(buffer, NULL); }
SEED(sethostname, sethostname, "p l") { CALL("name", 4); }
SEED(setdomainname, setdomainname, "p l") { CALL("name", 4); }
SEED(read_log, syslog, "- a l") { CALL(spoiled("unknown action") ? 99 : 3, buffer, 256); }

SEED(prctl, prctl, "e1") { CALL(PR_GET_DUMPABLE); }
SEED(set_death_signal, prctl, "- l") { CALL(PR_SET_PDEATHSIG, SIGKILL); }
SEED(get_death_signal, prctl, "- p") { CALL(PR_GET_PDEATHSIG, buffer); }
SEED(set_dumpable, prctl, "- l") { CALL(PR_SET_DUMPABLE, 1); }
SEED(get_name, prctl, "- p") { CALL(PR_GET_NAME, buffer); }
SEED(set_timing, prctl, "- l") { CALL(PR_SET_TIMING, 0); }
SEED(set_no_new_privileges, prctl, "- l l") { CALL(PR_SET_NO_NEW_PRIVS, 1); }
SEED(get_no_new_privileges, prctl, "- l") { CALL(PR_GET_NO_NEW_PRIVS); }
SEED(set_no_huge_pages, prctl, "- - l") { CALL(PR_SET_THP_DISABLE, 1); }
SEED(get_no_huge_pages, prctl, "- l") { CALL(PR_GET_THP_DISABLE); }
SEED(set_machine_check, prctl, "- l l l") { CALL(PR_MCE_KILL, PR_MCE_KILL_SET, PR_MCE_KILL_EARLY); }
SEED(get_machine_check, prctl, "- l") { CALL(PR_MCE_KILL_GET); }
SEED(set_flusher, prctl, "- l l") { CALL(PR_SET_IO_FLUSHER, 1); }
SEED(get_flusher, prctl, "- l") { CALL(PR_GET_IO_FLUSHER); }
SEED(get_speculation, prctl, "- - l") { CALL(PR_GET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS); }
SEED(set_dispatch, prctl, "- e1 l") { CALL(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF); }
SEED(forbid_writable_code, prctl, "- e3 l") {
  enum { SET_MDWE = 65 };
  if (spoiled("set otherwise")) must(prctl(SET_MDWE, 3, 0, 0, 0));
  CALL(SET_MDWE, 1);
}
SEED(get_auxiliary_vector, prctl, "- p - l") { CALL(0x41555856, buffer, 64); }
SEED(set_heap, prctl, "- e15 a l") { CALL(PR_SET_MM, PR_SET_MM_BRK, sbrk(0)); }
SEED(read_bound, prctl, "- l") { CALL(PR_CAPBSET_READ, CAP_CHOWN); }
SEED(drop_bound, prctl, "- l") { CALL(PR_CAPBSET_DROP, CAP_CHOWN); }
SEED(set_secure_bits, prctl, "- f") { CALL(PR_SET_SECUREBITS, SECBIT_NOROOT); }
SEED(keep_capabilities, prctl, "- l") {
  if (spoiled("locked")) must(prctl(PR_SET_SECUREBITS, SECBIT_KEEP_CAPS_LOCKED));
  CALL(PR_SET_KEEPCAPS, 1);
}
SEED(ambient_capability, prctl, "- e5 l l") { CALL(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_KILL); }

static struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

SEED(set_seccomp, prctl, "- l p") {
  if (spoiled("other mode")) {
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}));
    CALL(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
  }
  CALL(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, LONGS(1, (long)&allow));
}
SEED(seccomp_filter, seccomp, "e4 f6 q2") {
  struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), allow};
  if (spoiled("misaligned load")) code[0].k = 1;
  if (spoiled("load of a byte")) code[0].code = BPF_LD | BPF_B | BPF_ABS;
  if (spoiled("listener twice")) {
    must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, LONGS(1, (long)&allow)));
  }
  CALL(SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, LONGS(2, (long)code));
}
SEED(seccomp_action, seccomp, "- f w1") { CALL(SECCOMP_GET_ACTION_AVAIL, 0, INT(SECCOMP_RET_ALLOW)); }
SEED(seccomp_sizes, seccomp, "- f p") { CALL(SECCOMP_GET_NOTIF_SIZES, 0, buffer); }
SEED(seccomp_listener, ioctl, "- e1 f") {
  int fd =
      must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, LONGS(1, (long)&allow)));
  if (spoiled("unknown id")) CALL(fd, SECCOMP_IOCTL_NOTIF_ID_VALID, buffer);
  if (spoiled("unmapped id")) CALL(fd, SECCOMP_IOCTL_NOTIF_ID_VALID, UNMAPPED);
  if (spoiled("reply to nothing")) CALL(fd, SECCOMP_IOCTL_NOTIF_SEND, buffer);
  if (spoiled("unmapped reply")) CALL(fd, SECCOMP_IOCTL_NOTIF_SEND, UNMAPPED);
  if (spoiled("reply with flags")) CALL(fd, SECCOMP_IOCTL_NOTIF_SEND, INTS(0, 0, 0, 0, 0, 8));
  if (spoiled("continue with a value")) CALL(fd, SECCOMP_IOCTL_NOTIF_SEND, INTS(0, 0, 1, 0, 0, 1));
  if (spoiled("request not cleared")) buffer[0] = 1, CALL(fd, SECCOMP_IOCTL_NOTIF_RECV, buffer);
  if (spoiled("descriptor for nothing")) CALL(fd, SECCOMP_IOCTL_NOTIF_ADDFD, buffer);
  if (spoiled("descriptor closed")) CALL(fd, SECCOMP_IOCTL_NOTIF_ADDFD, INTS(0, 0, 0, CLOSED, 0, 0));
  if (spoiled("descriptor with flags")) CALL(fd, SECCOMP_IOCTL_NOTIF_ADDFD, INTS(0, 0, 8, 0, 0, 0));
  if (spoiled("descriptor with a number")) CALL(fd, SECCOMP_IOCTL_NOTIF_ADDFD, INTS(0, 0, 0, 0, 5, 0));
  CALL(fd, SECCOMP_IOW(4, __u64), 0);
}

static int stopped_tracee(void) {
  int pid = sleeper();
  must(ptrace(PTRACE_ATTACH, pid, 0, 0));
  must(waitpid(pid, NULL, 0));
  return pid;
}

SEED(seize, ptrace, "- i l f") {
  int pid = spoiled("traced already") ? stopped_tracee() : sleeper();
  if (spoiled("itself")) pid = getpid();
  if (spoiled("kernel thread")) pid = 2;
  CALL(PTRACE_SEIZE, pid, 0, 0);
}
SEED(peek, ptrace, "e1 - p p") {
  CALL(PTRACE_PEEKDATA, spoiled("not traced") ? sleeper() : stopped_tracee(), buffer, buffer);
}
SEED(poke, ptrace, "- - p") { CALL(PTRACE_POKEDATA, stopped_tracee(), buffer, 0); }
SEED(set_trace_options, ptrace, "- - - f") { CALL(PTRACE_SETOPTIONS, stopped_tracee(), 0, 0); }
SEED(resume_tracee, ptrace, "- - - l") {
  if (spoiled("interrupt without seizing")) CALL(PTRACE_INTERRUPT, stopped_tracee());
  if (spoiled("listen without seizing")) CALL(PTRACE_LISTEN, stopped_tracee());
  CALL(PTRACE_CONT, stopped_tracee(), 0, 0);
}
SEED(detach, ptrace, "- - - l") { CALL(PTRACE_DETACH, stopped_tracee(), 0, 0); }
SEED(get_registers, ptrace, "- - l q2") { CALL(PTRACE_GETREGSET, stopped_tracee(), NT_PRSTATUS, VECTOR(buffer, 64)); }
SEED(get_tracee_mask, ptrace, "- - l p") { CALL(PTRACE_GETSIGMASK, stopped_tracee(), 8, buffer); }
SEED(set_tracee_mask, ptrace, "- - l p") { CALL(PTRACE_SETSIGMASK, stopped_tracee(), 8, buffer); }
SEED(peek_signals, ptrace, "- - w4") { CALL(PTRACE_PEEKSIGINFO, stopped_tracee(), INTS(0, 0, 0, 1), buffer); }
