#include "base/result.h"
#include "base/text.h"
#include "probeline/symbolize.h"

namespace probeline {

Result<std::vector<Sample>> parse_samples(std::string_view text) {
  const std::vector<std::string_view> lines = split_lines(text);
  // With call chains, perf prints a blank line before each sample, then its address and its callers behind a tab.
  const bool has_chains = lines.size() > 1 && trim(lines[0]).empty() && lines[1].starts_with('\t');
  std::vector<Sample> samples;
  bool is_in_chain = false;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const auto words = split(before_any(lines[index], "#"), " \t\r,;\"");
    if (std::exchange(is_in_chain, has_chains && !words.empty()) || words.empty()) continue;
    const auto address = parse_hex(words[0]);
    const bool has_count = words.size() > 1 && (is_digit(words[1].front()) || words[1].starts_with('-'));
    const auto count = has_count ? parse_decimal(words[1]) : 1;
    if (!address && samples.empty()) continue;  // A heading.
    if (!address || !count || *count > UINT32_MAX)
      return fail(EINVAL, "Line {} of the samples is not ADDRESS [COUNT]: {}", index + 1,
                  trim(lines[index]).substr(0, 80));
    samples.push_back({*address, *count});
  }
  if (samples.empty())
    return fail(EINVAL, "There are no samples: each line is an address in hex, with an optional count.");
  return samples;
}

}  // namespace probeline
