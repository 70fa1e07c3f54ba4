// The actions that read a kernel's log.
#include "cli/input.h"
#include "cli/printers.h"

namespace probeline::cli {
namespace {

using TakePart = std::function<Result<void>(LogReader&, std::string_view text, bool is_pause)>;

/// Each log gets a reader of its own, and ends with an empty part.
Result<void> read_logs(const Context& context, std::chrono::milliseconds pause, const TakePart& take) {
  constexpr std::size_t size_of_part = 256 << 10;
  std::vector<std::string> paths = values_of(context.command.requests);
  if (paths.empty()) paths.emplace_back("-");
  for (const std::string& path : paths) {
    LogReader reader(context.session, context.command.target);
    const auto take_and_flush = [&](std::string_view text, bool is_pause) {
      return take(reader, text, is_pause).map([&] { context.console.flush(); });
    };
    TRY(each_batch_of_lines(path, pause, size_of_part, take_and_flush));
    TRY(take_and_flush("", true));
  }
  return {};
}

}  // namespace

Result<void> run_decode(const Context& context) {
  // A kernel writes a trace in one burst, and all of it is needed to tell whether it is this kernel's.
  constexpr std::chrono::milliseconds end_of_burst(200);
  std::optional<Error> mismatch;
  std::size_t frames = 0;
  const auto decode = [&](LogReader& reader, std::string_view text, bool /*is_pause*/) -> Result<void> {
    if (text.empty()) return {};
    const DecodedTrace trace = TRY(reader.decode(text));
    for (const DecodedLine& line : trace.lines) {
      print(context, line);
      frames += line.frames.size();
    }
    if (!mismatch) mismatch = trace.mismatch;
    return {};
  };
  TRY(read_logs(context, end_of_burst, decode));
  if (frames == 0) context.console.notice({.cause = "The text has no frame like vfs_read+0x23f/0x310."});
  if (mismatch) return fail(*mismatch);
  return {};
}

Result<void> run_explain(const Context& context) {
  // Not every report has an end mark, and a serial console takes its time.
  constexpr std::chrono::milliseconds end_of_report(2000);
  std::optional<Error> mismatch;
  std::size_t count = 0;
  const auto explain = [&](LogReader& reader, std::string_view text, bool is_pause) -> Result<void> {
    for (const Explanation& report : TRY(reader.explain(text, is_pause))) {
      if (count++ != 0 && !context.is_json()) context.console.print("");
      print(context, report);
      if (!mismatch) mismatch = report.mismatch;
    }
    return {};
  };
  TRY(read_logs(context, end_of_report, explain));
  if (count == 0)
    return fail(ENOENT,
                "The text has no oops, warning, sanitizer report, hung task, lockup or stack dump. For a bare stack, "
                "use --decode.");
  return mismatch ? fail(*mismatch) : Result<void>();
}

}  // namespace probeline::cli
