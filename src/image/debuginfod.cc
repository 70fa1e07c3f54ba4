#include "image/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>

#include "base/report.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace probeline {
namespace {

using Clock = std::chrono::steady_clock;

// libdebuginfod's own default is 90 seconds, which is too long to stare at during an incident.
constexpr std::uint64_t default_patience_seconds = 10;

struct Transfer {
  const Options& options;
  std::chrono::seconds patience;
  Clock::time_point last_change = Clock::now();
  long done = 0;
  bool stalled = false;
};

int on_transfer(debuginfod_client* client, long done, long total) {
  auto& transfer =
      *static_cast<Transfer*>(FIND_FUNCTION(SharedLibrary(DEBUGINFOD_SONAME), debuginfod_get_user_data)(client));
  // Until a server answers, `total` is 0 and `done` merely counts rounds of waiting.
  if (total > 0 && done != transfer.done) {
    transfer.done = done;
    transfer.last_change = Clock::now();
  }
  progress(transfer.options, "Downloading", total > 0 ? static_cast<std::uint64_t>(done) : 1,
           static_cast<std::uint64_t>(std::max(total, 0L)));
  transfer.stalled = Clock::now() - transfer.last_change > transfer.patience;
  return transfer.stalled ? 1 : 0;
}

/// libdebuginfod takes a transfer that we gave up for "no server has it", and keeps that as an empty file. Every tool
/// would believe it for ten minutes.
void forget_misses(const std::string& build_id) {
  const std::string home = environment("HOME");
  for (const std::string& cache :
       {environment("DEBUGINFOD_CACHE_PATH"), home + "/.debuginfod_client_cache",
        environment("XDG_CACHE_HOME") + "/debuginfod_client", home + "/.cache/debuginfod_client"}) {
    for (const std::string& path : list_directory(fmt::format("{}/{}", cache, build_id))) {
      if (const auto status = file_status(path); !cache.empty() && status && status->st_size == 0) unlink(path.c_str());
    }
  }
}

/// `find(library, client, &path)` is one of libdebuginfod's queries.
template <class Find>
Result<std::string> download(const std::string& build_id, const Options& options, Find find) {
  if (trim(environment("DEBUGINFOD_URLS")).empty()) return fail(ENOENT, "DEBUGINFOD_URLS is not set");
  const SharedLibrary library(DEBUGINFOD_SONAME);
  auto* const begin = FIND_FUNCTION(library, debuginfod_begin);
  if (begin == nullptr) return fail(ENOENT, "{} is not installed", DEBUGINFOD_SONAME);
  const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(begin(),
                                                                             FIND_FUNCTION(library, debuginfod_end));
  if (!client) return fail(ENOMEM, "libdebuginfod cannot start");

  const std::uint64_t seconds = parse_decimal(environment("DEBUGINFOD_TIMEOUT")).value_or(0);
  Transfer transfer{options, std::chrono::seconds(seconds > 0 ? seconds : default_patience_seconds)};
  FIND_FUNCTION(library, debuginfod_set_user_data)(client.get(), &transfer);
  FIND_FUNCTION(library, debuginfod_set_progressfn)(client.get(), on_transfer);
  char* path = nullptr;
  const int result = find(library, client.get(), &path);
  const Descriptor file(result);
  const std::unique_ptr<char, ReleaseWith<std::free>> owned_path(path);
  progress(options, "Downloading", 1, 1);
  if (file) return std::string(path);
  if (transfer.stalled || result == -ETIME) {
    forget_misses(build_id);
    return fail(ETIMEDOUT, "timed out: the server sent nothing for {} s (see DEBUGINFOD_TIMEOUT)",
                transfer.patience.count());
  }
  return fail(-result, "{}", result == -ENOENT ? "no server has it" : describe_errno(-result));
}

const unsigned char* hex_id(const std::string& build_id) {
  return reinterpret_cast<const unsigned char*>(build_id.c_str());
}

}  // namespace

Result<std::string> download_debug_file(const std::string& build_id, const Options& options) {
  return download(build_id, options, [&](const SharedLibrary& library, debuginfod_client* client, char** path) {
    return FIND_FUNCTION(library, debuginfod_find_debuginfo)(client, hex_id(build_id), 0, path);
  });
}

Result<std::string> download_executable(const std::string& build_id, const Options& options) {
  return download(build_id, options, [&](const SharedLibrary& library, debuginfod_client* client, char** path) {
    return FIND_FUNCTION(library, debuginfod_find_executable)(client, hex_id(build_id), 0, path);
  });
}

Result<std::string> download_source(const std::string& build_id, const std::string& path, const Options& options) {
  return download(build_id, options, [&](const SharedLibrary& library, debuginfod_client* client, char** found) {
    return FIND_FUNCTION(library, debuginfod_find_source)(client, hex_id(build_id), 0, path.c_str(), found);
  });
}

}  // namespace probeline
