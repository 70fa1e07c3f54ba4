#include "cli/console.h"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "base/file.h"
#include "base/text.h"
#include "cli/html.h"
#include "cli/redaction.h"
#include "cli/wording.h"

namespace probeline::cli {

std::string printable(std::string_view text, std::string_view kept) {
  std::string safe;
  safe.reserve(text.size());
  unsigned char previous = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    // U+0080 to U+009F are controls too, and so are those bytes alone to a terminal that is not in UTF-8.
    const bool is_high_control = byte >= 0x80 && byte < 0xa0 && (previous == 0xc2 || previous < 0x80);
    if (is_high_control && previous == 0xc2) safe.replace(safe.size() - 1, 1, "\\xc2");
    if (is_high_control || byte == 0x7f || (byte < ' ' && kept.find(c) == std::string_view::npos)) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += c;
    }
    previous = is_high_control ? 0 : byte;
  }
  return safe;
}

void append_printable(std::string& out, std::string_view text) {
  // Eight at a time: a byte below a space borrows, and one from 0x7f on has or gets its top bit.
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::uint64_t marks = 0;
  const auto mark = [&](std::uint64_t word) { marks |= word | (word + ones) | (word - ones * ' '); };
  for (std::size_t at = 0; text.size() >= 8 && at < text.size(); at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + std::min(at, text.size() - 8), 8);
    mark(word);
  }
  for (std::size_t at = 0; text.size() < 8 && at < text.size(); ++at) mark(ones * static_cast<unsigned char>(text[at]));
  const bool is_plain = (marks & ones * 0x80) == 0;
  is_plain ? out.append(text) : out.append(printable(text));
}

Console::Console(const Command& command)
    : command_(command),
      results_(STDOUT_FILENO),
      messages_(STDERR_FILENO),
      is_terminal_(isatty(STDOUT_FILENO) != 0),
      has_colour_(is_terminal_ && (command.format == Format::text || command.format == Format::perf) &&
                  environment("NO_COLOR").empty() && environment("TERM") != "dumb") {}

void Console::write(std::string_view text) {
  clear_progress();
  if (command_.format == Format::html && !std::exchange(has_page_, true)) results_.write(html_head("probe"));
  command_.redact&& command_.format == Format::json ? results_.write(redacted_json(text)) : results_.write(text);
  if (is_terminal_ && pager_ == nullptr && text.ends_with('\n')) flush();
}

std::string Console::in_html(std::string_view text) const {
  return command_.redact ? html_escaped(redacted_text(text)) : html_escaped(text);
}

void Console::end_page() {
  if (!has_page_ && notes_.empty()) return;
  if (!notes_.empty()) write("<h2>Notes</h2>\n");
  for (const std::string& note : std::exchange(notes_, {}))
    write(fmt::format("<p class=\"dim\">{}</p>\n", html_escaped(note)));
  write(html_foot);
  has_page_ = false;
}

void Console::print(std::string_view line, Colour colour) {
  constexpr std::array<std::string_view, 5> classes{"", "blue", "green", "red", "dim"};
  if (command_.format == Format::html)
    return write(fmt::format("<p class=\"{}\">{}</p>\n", classes.at(static_cast<std::size_t>(colour)), in_html(line)));
  constexpr std::array<std::string_view, 5> codes{"", "\033[34m", "\033[32m", "\033[31m", "\033[2m"};
  const bool is_coloured = has_colour_ && colour != Colour::plain;
  if (is_coloured) write(codes.at(static_cast<std::size_t>(colour)));
  write(command_.redact ? printable(redacted_text(line)) : printable(line));
  write(is_coloured ? "\033[m\n" : "\n");
}

void Console::flush() { results_.flush(); }

void Console::set_waits_for_readers(bool waits) {
  results_.set_waits_for_reader(waits);
  messages_.set_waits_for_reader(waits);
}

bool Console::catch_up() {
  messages_.flush();
  results_.flush();
  return !results_.is_behind();
}

void Console::start_pager() {
  if (!is_terminal_ || pager_ != nullptr || command_.format == Format::json) return;
  const char* chosen = std::getenv("PERF_PAGER") != nullptr ? std::getenv("PERF_PAGER") : std::getenv("PAGER");
  if (chosen != nullptr && *chosen == '\0') return;
  clear_progress();
  flush();
  setenv("LESS", "FRX", 0);  // Leave at once if it fits, keep colours, and leave the text on the screen.
  // NOLINTNEXTLINE(cert-env33-c): the user's own pager is a shell command by convention.
  pager_ = popen(chosen != nullptr ? chosen : "command -v less >/dev/null && exec less; exec cat", "we");
  if (pager_ != nullptr) results_ = Output(fileno(pager_));
}

Result<void> Console::finish() {
  set_waits_for_readers(true);
  end_page();
  clear_progress();
  catch_up();
  if (pager_ != nullptr) pclose(std::exchange(pager_, nullptr));
  // A reader that has had enough, such as `head`, is no failure.
  const int failure = results_.failure();
  if (failure == 0 || failure == EPIPE) return {};
  return fail(EIO, "The output could not be written: {}.",
              failure == ETIMEDOUT ? "its reader stopped reading" : describe_errno(failure));
}

void Console::write_message(std::string_view text) {
  messages_.write(text);
  messages_.flush();
}

void Console::say(std::string_view lines) {
  if (command_.verbosity >= 0) insist(lines);
}

void Console::insist(std::string_view lines) {
  clear_progress();
  flush();
  constexpr std::size_t most_notes = 256;
  const std::string text = command_.redact ? redacted_text(lines) : std::string(lines);
  write_message(printable(text, "\t\n") + "\n");
  for (const std::string_view line :
       split_lines(std::string_view(text).substr(0, command_.format == Format::html ? text.size() : 0))) {
    if (notes_.size() == most_notes) notes_.erase(notes_.begin() + most_notes / 2);
    notes_.emplace_back(line);
  }
}

bool Console::wants_advice() const { return command_.format != Format::perf || command_.verbosity > 0; }

std::string Console::text_of(const Error& error) const {
  // That is the one error for which perf has a hint.
  std::string text =
      wants_advice() || error.kind == ErrorKind::name_taken ? with_advice(error.cause, error.advice) : error.cause;
  for (const Error& other : error.others) text += "\n" + text_of(other);
  return text;
}

void Console::notice(const Notice& notice) {
  const bool is_wanted = notice.kind == Notice::Kind::warning || command_.verbosity > 0 ||
                         (notice.kind == Notice::Kind::note && command_.format != Format::perf);
  if (!is_wanted) return;
  say((notice.kind == Notice::Kind::note ? "Note: " : "") +
      (wants_advice() ? with_advice(notice.cause, notice.advice) : notice.cause));
}

void Console::progress(std::string_view what, std::uint64_t done, std::uint64_t total) {
  if (done == total) return clear_progress();
  const auto now = std::chrono::steady_clock::now();
  if (command_.verbosity < 0 || now - last_progress_ < std::chrono::milliseconds(100)) return;
  last_progress_ = now;
  if (isatty(STDERR_FILENO) == 0) return;
  write_message(fmt::format("\r{}: {}%\033[K", what, total == 0 ? 0 : done * 100 / total));
  shows_progress_ = true;
}

void Console::clear_progress() {
  if (std::exchange(shows_progress_, false)) write_message("\r\033[K");
}

}  // namespace probeline::cli
