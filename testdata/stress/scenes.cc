// Programs that a return probe kills. Each scene has a SCENE_step that ends in a tail call, and does the same through
// a library's relay. It prints a checksum, and how often the step returned.
// usage: scenes contexts|jumps|throws|signals [beside]
//
// With `beside` it goes on until there is a file `stop`, and makes a file `probed` if it finds its code changed.
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string_view>

#define TRACED extern "C" __attribute__((noipa))

extern "C" int relay(int (*callback)(int), int number);

namespace {

using Function = int (*)(int);

constexpr int rounds = 20;
long sum, returns;
Function step, leaf;
ucontext_t scheduler, *running;
jmp_buf way_out;

void call_step(int number) {
  sum = sum * 3 % 1000003 + step(number);
  ++returns;
}

void call_relay(int number) { sum = sum * 5 % 1000003 + relay(leaf, number); }

void guarded(void (*call)(int), int number) {
  try {
    if (setjmp(way_out) == 0) call(number);
  } catch (int thrown) {
    sum += thrown;
  }
}

void play() {
  for (int number = 0; number < rounds; ++number) {
    guarded(call_step, number);
    guarded(call_relay, number);
    usleep(20000);
  }
}

// Two coroutines take turns, each in the middle of a call.
void play_in_turns() {
  static std::array<std::array<char, 1 << 16>, 2> stacks;
  static int finished;
  std::array<ucontext_t, 2> contexts;
  finished = 0;
  for (int index = 0; index < 2; ++index) {
    getcontext(&contexts[index]);
    contexts[index].uc_stack = {stacks[index].data(), 0, stacks[index].size()};
    contexts[index].uc_link = &scheduler;
    makecontext(
        &contexts[index], +[] { play(), ++finished; }, 0);
  }
  for (int turn = 0; finished < 2; ++turn) swapcontext(&scheduler, running = &contexts[turn % 2]);
}

void handle_on_another_stack() {
  static std::array<char, 1 << 16> memory;
  const stack_t stack{memory.data(), 0, memory.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = [](int) { call_step(7); };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
}

}  // namespace

#define SCENE(name, body)                      \
  TRACED int name##_leaf(int number) {         \
    body;                                      \
    return number % 4 == 0 ? -EINVAL : number; \
  }                                            \
  TRACED int name##_step(int number) { return number == 7 ? -ENOENT : name##_leaf(number + 1); }

SCENE(contexts, swapcontext(running, &scheduler))
SCENE(jumps, if (number % 5 == 0) longjmp(way_out, 1))
SCENE(throws, if (number % 5 == 0) throw number)
SCENE(signals, raise(SIGUSR1))

int main(int count, char** words) {
  const std::string_view scene = words[1];
  step = scene == "contexts" ? contexts_step
         : scene == "jumps"  ? jumps_step
         : scene == "throws" ? throws_step
                             : signals_step;
  leaf = scene == "contexts" ? contexts_leaf
         : scene == "jumps"  ? jumps_leaf
         : scene == "throws" ? throws_leaf
                             : signals_leaf;
  handle_on_another_stack();
  const auto first_bytes = [] {
    return std::array{*reinterpret_cast<volatile int*>(step), *reinterpret_cast<volatile int*>(relay)};
  };
  const auto code = first_bytes();
  long first_sum = -1;
  do {
    sum = returns = 0;
    scene == "contexts" ? play_in_turns() : play();
    if (first_sum >= 0 && sum != first_sum) break;
    first_sum = sum;
    if (count > 2 && first_bytes() != code) fclose(fopen("probed", "w"));
  } while (count > 2 && access("stop", F_OK) != 0);
  std::printf("sum %ld returns %ld\n", sum, returns);
}
