#include "symbolize/log_text.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace probeline {
namespace {

constexpr std::size_t build_id_digits = 40;

constexpr bool is_symbol_character(char c) { return is_word_character(c) || c == '.' || c == '$'; }
bool is_build_id(std::string_view word) {
  return word.size() == build_id_digits && std::ranges::all_of(word, is_hex_digit);
}

/// Web pages and mail put no-break spaces in, and `dmesg --color` its colours.
std::string without_decoration(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    if (consume(text, "\033[")) {
      consume_while(text, [](char c) { return is_digit(c) || c == ';'; });
      consume(text, "m");
    } else if (consume(text, "\xc2\xa0")) {
      plain += ' ';
    } else {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

void consume_module(std::string_view& rest, TextFrame& frame) {
  std::string_view text = trim(rest);
  constexpr std::size_t longest_module_note = 128;
  if (!consume(text, "[") || !contains(text.substr(0, longest_module_note), "]")) return;
  const auto words = split(before_any(text, "]"));
  // `[<ffffffff81000000>]` and `[  1.5]` belong to what follows.
  const auto is_name = [](char c) { return is_word_character(c) || c == '-'; };
  if (words.empty() || words.size() > 2 || !std::ranges::all_of(words[0], is_name)) return;
  if (words.size() == 2 && !is_build_id(words[1])) return;
  frame.module = words[0];
  if (words.size() == 2) frame.build_id = words[1];
  rest = text.substr(text.find(']') + 1);
}

/// Whether the text before a frame makes it the instruction itself.
bool names_instruction(std::string_view before) {
  const std::string lower = to_lower(trim(before));
  constexpr std::array<std::string_view, 4> labels{"rip: ", "rip:0", " ip: ", "warning: "};
  return lower.ends_with("pc :") || lower.ends_with("pc is at") || lower.ends_with("ip:") ||
         std::ranges::any_of(labels, [&](std::string_view label) { return contains(lower, label); });
}

std::vector<TextFrame> frames_in(std::string_view rest) {
  std::vector<TextFrame> frames;
  for (std::size_t plus = 0; (plus = rest.find('+')) != std::string_view::npos;) {
    std::size_t start = plus;
    while (start > 0 && is_symbol_character(rest[start - 1])) --start;
    const std::string_view before = rest.substr(0, start);
    TextFrame frame{.symbol = rest.substr(start, plus - start), .is_reliable = !trim(before).ends_with('?')};
    rest.remove_prefix(plus + 1);
    const std::string_view offset = consume_while(rest, is_word_character);
    if (frame.symbol.empty() || !to_lower(offset).starts_with("0x") || !parse_hex(offset) || !consume(rest, "/"))
      continue;
    frame.offset = *parse_hex(offset);
    frame.size = parse_hex(consume_while(rest, is_word_character));
    if (!frame.size) continue;
    consume_module(rest, frame);
    // arm64 marks the frames that it took from saved registers.
    frame.is_return_address = frame.offset != 0 && !names_instruction(before) && !trim(rest).starts_with("(P)");
    frames.push_back(frame);
  }
  return frames;
}

/// `CPU: 0 PID: 1 Comm: sh Not tainted RELEASE #1 ... BUILD-ID`, or `Linux version RELEASE`.
void read_identity(TraceLine& line) {
  constexpr std::string_view banner = "Linux version ";
  const std::size_t taint = line.plain->rfind("ainted");
  const std::size_t version = line.plain->find(banner);
  if (taint == std::string_view::npos && version == std::string_view::npos) return;
  const auto words =
      split(std::string_view(*line.plain).substr(version != std::string_view::npos ? version + banner.size() : taint));
  const auto is_release = [](std::string_view word) { return is_digit(word.front()) && contains(word, "."); };
  const auto release = std::ranges::find_if(words, is_release);
  // Mail wraps long lines, and prose names versions. The kernel's own has its build's number or builder behind it.
  if (release == words.end() || release + 1 == words.end() || !contains_any(release[1].substr(0, 1), "#(")) return;
  line.release = *release;
  if (is_build_id(words.back())) line.build_id = words.back();
}

}  // namespace

bool is_exception_entry(std::string_view symbol) {
  constexpr std::array<std::string_view, 4> prefixes{"asm_exc_", "asm_sysvec_", "asm_common_interrupt",
                                                     "asm_spurious_interrupt"};
  constexpr std::array<std::string_view, 4> names{"el1h_64_sync", "el1h_64_irq", "el1h_64_fiq", "el1h_64_error"};
  return std::ranges::count(names, symbol) != 0 ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return symbol.starts_with(prefix); });
}

std::vector<TraceLine> parse_trace(std::string_view text) {
  std::vector<TraceLine> lines;
  TextFrame faulted;
  bool follows_exception = false;
  for (const std::string_view pasted : split_lines(text)) {
    TraceLine& line =
        lines.emplace_back(TraceLine{pasted, std::make_shared<const std::string>(without_decoration(pasted))});
    const std::string_view source = *line.plain;
    line.frames = frames_in(source);
    read_identity(line);
    if (line.frames.empty() && (contains(source, "RIP: ") || contains(source, "race:"))) follows_exception = false;
    const bool is_link_register = contains(source, "lr :");
    for (TextFrame& frame : line.frames) {
      if (!frame.is_reliable) continue;
      // arm64's call trace starts with the `pc :` line's frame once more.
      const bool repeats_fault = faulted.symbol == frame.symbol && faulted.offset == frame.offset;
      if (!frame.is_return_address) {
        faulted = frame;
      } else if (!is_link_register) {
        frame.is_return_address = !repeats_fault && !follows_exception;
        faulted = {};
      }
      follows_exception = is_exception_entry(frame.symbol);
    }
  }
  return lines;
}

std::optional<TextFrame> parse_frame(std::string_view text) {
  text = trim(text);
  TextFrame frame{.is_reliable = !consume(text, "? "), .is_return_address = false};
  const std::size_t bracket = text.rfind(" [");
  if (std::string_view module = bracket == std::string_view::npos ? "" : text.substr(bracket); !module.empty()) {
    consume_module(module, frame);
    if (!frame.module.empty()) text = trim(text.substr(0, bracket));
  }
  const std::size_t plus = text.rfind('+');
  const bool has_offset = plus != std::string_view::npos && plus + 1 < text.size() && is_digit(text[plus + 1]);
  frame.symbol = has_offset ? text.substr(0, plus) : text;
  // As tracefs writes it.
  if (const std::size_t colon = frame.symbol.find(':');
      frame.module.empty() && colon != std::string_view::npos && !contains(frame.symbol, "::"))
    std::tie(frame.module, frame.symbol) = std::pair(frame.symbol.substr(0, colon), frame.symbol.substr(colon + 1));
  if (has_offset) {
    const std::string_view numbers = text.substr(plus + 1);
    const auto offset = parse_number(before_any(numbers, "/"));
    if (contains(numbers, "/")) frame.size = parse_number(numbers.substr(numbers.find('/') + 1));
    if (!offset || (contains(numbers, "/") && !frame.size)) return std::nullopt;
    frame.offset = *offset;
  }
  return frame.symbol.empty() ? std::nullopt : std::optional(frame);
}

}  // namespace probeline
