// Many reports have no end mark, and many stack dumps have no heading that we know. But the parts of every report come
// in one order. So a part that the open report is already past belongs to another report.
#include "kernel_log/report_bounds.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

using Kind = Explanation::Kind;
using Subject = Heading::Subject;
using Words = std::span<const LogWord>;

bool starts_with_pattern(Words words, std::size_t place, std::string_view pattern);

/// A task's name or a condition has any number of words, but never runs into the next heading.
bool has_pattern_soon(Words words, std::size_t place, std::string_view pattern) {
  constexpr std::size_t longest_gap = 24;
  for (std::size_t next = place; next < std::min(words.size(), place + longest_gap); ++next) {
    if (follows(words, next + 1, {"INFO:"}) || follows(words, next + 1, {"WARNING:"})) return false;
    if (starts_with_pattern(words, next, pattern)) return true;
  }
  return false;
}

/// A word of the pattern may be a glob, or `...` for a few words.
bool starts_with_pattern(Words words, std::size_t place, std::string_view pattern) {
  for (; !pattern.empty(); ++place) {
    // Every word of a log is tried as the start of every pattern, and nearly all fail here.
    if (is_letter(pattern.front()) && (place >= words.size() || !contains(words[place].text, pattern.substr(0, 1))))
      return false;
    const std::string_view wanted = before_any(pattern, " ");
    pattern.remove_prefix(std::min(pattern.size(), wanted.size() + 1));
    if (wanted == "...") return has_pattern_soon(words, place, pattern);
    if (place >= words.size()) return false;
    const bool fits = contains(wanted, "*") ? glob_matches(std::string(wanted), words[place].text)
                                            : follows(words, place + 1, {wanted});
    if (!fits) return false;
  }
  return true;
}

bool starts_with_any(Words words, std::size_t place, std::initializer_list<std::string_view> patterns) {
  return std::ranges::any_of(patterns,
                             [&](std::string_view pattern) { return starts_with_pattern(words, place, pattern); });
}

/// `0000 [#1]` after a colon: the error code, and the count of oopses.
bool starts_counter(Words words, std::size_t place) {
  return place > 0 && place + 1 < words.size() && words[place + 1].text.starts_with("[#") &&
         words[place + 1].text.ends_with(']') && words[place - 1].text.ends_with(':') && parse_hex(words[place].text);
}

enum class Part { heading, exception, task, registers, trace };

std::optional<Part> part_at(Words words, std::size_t place) {
  if (starts_with_any(words, place, {"CPU: * PID: * Comm:", "CPU: * UID: * PID: * Comm:"})) return Part::task;
  if (starts_with_any(words, place, {"RIP: 0010:*", "pc :"})) return Part::registers;
  if (starts_trace(words, place)) return Part::trace;
  return std::nullopt;
}

class ReportFinder {
 public:
  ReportFinder(Words words, bool may_be_bare) : words_(words), may_be_bare_(may_be_bare) {}

  std::vector<ReportWords> find() {
    constexpr std::size_t most_words = 20000;
    for (std::size_t place = 0; place < words_.size(); ++place) {
      read_word(place);
      if (!is_open()) continue;
      ReportWords& report = reports_.back();
      report.end = place + 1;
      report.has_ended = follows(words_, place + 1, {"end", "trace"}) || words_[place].text.starts_with("==========") ||
                         place - report.first == most_words;
    }
    return std::move(reports_);
  }

 private:
  bool is_open() const { return !reports_.empty() && !reports_.back().has_ended; }
  bool is_open_as(Kind kind) const { return is_open() && heading_ != nullptr && heading_->kind == kind; }

  void start(std::size_t place, const Heading* heading, Part part) {
    if (is_open()) reports_.back().has_ended = true;
    reports_.push_back({place, place, false});
    heading_ = heading;
    // A CPU that reports on others announces each of their stacks, so any other task's dump is not part of that.
    part_ = heading != nullptr && heading->subject == Subject::listed_cpus ? Part::task : part;
    awaits_own_stack_ = heading != nullptr && heading->subject == Subject::listed_and_this_cpu;
  }

  void read_word(std::size_t place) {
    if (place < exception_end_) return;
    if (announces_further_stack(place)) {
      part_ = Part::heading;
    } else if (const Heading* heading = heading_at(words_, place)) {
      start(place, heading, Part::heading);
    } else if (const auto exception = exception_at(words_, place)) {
      read_part(place, Part::exception);
      exception_end_ = exception->end;
    } else if (const auto part = part_at(words_, place)) {
      read_part(place, *part);
    }
  }

  bool announces_further_stack(std::size_t place) const {
    if (is_open_as(Kind::hung_task)) return starts_owner(words_, place);
    return is_open_as(Kind::lockup) && heading_->subject != Subject::this_cpu &&
           starts_with_any(words_, place, {"NMI backtrace for", "dump for CPU", "stack dump:", "last ran:"});
  }

  void read_part(std::size_t place, Part part) {
    // x86-64 shows the registers of an interrupted frame inside the trace.
    if (is_open() && part == Part::registers && part_ == Part::trace && !follows(words_, place + 1, {"pc"})) return;
    if (is_open() && belongs_to_open_report(part)) {
      part_ = part;
      return;
    }
    // After its end mark, x86-64 prints the first oops's registers again.
    if (part == Part::registers && !is_open() && !(may_be_bare_ && reports_.empty())) return;
    start(place, nullptr, part);
  }

  bool belongs_to_open_report(Part part) {
    if (heading_ == nullptr) return part > part_;
    const Kind kind = heading_->kind;
    if (part == Part::exception && kind > Kind::divide_error && kind != Kind::bug) return false;
    if (part != Part::trace && kind == Kind::hung_task) return false;
    return part > part_ || (part == Part::task && std::exchange(awaits_own_stack_, false));
  }

  Words words_;
  bool may_be_bare_;
  std::vector<ReportWords> reports_;
  const Heading* heading_ = nullptr;
  Part part_ = Part::heading;
  std::size_t exception_end_ = 0;
  bool awaits_own_stack_ = false;  ///< A CPU that reports on itself does not announce its stack.
};

}  // namespace

const Heading* heading_at(Words words, std::size_t place) {
  // A longer one comes before any that it starts with.
  static constexpr auto headings = std::to_array<Heading>({
      {"BUG: kernel NULL pointer", Kind::null_dereference, "NULL pointer dereference"},
      {"BUG: unable to handle kernel NULL", Kind::null_dereference, "NULL pointer dereference"},
      {"BUG: unable to handle", Kind::page_fault, "Bad page fault"},
      {"Unable to handle kernel NULL", Kind::null_dereference, "NULL pointer dereference"},
      {"Unable to handle kernel paging", Kind::page_fault, "Bad page fault"},
      {"Unable to handle kernel read from", Kind::page_fault, "Bad page fault"},
      {"Unable to handle kernel write to", Kind::page_fault, "Bad page fault"},
      {"Unable to handle kernel execut*", Kind::page_fault, "Bad page fault"},
      {"Unable to handle kernel access to user", Kind::page_fault, "Bad page fault"},
      {"Unable to handle kernel", Kind::oops, "Oops"},
      {"general protection fault,", Kind::general_protection, "General protection fault"},
      {"general protection fault:", Kind::general_protection, "General protection fault"},
      {"stack segment: 0*", Kind::general_protection, "Stack segment fault"},
      {"divide error: 0*", Kind::divide_error, "Divide error"},
      {"kernel BUG at", Kind::bug, "BUG"},
      {"WARNING: CPU:", Kind::warning, "Warning"},
      {"WARNING: *:[0-9]* at", Kind::warning, "Warning"},
      {"WARNING: [[]* ... *:[0-9]* at *+0x*", Kind::warning, "Warning"},
      {"WARNING: at *+0x*", Kind::warning, "Warning"},
      {"WARNING: at *:[0-9]* *+0x*", Kind::warning, "Warning"},
      {"BUG: KASAN:", Kind::kasan, "KASAN"},
      {"BUG: KFENCE:", Kind::kfence, "KFENCE"},
      {"INFO: task ... *:[0-9]* blocked for", Kind::hung_task, "Hung task"},
      {"INFO: task ... *:[0-9]* blocked in", Kind::hung_task, "Hung task"},
      {"BUG: soft lockup", Kind::lockup, "Soft lockup"},
      {"detected hard LOCKUP", Kind::lockup, "Hard lockup", Subject::listed_and_this_cpu},
      {"self-detected stall on", Kind::lockup, "RCU stall", Subject::listed_and_this_cpu},
      {"detected stalls on", Kind::lockup, "RCU stall", Subject::listed_cpus},
      {"detected expedited stalls", Kind::lockup, "RCU stall", Subject::listed_cpus},
      {"NMI backtrace for", Kind::unknown, "", Subject::nobody},
  });
  const auto* const found = std::ranges::find_if(
      headings, [&](const Heading& heading) { return starts_with_pattern(words, place, heading.pattern); });
  return found == headings.end() ? nullptr : found;
}

std::optional<ExceptionLine> exception_at(Words words, std::size_t place) {
  if (starts_counter(words, place)) return ExceptionLine{"", place + 2};
  const std::size_t label = starts_with_pattern(words, place, "Internal error:") ? 2
                            : starts_with_pattern(words, place, "Oops:")         ? 1
                                                                                 : 0;
  // Older x86-64 kernels have nothing before the name.
  if (label == 0 && !starts_with_any(words, place,
                                     {"invalid opcode:", "stack guard page:", "kernel stack overflow",
                                      "double fault:", "int3:", "bounds:", "Bad pagetable:"}))
    return std::nullopt;
  if (heading_at(words, place + label) != nullptr) return std::nullopt;
  constexpr std::size_t longest_name = 12;
  for (std::size_t end = place + 1; end <= place + label + longest_name; ++end) {
    if (!starts_counter(words, end)) continue;
    const std::size_t first = std::min(place + label, end - 1);
    std::string name = joined(words.subspan(first, end - first));
    name.pop_back();
    return ExceptionLine{name, end + 2};
  }
  return std::nullopt;
}

bool starts_trace(Words words, std::size_t place) { return starts_with_pattern(words, place, "Call [Tt]race:*"); }

bool starts_owner(Words words, std::size_t place) {
  return starts_with_any(words, place, {"likely owned by task", "likely last held by task"});
}

std::vector<ReportWords> find_reports(Words words, bool may_be_bare) { return ReportFinder(words, may_be_bare).find(); }

}  // namespace probeline
