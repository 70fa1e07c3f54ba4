#include "base/text.h"
#include "cli/actions.h"
#include "cli/input.h"
#include "cli/json.h"
#include "probeline/explain.h"
#include "probeline/symbolize.h"

namespace probeline::cli {
namespace {

void print_json(Console& console, const DecodedFrame& frame) {
  JsonObject object;
  object.text("symbol", frame.symbol).number("offset", frame.offset).text_or_null("module", frame.module);
  console.write(object.flag("reliable", frame.reliable)
                    .frames(frame.frames)
                    .text_or_null("error", frame.problem)
                    .text_or_null("caveat", frame.caveat)
                    .line());
}

void print_text(Console& console, const DecodedFrame& frame) {
  if (!frame.problem.empty()) console.print(fmt::format("        ({})", frame.problem), Colour::red);
  for (std::size_t index = 0; index < frame.frames.size(); ++index) {
    console.print("        " + describe(frame.frames[index]), frame.reliable ? Colour::green : Colour::dim);
    // What lies on the stack by chance gets no more room than it must have.
    if (frame.reliable && !trim(frame.source[index]).empty())
      console.print(fmt::format("            {}", trim(frame.source[index])), Colour::blue);
  }
  if (!frame.caveat.empty()) console.print(fmt::format("        ({})", frame.caveat), Colour::red);
}

}  // namespace

Result<void> run_decode(const Context& context) {
  // A kernel writes a trace in one burst, and all of it is needed to tell whether it is this kernel's.
  constexpr std::chrono::milliseconds end_of_burst(200);
  std::optional<Error> mismatch;
  std::size_t frames = 0;
  std::optional<LogReader> reader;
  const auto decode = [&](std::string_view text, bool /*is_pause*/) -> Result<void> {
    const DecodedTrace trace = TRY(reader->decode(text));
    for (const DecodedLine& line : trace.lines) {
      if (!context.is_json()) context.console.print(line.text);
      for (const DecodedFrame& frame : line.frames)
        (context.is_json() ? print_json : print_text)(context.console, frame);
      frames += line.frames.size();
    }
    context.console.flush();
    if (!mismatch) mismatch = trace.mismatch;
    return {};
  };
  std::vector<std::string> paths = values_of(context.command.requests);
  if (paths.empty()) paths.emplace_back("-");
  for (const std::string& path : paths) {
    reader.emplace(context.session, context.command.target);
    TRY(each_batch_of_lines(path, end_of_burst, size_of_log_part, decode));
  }
  if (frames == 0) context.console.notice({.cause = "The text has no frame like vfs_read+0x23f/0x310."});
  if (mismatch) return fail(*mismatch);
  return {};
}

}  // namespace probeline::cli
