#include "kernel_log/lock_reports.h"

#include "base/text.h"

namespace probeline {
namespace {

using Words = std::span<const LogWord>;
using Role = RelatedStack::Role;

/// `(&card->lock){+.+.}-{3:3},` has the name of the lock's class, and how that was used.
std::string_view lock_in(std::string_view word) {
  const std::size_t end = word.find("){");
  return word.starts_with('(') && end != std::string_view::npos ? word.substr(1, end - 1) : "";
}

/// The transport may have put its prefix between the two lines.
bool is_soon_after(Words words, std::size_t place, std::initializer_list<std::string_view> sentence) {
  constexpr std::size_t longest_prefix = 12;
  for (std::size_t back = 0;
       back < std::min(place, longest_prefix) && (back == 0 || lock_in(words[place - back].text).empty()); ++back) {
    if (follows(words, place - back, sentence)) return true;
  }
  return false;
}

}  // namespace

void read_locks(Words words, LoggedReport& report) {
  using enum Explanation::Kind;
  if (report.kind != lockdep && report.kind != sleep_in_atomic && report.kind != scheduling_while_atomic) return;
  std::vector<LoggedStack> orders;
  bool is_in_chain = false;
  std::size_t place = 0;
  for (const TextFrame& frame : frames_in(words)) {
    for (; place < frame.word; ++place) {
      const std::string_view lock = lock_in(words[place].text);
      // The link with the number 0 is the report's own stack.
      if (follows(words, place, {"->", "*"})) is_in_chain = !lock.empty() && words[place - 1].text != "#0";
      if (follows(words, place, {"->", "*"}) && is_in_chain) orders.push_back({Role::ordered, std::string(lock)});
      if (follows(words, place, {"other", "info"})) is_in_chain = false;
    }
    const std::string_view lock = follows(words, place, {"*", "at:"}) ? lock_in(words[place - 2].text) : "";
    const auto is_known = [&](const LoggedStack& other) {
      return other.object == lock && other.frames.front().symbol == frame.symbol &&
             other.frames.front().offset == frame.offset;
    };
    // lockdep also names the lock whose state has just changed, and the one that another is taken inside.
    const bool is_would_be = !lock.empty() && (is_soon_after(words, place - 2, {"takes:"}) ||
                                               is_soon_after(words, place - 2, {"state", "of", "lock:"}) ||
                                               is_soon_after(words, place - 2, {"to", "acquire:"}));
    if (is_in_chain) {
      orders.back().frames.push_back(frame);
    } else if (!lock.empty() && (is_soon_after(words, place - 2, {"acquire", "lock:"}) ||
                                 is_soon_after(words, place - 2, {"to", "lock:"}))) {
      report.wanted_lock = lock;
    } else if (!lock.empty() && !is_would_be && std::ranges::none_of(report.related, is_known)) {
      report.related.push_back({Role::holds, std::string(lock), {frame}});
    } else if (lock.empty() && is_soon_after(words, place, {"Preemption", "disabled", "at:"}) &&
               words[place - 1].text.ends_with(">]")) {
      report.related.push_back({Role::preemption, "", {frame}});
    }
  }
  // A task that returns to its program has no stack left.
  const bool has_returned = report.row != nullptr && contains(report.row->pattern, "returning");
  if (has_returned && report.related.size() == 1) report.stack = report.related.front().frames;
  std::ranges::move(orders, std::back_inserter(report.related));
}

}  // namespace probeline
