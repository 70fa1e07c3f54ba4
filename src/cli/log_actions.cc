// The actions that read a kernel's log.
#include <map>

#include "base/text.h"
#include "cli/input.h"
#include "cli/printers.h"
#include "probeline/dump.h"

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

/// As text, a report that repeats an earlier one is only counted.
class ReportSequence {
 public:
  explicit ReportSequence(const Context& context) : context_(context) {}

  void add(const Explanation& report) {
    if (!mismatch_) mismatch_ = report.mismatch;
    if (report.repeat_of != 0 && !context_.is_json() && !context_.command.long_list) {
      Repeats& repeats = repeats_.try_emplace(report.repeat_of, Repeats{headline_of(report)}).first->second;
      ++repeats.count;
      repeats.last = report.number;
      return;
    }
    if (count_++ != 0 && !context_.is_json()) context_.console.print("");
    print(context_, report);
  }

  void print_repeats() {
    if (!repeats_.empty()) context_.console.print("");
    for (const auto& [first, repeats] : std::exchange(repeats_, {}))
      context_.console.print(fmt::format("The log's report {} has {}, of which the last is its report {}: {}", first,
                                         counted(repeats.count, "repeat"), repeats.last, repeats.headline));
  }

  Result<void> finish(std::string_view nothing) {
    print_repeats();
    if (count_ == 0) return fail(ENOENT, "{}", nothing);
    return mismatch_ ? fail(*mismatch_) : Result<void>();
  }

 private:
  struct Repeats {
    std::string headline;
    std::uint64_t count = 0, last = 0;
  };

  const Context& context_;
  std::map<std::uint64_t, Repeats> repeats_;
  std::optional<Error> mismatch_;
  std::size_t count_ = 0;
};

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
  ReportSequence reports(context);
  if (const Command& command = context.command; !command.core.empty()) {
    for (const Explanation& report : TRY(explain_dump(context.session, command.target, command.core)))
      reports.add(report);
    return reports.finish(fmt::format("The log in {} has no report. --stuck shows its tasks that wait.", command.core));
  }
  const auto explain = [&](LogReader& reader, std::string_view text, bool is_pause) -> Result<void> {
    for (const Explanation& report : TRY(reader.explain(text, is_pause))) reports.add(report);
    if (is_pause) reports.print_repeats();
    return {};
  };
  TRY(read_logs(context, end_of_report, explain));
  return reports.finish(
      "The text has no oops, warning or other report of a kernel, and no stack dump. For a bare stack, use --decode.");
}

}  // namespace probeline::cli
