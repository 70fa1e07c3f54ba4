// The frames in a kernel's log. Whatever is around them (times, caller ids, syslog prefixes, mail quotes) is left
// alone.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace probeline {

/// `[?] SYMBOL+OFFSET/SIZE [MODULE [BUILD-ID]]`
struct TextFrame {
  std::string_view symbol;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> size;
  std::string_view module;
  std::string_view build_id;
  bool is_reliable = true;
  bool is_return_address = true;  ///< Else it is the very instruction that faulted or was interrupted.
};

struct TraceLine {
  std::string_view text;
  std::shared_ptr<const std::string> plain;  ///< What the other members point into.
  std::vector<TextFrame> frames;
  std::string_view release;   ///< If the line says which kernel wrote it.
  std::string_view build_id;  ///< The same.
};

/// The frame below one of these is where the exception struck.
bool is_exception_entry(std::string_view symbol);

std::vector<TraceLine> parse_trace(std::string_view text);

/// One frame with nothing around it, whose offset and size may be left out.
std::optional<TextFrame> parse_frame(std::string_view text);

}  // namespace probeline
