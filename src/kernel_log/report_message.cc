#include "kernel_log/report_message.h"

#include "base/text.h"
#include "kernel_log/report_bounds.h"

namespace probeline {
namespace {

using Words = std::span<const LogWord>;

/// It ends with its line or, where the lines were joined, at the next part of the report.
Words sentence_at(Words words, std::size_t first) {
  constexpr std::size_t most_words = 30;
  std::size_t end = first + 1;
  const auto goes_on = [&] {
    const std::string_view word = words[end].text;
    return words[end].line == words[first].line && !word.starts_with("-----") && !word.starts_with("=====") &&
           word != "CPU:" && word != "Modules" && word != "Code:" &&
           (end == first + 1 || heading_at(words, end) == nullptr);
  };
  while (end < std::min(words.size(), first + most_words) && goes_on()) ++end;
  return words.subspan(first, end - first);
}

/// `size 300)!`, `order:9,` or `order=0,`
std::optional<Value> field_in(Words sentence, std::string_view label) {
  for (std::size_t place = 0; place < sentence.size(); ++place) {
    std::string_view word = sentence[place].text;
    consume(word, "(");
    if (!consume(word, label) || (!consume(word, ":") && !consume(word, "=") && !word.empty())) continue;
    if (word.empty() && place + 1 < sentence.size()) word = sentence[place + 1].text;
    const std::string_view digits = before_any(word, ",)!");
    if (const auto number = parse_signed(digits))
      return Value{.name = std::string(label),
                   .kind = Value::Kind::signed_integer,
                   .text = std::string(digits),
                   .number = static_cast<std::uint64_t>(*number),
                   .is_number = true};
  }
  return std::nullopt;
}

}  // namespace

void read_message(Words words, LoggedReport& report) {
  std::vector<std::string> sentences;
  std::size_t last_quoted = SIZE_MAX;
  for (const std::string_view quote : split(report.row->quotes, "|")) {
    std::size_t place = 0;
    while (place < words.size() && !starts_with_pattern(words, place, quote == "." ? report.row->pattern : quote))
      ++place;
    if (place == words.size() ||
        (last_quoted != SIZE_MAX && place - last_quoted < sentence_at(words, last_quoted).size()))
      continue;
    const Words sentence = sentence_at(words, last_quoted = place);
    sentences.push_back(joined(sentence));
    for (const std::string_view label : split(report.row->fields)) {
      const auto value = field_in(sentence, label);
      if (value && std::ranges::count(report.values, value->name, &Value::name) == 0) report.values.push_back(*value);
    }
  }
  report.message = join(sentences, "\n");
}

Words message_before(Words words) {
  std::size_t first = words.size();
  while (first != 0 && words[first - 1].line == words.back().line) --first;
  const bool follows_mark = first >= words_of_cut_mark && follows(words, first - 1, {"cut", "here"});
  return follows_mark && words.size() - first <= longest_heading - words_of_cut_mark ? words.subspan(first) : Words();
}

// Before Linux 6.3 there is no offset, and only the place in the mapping is known.
void read_program_fault(Words words, LoggedReport& report) {
  ProgramFault fault;
  std::optional<std::uint64_t> instruction;
  for (std::size_t place = 1; place < words.size() && fault.file.empty(); ++place) {
    std::string_view word = words[place].text;
    if (follows(words, place, {"segfault", "at"})) report.address = parse_hex(word);
    if (follows(words, place, {"ip"}) || consume(word, "ip:")) instruction = parse_hex(word);
    if (const auto code = follows(words, place, {"*", "error"}) ? parse_hex(word) : std::nullopt;
        code && report.address) {
      constexpr std::uint64_t is_write = 2, is_fetch = 16;
      using enum Explanation::Operation;
      report.operation = (*code & is_fetch) != 0 ? call : (*code & is_write) != 0 ? write : read;
    }
    if (!follows(words, place, {"in"}) || !word.ends_with(']') || !contains(word, "[")) continue;
    const std::vector<std::string_view> numbers = split(word.substr(word.rfind('[')), "[,+]");
    if (numbers.size() != 2 && numbers.size() != 3) continue;
    fault.file = word.substr(0, word.rfind('['));
    fault.mapping_size = parse_hex(numbers.back()).value_or(0);
    fault.is_in_file = numbers.size() == 3;
    const auto first = parse_hex(numbers.front());
    fault.offset = fault.is_in_file || !first ? first
                   : instruction              ? std::optional(*instruction - *first)
                                              : std::nullopt;
  }
  report.program = fault;
}

}  // namespace probeline
