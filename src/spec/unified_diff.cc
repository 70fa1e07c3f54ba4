#include "spec/unified_diff.h"

#include "base/text.h"

namespace probeline {
namespace {

/// `12,5`, or `12` for one line.
std::optional<std::pair<std::uint64_t, std::uint64_t>> span_in(std::string_view word) {
  const std::vector<std::string_view> numbers = split(word.substr(1), ",");
  if (numbers.empty()) return std::nullopt;
  const auto first = parse_decimal(numbers[0]), count = parse_decimal(numbers.size() == 2 ? numbers[1] : "1");
  if (!first || !count || *first > UINT32_MAX) return std::nullopt;
  return std::pair(*first, *count);
}

/// Mail and editors change tabs, and the spaces at the end of a line.
bool has_same_words(std::string_view a, std::string_view b) { return split(a) == split(b); }

/// The places at which a source has the lines that are not marked with `absent`. They count from 0.
std::vector<std::size_t> places_of(const Hunk& hunk, char absent, const std::vector<std::string_view>& source) {
  std::vector<std::string_view> wanted;
  for (const Hunk::Line& line : hunk.lines) {
    if (line.mark != absent) wanted.push_back(line.text);
  }
  std::vector<std::size_t> places;
  for (std::size_t place = 0; !wanted.empty() && place + wanted.size() <= source.size(); ++place) {
    if (std::equal(wanted.begin(), wanted.end(), source.begin() + static_cast<std::ptrdiff_t>(place), has_same_words))
      places.push_back(place);
  }
  return places;
}

}  // namespace

Result<std::vector<Hunk>> parse_unified_diff(std::string_view text) {
  std::vector<Hunk> hunks;
  std::string_view file;
  const std::vector<std::string_view> lines = split_lines(text);
  for (std::size_t number = 0; number < lines.size();) {
    std::string_view line = lines[number++];
    if (consume(line, "+++ ")) file = trim(before_any(line, "\t"));
    if (file.empty() || !line.starts_with("@@ -")) continue;
    const std::vector<std::string_view> words = split(line);
    auto before = span_in(words[1]), after = words.size() > 3 ? span_in(words[2]) : std::nullopt;
    if (!before || !after)
      return fail(ErrorKind::invalid, "Line {} of the patch is not the heading of a hunk: {}", number, line);
    // As for `patch -p1`, the first folder is the tree's own name.
    Hunk hunk{std::string(file.substr(file.find('/') + 1)), line.substr(0, line.find("@@", 2) + 2),
              static_cast<std::uint32_t>(after->first)};
    while (before->second != 0 || after->second != 0) {
      const std::string_view own = number < lines.size() ? lines[number++] : "?";
      const char mark = own.empty() ? ' ' : own.front();
      if (mark == '\\') continue;
      if (!contains(" \t+-", {&mark, 1}) || (mark != '+' && before->second-- == 0) ||
          (mark != '-' && after->second-- == 0))
        return fail(
            ErrorKind::invalid,
            "The hunk {} of {} has other lines than its heading says. It is cut short, or its lines were wrapped.",
            hunk.heading, hunk.file);
      hunk.lines.push_back({mark == '\t' ? ' ' : mark, own.substr(own.empty() ? 0 : 1)});
    }
    if (file != "/dev/null") hunks.push_back(std::move(hunk));
  }
  if (hunks.empty())
    return fail(ErrorKind::invalid, "The patch has no hunk of a unified diff, as `git diff` writes it.");
  return hunks;
}

Result<std::vector<std::uint32_t>> added_lines(const Hunk& hunk, const std::vector<std::string_view>& source) {
  std::vector<std::uint32_t> added;
  if (std::ranges::count(hunk.lines, '+', &Hunk::Line::mark) == 0) return added;
  std::vector<std::size_t> places = places_of(hunk, '-', source);
  if (std::ranges::count(places, hunk.first_line - 1) != 0) places = {hunk.first_line - 1};
  if (places.size() != 1)
    return fail(ErrorKind::invalid, "The hunk {} of {} does not fit the source: {}.", hunk.heading, hunk.file,
                !places.empty()                        ? "its lines are there several times, and not where it says"
                : places_of(hunk, '+', source).empty() ? "its lines are not there"
                                                       : "that is as it was before the patch");
  auto number = static_cast<std::uint32_t>(places.front());
  for (const Hunk::Line& line : hunk.lines) {
    number += line.mark != '-' ? 1 : 0;
    if (line.mark == '+') added.push_back(number);
  }
  return added;
}

}  // namespace probeline
