// Many reports have no end mark, and many stack dumps have no heading that we know. But the parts of every report come
// in one order. So a part that the open report is already past belongs to another report.
#include "kernel_log/report_bounds.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

using Kind = Explanation::Kind;
using Subject = ReportKind::Subject;
using Words = std::span<const LogWord>;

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
      report.has_ended = follows(words_, place + 1, {"end", "trace"}) ||
                         (words_[place].text.starts_with("==========") && !is_amid_slab_report()) ||
                         place - report.first == most_words;
    }
    return std::move(reports_);
  }

 private:
  bool is_open() const { return !reports_.empty() && !reports_.back().has_ended; }
  bool is_open_as(Kind kind) const { return is_open() && heading_ != nullptr && heading_->kind == kind; }

  bool is_amid_slab_report() const { return is_open_as(Kind::slab_corruption) && part_ == Part::heading; }

  /// arm64 shows the registers of some exceptions, and has their stack in the panic that follows.
  bool takes_sequel(const ReportKind& next, std::size_t place) const {
    if (!is_open() || heading_ == nullptr || part_ == Part::trace || !is_sequel(*heading_, words_, place)) return false;
    if (next.kind == Kind::slab_corruption)
      return is_amid_slab_report() && heading_->pattern.starts_with('[') && !has_sequel_;
    return next.kind == Kind::panic ||
           (part_ == Part::heading && (next.kind == Kind::warning || next.kind == Kind::bug));
  }

  void start(std::size_t place, const ReportKind* heading, Part part) {
    if (is_open()) reports_.back().has_ended = true;
    reports_.push_back({place, place, false});
    heading_ = heading;
    has_sequel_ = false;
    is_oops_ =
        heading != nullptr && (heading->is_oops || heading->kind <= Kind::divide_error || heading->kind == Kind::bug);
    // A CPU that reports on others announces each of their stacks, so any other task's dump is not part of that.
    part_ = heading != nullptr && heading->subject == Subject::listed_cpus ? Part::task : part;
    awaits_own_stack_ = heading != nullptr && heading->subject == Subject::listed_and_this_cpu;
  }

  void read_word(std::size_t place) {
    if (place < exception_end_) return;
    if (announces_further_stack(place)) {
      part_ = Part::heading;
    } else if (const ReportKind* heading = heading_at(words_, place)) {
      // `---[ end Kernel panic - not syncing: ...` repeats the heading.
      if (follows(words_, place, {"---[", "end"})) return;
      if (!takes_sequel(*heading, place)) return start(place, heading, Part::heading);
      has_sequel_ = true;
      is_oops_ = heading->kind == Kind::bug;
      part_ = Part::heading;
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
    if (part == Part::exception && !is_oops_) return false;
    // Only arm64 shows a program's registers.
    if (heading_->subject == Subject::program && (part == Part::trace || !contains(heading_->pattern, "lower EL")))
      return false;
    if (part != Part::trace && kind == Kind::hung_task) return false;
    return part > part_ || (part == Part::task && std::exchange(awaits_own_stack_, false));
  }

  Words words_;
  bool may_be_bare_;
  std::vector<ReportWords> reports_;
  const ReportKind* heading_ = nullptr;
  Part part_ = Part::heading;
  std::size_t exception_end_ = 0;
  bool is_oops_ = false, has_sequel_ = false;
  bool awaits_own_stack_ = false;  ///< A CPU that reports on itself does not announce its stack.
};

}  // namespace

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
