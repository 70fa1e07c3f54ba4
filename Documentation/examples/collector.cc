// Prints the stack of a process's main thread, without its private strings.
#include <probeline/stack.h>

#include <cstdio>
#include <cstdlib>

struct Printer : probeline::StackCollector {
  void frame(const probeline::StackFrame& found) override {
    const bool is_label = found.kind == probeline::StackFrame::Kind::label;
    std::printf(is_label ? "[%s] %s\n" : "%s%s\n", found.frame.function.c_str(), found.dynamic.c_str());
  }
};

int main(int count, char** words) {
  const int pid = count == 2 ? std::atoi(words[1]) : 0;
  probeline::Session session;
  Printer printer;
  const auto result = probeline::collect_stack(session, pid, pid, {.kernel = false}, printer);
  if (!result) std::fprintf(stderr, "%s\n", result.error().message.c_str());
  return result ? 0 : 1;
}
