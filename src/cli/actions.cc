#include "cli/actions.h"

#include <fmt/format.h>

#include <span>

#include "base/text.h"

namespace probeline::cli {

std::string event_row(std::string_view group, std::string_view event, std::string_view point, std::string_view image,
                      const std::vector<std::string>& arguments) {
  return fmt::format("  {:20} (on {}{}{}{}{})", fmt::format("{}:{}", group, event), point, image.empty() ? "" : " in ",
                     image, arguments.empty() ? "" : " with ", join(arguments, " "));
}

void append_frame(std::string& out, const Frame& frame) {
  append_printable(out, frame.function);
  if (!frame.file.empty()) append_printable(out.append(" at "), frame.file);
  if (const fmt::format_int line(frame.line); !frame.file.empty() && frame.line != 0)
    (out += ':').append(line.data(), line.size());
  if (frame.inlined) out += " (inlined)";
}

std::string describe(const Frame& frame) {
  std::string text;
  append_frame(text, frame);
  return text;
}

Result<void> fail_with_all(const std::vector<Error>& errors) {
  return errors.empty() ? Result<void>() : fail(combine(errors));
}

}  // namespace probeline::cli
