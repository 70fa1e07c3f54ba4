#pragma once

#include <chrono>
#include <cstdio>
#include <string>

#include "base/result.h"
#include "cli/command.h"
#include "cli/output.h"

namespace probeline::cli {

/// Names, paths and source come from other people's files. This keeps them from steering the terminal: control
/// characters other than `kept` become `\xNN`.
std::string printable(std::string_view text, std::string_view kept = "\t");
void append_printable(std::string& out, std::string_view text);

enum class Colour { plain, blue, green, red, dim };

/// The two output streams. Results go to one, and everything else to the other.
class Console {
 public:
  explicit Console(const Command& command);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { static_cast<void>(finish()); }

  /// One line of results.
  void print(std::string_view line, Colour colour = Colour::plain);
  /// Gives text as it may stand in a page.
  std::string in_html(std::string_view text) const;
  /// It escapes nothing, so the text has to be safe already.
  void write(std::string_view text);
  void flush();
  /// While probes are in place, what a reader does not take at once is kept for later.
  void set_waits_for_readers(bool waits);
  /// Writes what was kept, if the reader takes it now. True if no results are left.
  bool catch_up();
  /// From here on, results go through the pager, if they go to a terminal.
  void start_pager();
  bool can_write() const { return results_.failure() == 0; }
  /// Fails if results could not be written.
  Result<void> finish();

  /// Lines for the person; silent with `--quiet`.
  void say(std::string_view lines);
  /// This speaks even with `--quiet`, because the results would be untrue without it.
  void insist(std::string_view lines);
  /// In perf mode, without the advice, which perf does not have.
  std::string text_of(const Error& error) const;
  void notice(const Notice& notice);
  void progress(std::string_view what, std::uint64_t done, std::uint64_t total);

 private:
  bool wants_advice() const;
  void write_message(std::string_view text);
  void clear_progress();
  void end_page();

  const Command& command_;
  Output results_, messages_;
  std::FILE* pager_ = nullptr;
  bool is_terminal_;
  bool has_colour_;
  bool shows_progress_ = false;
  bool has_page_ = false;
  std::vector<std::string> notes_;  ///< A page is read without the messages, so it ends with them.
  std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
};

}  // namespace probeline::cli
