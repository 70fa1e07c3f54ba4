#include <map>
#include <mutex>

#include "base/text.h"
#include "cli/actions.h"
#include "cli/input.h"
#include "cli/json.h"
#include "cli/wording.h"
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
    object.address("link_address", answer->address.value).text_or_null("image", answer->image).raw("error", "null");
  } else {
    object.address("address", parse_hex(query))
        .raw("symbol", "null")
        .raw("offset", "null")
        .frames({})
        .raw("link_address", "null")
        .raw("image", "null")
        .text("error", full_text(answer.error()));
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

struct Failures {
  std::size_t asked = 0;
  std::size_t failed = 0;
  int code = 0;
};

Result<void> answer_all(const Context& context, std::span<const std::string_view> queries, Failures& failures) {
  constexpr std::size_t most_messages = 20;
  std::vector<std::string> texts(queries.size());
  std::map<std::size_t, Error> errors;
  std::mutex errors_mutex;
  TRY(resolve_addresses(context.session, context.command.target, queries,
                        [&](std::size_t number, const Result<ResolvedAddress>& answer) {
                          thread_local std::string text;
                          text.clear();
                          (context.is_json() ? append_json : append_text)(text, queries[number], answer);
                          texts[number] = text;
                          if (answer) return;
                          const std::scoped_lock lock(errors_mutex);
                          errors.emplace(number, answer.error());
                        }));
  for (const std::string& text : texts) context.console.write(text);
  context.console.flush();
  failures.asked += queries.size();
  for (const auto& [number, error] : errors) {
    if (failures.failed++ < most_messages) context.console.say(full_text(error));
    failures.code = error.code;
  }
  return {};
}

}  // namespace

Result<void> run_resolve(const Context& context) {
  Failures failures;
  const auto answer_lines = [&](std::string_view text) {
    std::vector<std::string_view> queries;
    for (const std::string_view line : split_lines(text)) {
      if (!trim(line).empty() && !trim(line).starts_with('#')) queries.push_back(trim(line));
    }
    return answer_all(context, queries, failures);
  };
  std::string arguments;
  for (const std::string& word : context.command.words) {
    // An unquoted frame arrives as `symbol+1/2` and `[module]`.
    if (word.starts_with('[') && !word.starts_with("[<") && !arguments.empty()) arguments.back() = ' ';
    arguments.append(word).append("\n");
  }
  TRY(arguments.empty()
          ? each_batch_of_lines("-", std::chrono::milliseconds(0), largest_batch,
                                [&](std::string_view text, bool /*is_pause*/) { return answer_lines(text); })
          : answer_lines(arguments));
  if (failures.failed != 0)
    return fail(failures.code, "{} of {} could not be resolved.", failures.failed,
                counted(failures.asked, "address", "addresses"));
  return {};
}

}  // namespace probeline::cli
