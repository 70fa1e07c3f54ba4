#include "cli/actions.h"

#include <csignal>

#include "base/file.h"
#include "base/text.h"

namespace probeline::cli {

bool was_interrupted() {
  sigset_t stopping;
  sigemptyset(&stopping);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&stopping, signal);
  pthread_sigmask(SIG_BLOCK, &stopping, nullptr);
  const timespec no_wait{};
  return sigtimedwait(&stopping, nullptr, &no_wait) > 0;
}

std::string event_row(std::string_view group, std::string_view event, std::string_view point, std::string_view image,
                      const std::vector<std::string>& arguments) {
  return fmt::format("  {:20} (on {}{}{}{}{})", fmt::format("{}:{}", group, event), point, image.empty() ? "" : " in ",
                     image, arguments.empty() ? "" : " with ", join(arguments, " "));
}

std::string describe(const Frame& frame) {
  std::string text = frame.function;
  if (!frame.file.empty()) text.append(" at ").append(frame.file);
  if (!frame.file.empty() && frame.line != 0) text.append(":").append(std::to_string(frame.line));
  return frame.inlined ? text.append(" (inlined)") : text;
}

Result<void> report_errors(const Context& context, const std::vector<Error>& errors) {
  if (errors.empty()) return {};
  for (const Error& error : std::span(errors).first(errors.size() - 1)) context.console.say(error.message);
  return fail(Error{errors.front().code, errors.back().message});
}

Result<std::string> read_input(const std::string& path) {
  std::string text = TRY(read_file(path == "-" ? "/dev/stdin" : path));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return fail(EINVAL, "{} is UTF-16 text; save it as UTF-8.", path);
  return text;
}

}  // namespace probeline::cli
