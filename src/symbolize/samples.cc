#include "symbolize/samples.h"

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "session/numbers.h"

namespace probeline {
namespace {

/// With call chains, perf prints each sample's address and its callers after tabs, and then a blank line.
bool has_call_chains(const std::vector<std::string_view>& lines) {
  return std::ranges::adjacent_find(lines, [](std::string_view line, std::string_view next) {
           return line.starts_with('\t') && trim(next).empty();
         }) != lines.end();
}

bool looks_like_address(std::string_view word) {
  return word.starts_with("0x") || std::ranges::count_if(word, is_digit) >= 4;
}

/// `#` starts a comment, except in a spreadsheet's `#DIV/0!`.
std::string_view without_remark(std::string_view line) {
  const std::size_t mark = line.find('#');
  return mark == std::string_view::npos || (mark != 0 && !is_space(line[mark - 1])) ? line : line.substr(0, mark);
}

/// After a space may come perf's symbol and image. After a spreadsheet's separator there is a count and nothing else.
std::optional<std::uint64_t> count_in(std::string_view line, const std::vector<std::string_view>& words) {
  const std::string_view separator = line.substr(static_cast<std::size_t>(words[0].end() - line.begin()), 2);
  if (words.size() == 1) return contains_any(separator, ",;") ? std::nullopt : std::optional(1);
  if (!contains_any(separator, ",;\"") && !is_digit(words[1].front()) && words[1].front() != '-') return 1;
  return words.size() > 2 && is_digit(words[2].front()) ? std::nullopt : parse_decimal(words[1]);
}

bool is_heading(const std::vector<std::string_view>& words) {
  return !parse_hex(words[0]) && !looks_like_address(words[0]) && !(words.size() == 2 && parse_decimal(words[1]));
}

}  // namespace

Result<std::vector<Sample>> parse_samples(std::string_view text) {
  const std::vector<std::string_view> lines = split_lines(text);
  const bool has_chains = has_call_chains(lines);
  std::vector<Sample> samples;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = without_remark(lines[index]);
    const auto words = split(line, " \t,;\"");
    if (words.empty() ||
        (has_chains && index > 0 && lines[index - 1].starts_with('\t') && !trim(lines[index - 1]).empty()))
      continue;
    if (samples.empty() && is_heading(words)) continue;
    const bool is_first_cell = !contains_any(std::string_view(line.begin(), words[0].begin()), ",;");
    const auto address = is_first_cell ? parse_hex(words[0]) : std::nullopt;
    const auto count = count_in(line, words);
    if (!address || !count || *count > UINT32_MAX)
      return fail(ErrorKind::invalid, "Line {} of the samples is not ADDRESS [COUNT]: {}", index + 1,
                  trim(lines[index]).substr(0, 80));
    samples.push_back({*address, *count});
  }
  if (samples.empty())
    return fail(ErrorKind::invalid, "There are no samples: each line is an address in hex, with an optional count.");
  return samples;
}

Result<void> count_samples(Workspace& workspace, const Target& target, OpenImage& image,
                           std::span<const Sample> samples, Annotation& annotation) {
  // Each part may have been moved by another distance, since a module's sections are loaded apart.
  std::map<std::uint64_t, AnnotatedInstruction*> by_address;
  std::uint64_t moved = 0;
  for (AnnotatedInstruction& instruction : annotation.instructions) {
    const LinkAddress address = instruction.site.address;
    if (instruction.site.offset == 0) {
      if (takes_runtime_addresses(workspace, target))
        moved = TRY(workspace.to_runtime(image, address, target.pid)).value - address.value;
      by_address.emplace(address.value + moved + image.symbols().function_at(address)->size, nullptr);
    }
    by_address[address.value + moved] = &instruction;
  }
  for (const Sample& sample : samples) {
    const auto above = by_address.upper_bound(sample.address);
    if (above == by_address.begin() || std::prev(above)->second == nullptr) continue;
    std::prev(above)->second->samples += sample.count;
    annotation.samples += sample.count;
  }
  return {};
}

}  // namespace probeline
