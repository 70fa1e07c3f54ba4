// The first step in reading a log: taking off what was added on its way here. That is times and levels, colours, mail's
// quotes and encoding, and the escapes of JSON and syslog. A host's name or the like stays, and is just another word.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace probeline {

/// A line for each of `pasted`, with a line feed after it. Where mail or a terminal has cut a line, it is whole in the
/// last part.
std::string take_off_transport(const std::vector<std::string_view>& pasted);

/// People wrap lines and join them, so the grammar goes by words.
struct LogWord {
  std::string_view text;
  std::size_t line;
};
std::vector<LogWord> words_of(std::string_view plain);
/// Puts one space between the words.
std::string joined(std::span<const LogWord> words);

}  // namespace probeline
