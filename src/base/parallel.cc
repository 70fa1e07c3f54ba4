#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace probeline {
namespace {

// Past this the page faults of one mapped file contend for more than further threads gain.
constexpr std::size_t most_threads = 32;

std::size_t usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return most_threads;
  return static_cast<std::size_t>(CPU_COUNT(&allowed));
}

}  // namespace

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                  const std::function<void(std::size_t)>& report) {
  std::atomic<std::size_t> next = 0;
  std::once_flag first_failure;
  std::exception_ptr failure;
  const auto take_work = [&](bool reports) {
    try {
      for (std::size_t item = next++; item < count; item = next++) {
        work(item);
        if (reports) report(item);
      }
    } catch (...) {
      next = count;
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> helpers;
    const std::size_t threads = count < 2 ? 1 : std::min({count, usable_cores(), most_threads});
    try {
      while (helpers.size() + 1 < threads) helpers.emplace_back(take_work, false);
    } catch (const std::system_error&) {
      // A machine that is out of threads still gets its answer, from those that did start.
    }
    take_work(static_cast<bool>(report));
  }
  if (failure) std::rethrow_exception(failure);
  if (report) report(count);
}

}  // namespace probeline
