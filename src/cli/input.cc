#include "cli/input.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/file.h"

namespace probeline::cli {
namespace {

Result<void> refuse_utf16(std::string_view text, const std::string& path) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return fail(EINVAL, "{} is UTF-16 text; save it as UTF-8.", path == "-" ? "The input" : path);
  return {};
}

Result<Descriptor> open_input(const std::string& path) {
  return path == "-" ? Descriptor(dup(STDIN_FILENO)) : open_file(path, O_RDONLY);
}

}  // namespace

Result<std::string> read_input(const std::string& path) {
  std::string text = TRY(read_to_end(TRY(open_input(path)), path));
  TRY(refuse_utf16(text, path));
  return text;
}

Result<void> each_batch_of_lines(const std::string& path, std::chrono::milliseconds pause, std::size_t size,
                                 const std::function<Result<void>(std::string_view, bool)>& take) {
  const Descriptor file = TRY(open_input(path));
  std::string pending;
  std::array<char, 1 << 16> chunk;
  while (true) {
    const ssize_t count = read(file.get(), chunk.data(), chunk.size());
    if (count < 0) return fail_errno("read", path);
    pending.append(chunk.data(), static_cast<std::size_t>(count));
    TRY(refuse_utf16(pending, path));
    if (count == 0) return pending.empty() ? Result<void>() : take(pending, true);
    pollfd more{file.get(), POLLIN};
    const bool is_pause = poll(&more, 1, static_cast<int>(pause.count())) <= 0;
    if (pending.size() < size && !is_pause) continue;
    const std::size_t whole_lines = pending.rfind('\n') + 1;
    if (whole_lines == 0 && pending.size() >= largest_batch)
      return fail(E2BIG, "A line of the input is over {} MiB long.", largest_batch >> 20);
    if (whole_lines != 0) TRY(take(std::string_view(pending).substr(0, whole_lines), is_pause));
    pending.erase(0, whole_lines);
  }
}

}  // namespace probeline::cli
