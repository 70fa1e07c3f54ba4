// Makes system calls fail in bulk, on x86-64. It makes hostile calls as root, so it runs only in a throwaway guest.
//
//   gcc -O1 -static -o failures testdata/failures/*.c
//   failures list                          prints ID and SYSCALL for each case
//   failures run [--valid] [--twin] ID...  prints ID and the call's result; `-` reads the IDs from stdin
//
// --valid makes the seed's own call instead. --twin has the twin kernel count the call, and prints its counts.
#include "mutations.h"

extern const struct seed __start_seeds[], __stop_seeds[];

enum { TWIN_MARK = 0x7477696e, SECONDS_FOR_CASE = 5, MAX_PROCESSES = 16 };

// The case's process shares this with the runner, so that it needs no system call to report.
static volatile struct outcome {
  enum { SETTING_UP, CALLING, RETURNED } stage;
  long result;
  int process_count, processes[MAX_PROCESSES];
} * outcome;

static bool wants_valid_call, is_on_twin;
static const struct seed* current_seed;
static const struct mutation* current_mutation;
static volatile sig_atomic_t case_process, has_timed_out;

bool is_spoiled(const char* name) { return !wants_valid_call && is_spoiler_of(current_mutation, name); }

long check_step(long result, const char* step) {
  if (result >= 0) return result;
  dprintf(STDERR_FILENO, "%s/%s: %s: %m\n", current_seed->name, current_mutation->name, step);
  _exit(1);
}

void end_after_case(int pid) {
  must(MAX_PROCESSES - 1 - outcome->process_count);
  outcome->processes[outcome->process_count++] = pid;
}

// This leaves the stack alone, which the child of a `clone` may share or lack.
static inline __attribute__((always_inline)) long raw_call(long number, const long* arguments, bool makes_task) {
  register long fourth __asm__("r10") = arguments[3], fifth __asm__("r8") = arguments[4],
                       sixth __asm__("r9") = arguments[5];
  __asm__ volatile(
      "syscall\n"
      "test %%rax, %%rax; jnz 1f\n"
      "test %[makes_task], %[makes_task]; jz 1f\n"
      "mov %[exit], %%eax; xor %%edi, %%edi; syscall\n"
      "1:"
      : "+a"(number)
      : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth), "r"(fifth),
        "r"(sixth), [makes_task] "b"(makes_task), [exit] "i"(SYS_exit)
      : "rcx", "r11", "cc", "memory");
  return number;
}

void make_marked_call(long* arguments) {
  long number = current_seed->number;
  if (!wants_valid_call) apply_mutation(current_mutation, arguments);
  outcome->stage = CALLING;
  prctl(PR_SET_NAME, "marked");
  if (is_on_twin) prctl(TWIN_MARK, 0, 0, 0, 0);
  outcome->result = raw_call(number, arguments, number == SYS_clone || number == SYS_clone3 || number == SYS_fork);
  outcome->stage = RETURNED;
  _exit(0);
}

static void time_out(int signal) {
  has_timed_out = true;
  if (case_process > 0) kill(case_process, SIGKILL);
}

static _Noreturn void run_seed(void) {
  signal(SIGALRM, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  enter_scratch_folder();
  current_seed->run();
  _exit(1);
}

static bool select_case(const char* id) {
  size_t length = strcspn(id, "/");
  if (!id[length]) return false;
  for (current_seed = __start_seeds; current_seed < __stop_seeds; current_seed++) {
    if (strncmp(current_seed->name, id, length) != 0 || current_seed->name[length]) continue;
    for (current_mutation = mutations_of(current_seed); *current_mutation->name; current_mutation++) {
      if (strcmp(current_mutation->name, id + length + 1) == 0) return true;
    }
  }
  return false;
}

static void print_twin_counts(void) {
  int fd = open("/proc/twin", O_RDONLY);
  if (fd < 0) {
    perror("failures: /proc/twin");
    exit(1);
  }
  static char block[1 << 16];
  for (ssize_t size; (size = read(fd, block, sizeof block)) > 0;) fwrite(block, 1, size, stdout);
  close(fd);
  puts("end");
}

static void run_case(const char* id) {
  if (!select_case(id)) {
    fprintf(stderr, "failures: no case is called '%s'\n", id);
    exit(2);
  }
  *outcome = (struct outcome){};
  has_timed_out = false;
  case_process = fork();
  if (case_process == 0) run_seed();
  int status = -1;
  alarm(SECONDS_FOR_CASE);
  if (case_process > 0) waitpid(case_process, &status, 0);
  alarm(0);
  for (int i = 0; i < outcome->process_count; i++) kill(outcome->processes[i], SIGKILL);
  while (waitpid(-1, NULL, __WALL) > 0) continue;

  // An `execve` that succeeds does not return.
  if (outcome->stage == RETURNED || (outcome->stage == CALLING && status == 0)) {
    printf("%s\t%ld\n", id, outcome->result);
  } else {
    printf("%s\t%s\n", id, has_timed_out ? "timeout" : "setup-failed");
  }
  if (is_on_twin) print_twin_counts();
  fflush(stdout);
  remove_disk_folder();
}

static void list_cases(void) {
  for (const struct seed* seed = __start_seeds; seed < __stop_seeds; seed++) {
    for (const struct mutation* mutation = mutations_of(seed); *mutation->name; mutation++) {
      printf("%s/%s\t%s\n", seed->name, mutation->name, seed->system_call);
    }
  }
}

// scripts/guest boots with this root, which no real machine has.
static bool is_in_guest(void) {
  char line[PAGE] = "";
  int fd = open("/proc/cmdline", O_RDONLY);
  bool is_guest = read(fd, line, sizeof line - 1) > 0 && strstr(line, "root=PARTUUID=00000001-01 ");
  close(fd);
  return is_guest;
}

static int run_cases(char** words) {
  if (!is_in_guest()) {
    fputs("failures: cases run only inside the guest; see scripts/guest\n", stderr);
    return 2;
  }
  outcome = mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  signal(SIGALRM, time_out);
  // What a case leaves running must have ended before the next one starts.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  remove_disk_folder();
  for (char** word = words; *word; word++) {
    wants_valid_call |= strcmp(*word, "--valid") == 0;
    is_on_twin |= strcmp(*word, "--twin") == 0;
  }
  for (char** word = words; *word; word++) {
    if (strcmp(*word, "-") == 0) {
      for (char id[256]; scanf("%255s%*[^\n]", id) == 1;) run_case(id);
    } else if (strcmp(*word, "--valid") != 0 && strcmp(*word, "--twin") != 0) {
      run_case(*word);
    }
  }
  return 0;
}

int main(int count, char** words) {
  if (count > 2 && strcmp(words[1], "run") == 0) return run_cases(words + 2);
  if (count == 2 && strcmp(words[1], "list") == 0) {
    list_cases();
    return 0;
  }
  fputs("usage: failures list | failures run [--valid] [--twin] ID...\n", stderr);
  return 2;
}
