#include "base/parallel.h"
#include "base/text.h"
#include "cli/actions.h"
#include "cli/input.h"
#include "cli/json.h"
#include "probeline/symbolize.h"

namespace probeline::cli {
namespace {

void append_json(std::string& out, std::string_view query, const Result<ResolvedAddress>& answer) {
  JsonObject object;
  if (answer) {
    // A run-time address is given back as it came, so that the caller can match answers to questions.
    object.address("address",
                   query == answer->symbol ? answer->address.value : parse_hex(query).value_or(answer->address.value));
    object.text("symbol", answer->symbol).number("offset", answer->offset).frames(answer->frames);
    object.address("link_address", answer->address.value).text_or_null("image", answer->image);
  } else {
    object.address("address", parse_hex(query))
        .raw("symbol", "null")
        .raw("offset", "null")
        .frames({})
        .text("error", answer.error().message);
  }
  out += object.line();
}

void append_text(std::string& out, std::string_view query, const Result<ResolvedAddress>& answer) {
  append_printable(out, query);
  out += ": ";
  append_printable(out, answer ? std::string_view(answer->symbol) : "??");
  if (answer) fmt::format_to(std::back_inserter(out), "+{:#x}", answer->offset);
  if (answer && !answer->image.empty()) out.append(" [").append(printable(answer->image)).append("]");
  out += '\n';
  for (const Frame& frame : answer ? std::span(answer->frames) : std::span<const Frame>()) {
    out += "    ";
    append_frame(out, frame);
    out += '\n';
  }
}

struct Tally {
  std::size_t asked = 0;
  std::size_t failed = 0;
  int code = 0;
};

Result<void> answer_all(const Context& context, std::span<const std::string_view> queries, Tally& tally) {
  constexpr std::size_t lines_at_once = 2048;
  constexpr std::size_t most_messages = 20;
  auto answers = TRY(resolve_addresses(context.session, context.command.target, queries));
  std::vector<std::string> texts((queries.size() + lines_at_once - 1) / lines_at_once);
  parallel_for(texts.size(), [&](std::size_t part) {
    for (std::size_t index = part * lines_at_once; index < std::min(queries.size(), (part + 1) * lines_at_once);
         ++index) {
      (context.is_json() ? append_json : append_text)(texts[part], queries[index], answers[index]);
      if (answers[index]) answers[index]->frames = std::vector<Frame>();
    }
  });
  for (const std::string& text : texts) context.console.write(text);
  context.console.flush();
  tally.asked += answers.size();
  for (const Result<ResolvedAddress>& answer : answers) {
    if (answer) continue;
    if (tally.failed++ < most_messages) context.console.say(answer.error().message);
    tally.code = answer.error().code;
  }
  return {};
}

}  // namespace

Result<void> run_resolve(const Context& context) {
  Tally tally;
  const auto answer_lines = [&](std::string_view text) {
    std::vector<std::string_view> queries;
    for (const std::string_view line : split_lines(text)) {
      if (!trim(line).empty() && !trim(line).starts_with('#')) queries.push_back(trim(line));
    }
    return answer_all(context, queries, tally);
  };
  std::string arguments;
  for (const std::string& word : context.command.words) {
    // An unquoted frame arrives as `symbol+1/2` and `[module]`.
    if (word.starts_with('[') && !word.starts_with("[<") && !arguments.empty()) arguments.back() = ' ';
    arguments.append(word).append("\n");
  }
  TRY(arguments.empty() ? each_batch_of_lines("-", std::chrono::milliseconds(0), answer_lines)
                        : answer_lines(arguments));
  if (tally.failed != 0)
    return fail(tally.code, "{} of {} could not be resolved.", tally.failed,
                counted(tally.asked, "address", "addresses"));
  return {};
}

}  // namespace probeline::cli
