// The second step in reading a log: its frames. Whether an address is exact follows from the words that the kernel
// puts right before it, and from its place in a stack.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_log/transport.h"

namespace probeline {

/// `[?] SYMBOL+OFFSET/SIZE [MODULE [BUILD-ID]]`
struct TextFrame {
  std::string_view symbol;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> size;
  std::string_view module;
  std::string_view build_id;
  bool is_reliable = true;
  /// Else it is the very instruction that faulted or was interrupted. One at offset 0 is of the function before.
  bool is_return_address = true;
  /// What is known only with the instructions available.
  enum class Doubt { none, after_exception, after_page_fault, may_start_stack };
  Doubt doubt = Doubt::none;
  bool ends_line = false;  ///< Then its size may have lost digits.
  std::string_view file;   ///< With `line`, where a warning says that it is.
  std::uint32_t line = 0;
  std::size_t word = 0;  ///< Among those of the log.
};

struct TraceLine {
  std::string_view text;
  std::shared_ptr<const std::string> plain;  ///< What the other members point into.
  std::vector<TextFrame> frames;
  std::string_view release;   ///< If the line says which kernel wrote it.
  std::string_view build;     ///< This is what follows the release.
  std::string_view build_id;  ///< The line may give this too.
};

/// The frame below one of these is where the exception struck.
bool is_exception_entry(std::string_view symbol);

/// Whether the words before a place are these. A label may have the transport's prefix stuck to it, and `*` is any
/// word.
bool follows(std::span<const LogWord> words, std::size_t place, std::initializer_list<std::string_view> before);

/// Whether a frame is part of a sentence, as in `last enabled at (7): FRAME`, and so of no stack.
bool is_mentioned(std::span<const LogWord> words, const TextFrame& frame);

std::vector<TextFrame> frames_in(std::span<const LogWord> words);

/// `context` is the end of the text before, if the log comes in parts.
std::vector<TraceLine> parse_trace(std::string_view text, std::string_view context = {});

/// One frame with nothing around it, whose offset and size may be left out.
std::optional<TextFrame> parse_frame(std::string_view text);

}  // namespace probeline
