#include <array>
#include <charconv>
#include <deque>
#include <map>
#include <memory>
#include <memory_resource>
#include <mutex>

#include "base/text.h"
#include "cli/input.h"
#include "cli/printers.h"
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

/// What follows the query, which is added later: the answers come in the order of their addresses.
void append_text(std::string& out, const Result<ResolvedAddress>& answer) {
  out += answer ? ": " : ": ??\n";
  if (!answer) return;
  append_printable(out, answer->symbol);
  std::array<char, 16> digits{};
  out.append("+0x").append(digits.data(), std::to_chars(digits.begin(), digits.end(), answer->offset, 16).ptr);
  if (!answer->image.empty()) out.append(" [").append(printable(answer->image)).append("]");
  out += '\n';
  for (const Frame& frame : answer->frames) {
    out += "    ";
    append_frame(out, frame);
    out += '\n';
  }
}

/// Texts that several threads write in any order. Each keeps its own until the end: a store to a random place, or a
/// lock, would cost as much as finding the answer.
class NumberedTexts {
 public:
  void add(std::size_t number, std::string_view text) {
    thread_local std::pair<std::weak_ptr<Parts>, Part*> own;
    if (own.first.expired()) {
      const std::scoped_lock lock(mutex_);
      own = {parts_, &parts_->emplace_back()};
    }
    auto* const kept = static_cast<char*>(own.second->room.allocate(text.size(), 1));
    own.second->texts.emplace_back(number, std::string_view(kept, text.copy(kept, text.size())));
  }

  std::vector<std::string_view> in_order(std::size_t count) const {
    std::vector<std::string_view> ordered(count);
    for (const Part& part : *parts_) {
      for (const auto& [number, text] : part.texts) ordered[number] = text;
    }
    return ordered;
  }

 private:
  struct Part {
    std::pmr::monotonic_buffer_resource room;
    std::deque<std::pair<std::size_t, std::string_view>> texts;
  };
  using Parts = std::deque<Part>;

  std::shared_ptr<Parts> parts_ = std::make_shared<Parts>();
  std::mutex mutex_;
};

struct Failures {
  std::size_t asked = 0;
  std::size_t failed = 0;
  int code = 0;
};

Result<void> answer_all(const Context& context, std::span<const std::string_view> queries, Failures& failures) {
  constexpr std::size_t most_messages = 20;
  NumberedTexts answers;
  std::map<std::size_t, Error> errors;
  std::mutex errors_mutex;
  const auto take = [&](std::size_t number, const Result<ResolvedAddress>& answer) {
    thread_local std::string text;
    text.clear();
    context.is_json() ? append_json(text, queries[number], answer) : append_text(text, answer);
    answers.add(number, text);
    if (answer) return;
    const std::scoped_lock lock(errors_mutex);
    errors.emplace(number, answer.error());
  };
  TRY(resolve_addresses(context.session, context.command.target, queries, take));
  const std::vector<std::string_view> texts = answers.in_order(queries.size());
  constexpr std::size_t look_ahead = 16;
  std::string query;
  for (std::size_t number = 0; number < texts.size(); ++number) {
    const std::string_view later = texts[std::min(number + look_ahead, texts.size() - 1)];
    for (std::size_t at = 0; at < later.size(); at += 64) __builtin_prefetch(&later[at]);
    query.clear();
    if (!context.is_json()) append_printable(query, queries[number]);
    context.console.write(query);
    context.console.write(texts[number]);
  }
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
