#include "image/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <fcntl.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <ctime>

#include "base/report.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace probeline {
namespace {

using Clock = std::chrono::steady_clock;

// A server can take a minute to unpack a kernel's debug file before it sends the first byte.
constexpr std::uint64_t default_patience_seconds = 90;

struct Transfer {
  const Options& options;
  std::chrono::seconds patience;
  Clock::time_point last_change = Clock::now();
  long done = 0;
  bool stalled = false;
};

int on_transfer(debuginfod_client* client, long done, long total) {
  const SharedLibrary library(DEBUGINFOD_SONAME);
  auto& transfer = *static_cast<Transfer*>(FIND_FUNCTION(library, debuginfod_get_user_data)(client));
  // Until a server answers there is no URL, and `done` merely counts rounds of waiting. A chunked answer has no
  // `total`.
  const bool is_answering = total > 0 || FIND_FUNCTION(library, debuginfod_get_url)(client) != nullptr;
  if (is_answering && done != transfer.done) {
    transfer.done = done;
    transfer.last_change = Clock::now();
  }
  progress(transfer.options, "Downloading", total > 0 ? static_cast<std::uint64_t>(done) : 1,
           static_cast<std::uint64_t>(std::max(total, 0L)));
  transfer.stalled = Clock::now() - transfer.last_change > transfer.patience;
  return transfer.stalled ? 1 : 0;
}

/// libdebuginfod takes a transfer that we gave up for "no server has it", and keeps that as an empty file. Every tool
/// would believe it for ten minutes. Dated back, it counts as expired.
void expire_own_miss(const std::string& build_id, std::time_t started) {
  const std::string home = environment("HOME");
  for (const std::string& cache :
       {environment("DEBUGINFOD_CACHE_PATH"), home + "/.debuginfod_client_cache",
        environment("XDG_CACHE_HOME") + "/debuginfod_client", home + "/.cache/debuginfod_client"}) {
    for (const std::string& path : list_directory(fmt::format("{}/{}", cache, build_id))) {
      const auto status = cache.empty() ? std::nullopt : file_status(path);
      const std::array<timespec, 2> long_ago{};
      if (status && status->st_size == 0 && status->st_mtime >= started)
        utimensat(AT_FDCWD, path.c_str(), long_ago.data(), AT_SYMLINK_NOFOLLOW);
    }
  }
}

/// `find(library, client, &path)` is one of libdebuginfod's queries.
template <class Find>
Result<std::string> download(const std::string& build_id, const Options& options, Find find) {
  if (trim(environment("DEBUGINFOD_URLS")).empty()) return fail(ErrorKind::not_found, "DEBUGINFOD_URLS is not set");
  if (!SharedLibrary::can_load())
    return fail(ErrorKind::unsupported, "the static build cannot download; fetch the file with debuginfod-find");
  const SharedLibrary library(DEBUGINFOD_SONAME);
  auto* const begin = FIND_FUNCTION(library, debuginfod_begin);
  if (begin == nullptr) return fail(ErrorKind::not_found, "{} is not installed", DEBUGINFOD_SONAME);
  const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(begin(),
                                                                             FIND_FUNCTION(library, debuginfod_end));
  if (!client) return fail(ENOMEM, "libdebuginfod cannot start");

  const std::uint64_t seconds = parse_decimal(environment("DEBUGINFOD_TIMEOUT")).value_or(0);
  Transfer transfer{options, std::chrono::seconds(seconds > 0 ? seconds : default_patience_seconds)};
  FIND_FUNCTION(library, debuginfod_set_user_data)(client.get(), &transfer);
  FIND_FUNCTION(library, debuginfod_set_progressfn)(client.get(), on_transfer);
  const std::time_t started = std::time(nullptr);
  char* path = nullptr;
  const int result = find(library, client.get(), &path);
  const Descriptor file(result);
  const std::unique_ptr<char, ReleaseWith<std::free>> owned_path(path);
  progress(options, "Downloading", 1, 1);
  if (file) return std::string(path);
  if (transfer.stalled || result == -ETIME) {
    expire_own_miss(build_id, started);
    return fail(ETIMEDOUT, "timed out: the server sent next to nothing for {} s (see DEBUGINFOD_TIMEOUT)",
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

Result<std::string> download_source(const std::string& build_id, const std::string& path, const Options& options) {
  return download(build_id, options, [&](const SharedLibrary& library, debuginfod_client* client, char** found) {
    return FIND_FUNCTION(library, debuginfod_find_source)(client, hex_id(build_id), 0, path.c_str(), found);
  });
}

}  // namespace probeline
