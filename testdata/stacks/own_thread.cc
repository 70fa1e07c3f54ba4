// Collects the stack of layers.cc from a thread of its own, and prints it as `probe --stacks` would.
// usage: own_thread open|private [SPEC]     With a SPEC, it does so while it traces that.
#include <probeline/trace.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <thread>

#include "layers.h"

using namespace probeline;

struct Printer : StackCollector {
  void frame(const StackFrame& found) override {
    const Frame& frame = found.frame;
    std::printf("    %s", frame.function.c_str());
    if (found.kind == StackFrame::Kind::label) {
      std::printf("%s%s [label%s%s, line %u]\n", found.dynamic.empty() ? "" : ": ", found.dynamic.c_str(),
                  found.category.empty() ? "" : " ", found.category.c_str(), frame.line);
    } else if (found.kind == StackFrame::Kind::jit) {
      std::puts(" [jit]");
    } else {
      std::printf(" at %s:%u%s [%s]\n", frame.file.c_str(), frame.line, frame.inlined ? " (inlined)" : "",
                  found.kind == StackFrame::Kind::kernel ? "kernel" : "native");
    }
  }
};

static void wait_until_it_reads(int tid) {
  for (std::string place; place.find("pipe_read") == std::string::npos; usleep(1000))
    std::ifstream("/proc/self/task/" + std::to_string(tid) + "/wchan") >> place;
}

int main(int count, char** words) {
  int ends[2];
  if (count < 2 || pipe(ends) != 0) return 2;
  std::atomic<int> tid = 0;
  std::thread server([&] {
    tid = gettid();
    serve(ends[0]);
  });
  while (tid == 0) usleep(1000);
  wait_until_it_reads(tid);

  Session session;
  Result<void> result;
  const auto collect = [&](std::size_t /*probes*/) {
    Printer printer;
    result = collect_stack(session, getpid(), tid, {.privacy = words[1] == std::string("private")}, printer);
  };
  if (count == 2) {
    collect(0);
  } else {
    const TraceScope scope{.duration = std::chrono::milliseconds(1), .on_ready = collect};
    const auto traced = trace(session, {{.spec = words[2]}}, scope, [](const Hit&) {}, {.stack = StackFeatures()});
    if (!traced) result = tl::unexpected(traced.error());
  }
  close(ends[1]);
  server.join();
  if (!result) std::fprintf(stderr, "%s\n", result.error().message.c_str());
  return result ? 0 : 1;
}
