#include "kernel_log/logged_report.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kernel_log/bad_values.h"
#include "kernel_log/lock_reports.h"
#include "kernel_log/report_bounds.h"
#include "kernel_log/report_message.h"

namespace probeline {
namespace {

using Kind = Explanation::Kind;
using Words = std::span<const LogWord>;

bool has_words(Words words, std::initializer_list<std::string_view> wanted) {
  for (std::size_t place = 1; place <= words.size(); ++place) {
    if (follows(words, place, wanted)) return true;
  }
  return false;
}

/// Joins the words from `first` up to `last`, or the first few if that does not come.
std::string words_until(Words words, std::size_t first, std::string_view last) {
  constexpr std::size_t most = 6;
  words = words.subspan(std::min(first, words.size()));
  words = words.first(std::min(most, words.size()));
  return joined({words.begin(), std::ranges::find(words, last, &LogWord::text)});
}

AccessFault sanitizer_fault(std::string_view title, Words words) {
  if (contains(title, "after-free")) return AccessFault::freed;
  // KASAN's plain `out-of-bounds` may be about a negative size.
  if (!contains(title, "-out-of-bounds") && !title.starts_with("KFENCE: out-of-bounds"))
    return AccessFault::unexplained;
  if (has_words(words, {"left", "of"})) return AccessFault::before_object;
  if (has_words(words, {"right", "of"}) || has_words(words, {"bytes", "inside", "of"})) return AccessFault::past_object;
  return AccessFault::outside_object;
}

/// The handler of page faults also gets some that are not about the mapping.
AccessFault fault_of_page(Words words) {
  const bool has_other_cause = has_words(words, {"alignment", "fault"}) || has_words(words, {"tag", "check"}) ||
                               has_words(words, {"reserved", "bit"}) || has_words(words, {"RMP", "violation"});
  return has_other_cause ? AccessFault::unexplained : AccessFault::unmapped;
}

/// `FILE:LINE!`
void read_place_of_bug(std::string_view word, TextFrame& frame) {
  const std::size_t colon = word.rfind(':');
  const auto line = parse_decimal(before_any(word.substr(colon + 1), "!"));
  if (!line || !word.ends_with('!')) return;
  frame.file = word.substr(0, colon);
  frame.line = static_cast<std::uint32_t>(*line);
}

bool is_same_place(const TextFrame& a, const TextFrame& b) { return a.symbol == b.symbol && a.offset == b.offset; }

std::optional<std::uint64_t> number_in(std::string_view word) {
  word = word.substr(0, word.find_last_not_of(":,.)") + 1);
  return parse_hex(word.substr(word.find(':') + 1));  // It may have a segment before it.
}

/// A stall lists the CPUs that it is about, as `1-...0:`. Their stacks may come after those of RCU's own thread and of
/// other CPUs. One that lists none is about the first task that it shows. A hard lockup names one CPU.
std::vector<Words> stalled_parts(Words words) {
  const auto starts_cpu = [&](std::size_t place) {
    return follows(words, place, {"CPU:"}) || follows(words, place, {"dump", "for", "CPU"});
  };
  const auto from = [&](std::size_t first) {
    std::size_t end = first + 1;
    while (end < words.size() && !starts_cpu(end) && !follows(words, end, {"stack", "dump:"})) ++end;
    return words.subspan(first, end - first);
  };
  std::set<std::string_view> stalled;
  std::vector<Words> parts;
  for (std::size_t place = 0; place < words.size(); ++place) {
    const std::string_view word = words[place].text;
    if (contains(word, "-...") || follows(words, place, {"LOCKUP", "on", "cpu"})) stalled.insert(before_any(word, "-"));
    if (starts_cpu(place) && stalled.erase(before_any(word, ":")) != 0) parts.push_back(from(place));
  }
  return parts.empty() ? std::vector{from(0)} : parts;
}

class ReportParser {
 public:
  explicit ReportParser(Words words) : words_(words) {}

  LoggedReport parse(const ReportKind* heading) {
    if (heading != nullptr) read_heading(*heading);
    if (heading == nullptr) read_exception();
    for (std::size_t place = 1; place < words_.size(); ++place) {
      if (report_.fault != AccessFault::none) read_access(place);
      is_after_trace_ |= starts_trace(words_, place - 1);
      read_register(place);
      if (is_after(place, {"PID:"}) && !report_.tid) report_.tid = parse_decimal(words_[place].text);
      if (is_after(place, {"KASAN:", "*", "in", "range"}) || is_after(place, {"KASAN:", "*", "*", "in", "range"}))
        report_.shadowed_address = parse_hex(before_any(words_[place].text.substr(1), "-"));
      if (is_after(place, {"Code:"}) && may_have_code()) read_code(place);
    }
    check_stray_target();
    read_stacks();
    // Up to here, the kind was that of the heading that comes with the registers and the stack.
    if (heading != nullptr && sequel_at_ != 0) take_row(*heading);
    if (const ReportKind* refined = refinement_of(report_.kind, words_)) take_row(*refined);
    if (report_.row != nullptr) read_message(words_, report_);
    return std::move(report_);
  }

 private:
  void take_row(const ReportKind& row) {
    report_.row = &row;
    report_.kind = row.kind;
    report_.title = row.title;
  }

  void find_sequel(const ReportKind& message) {
    for (std::size_t place = 1; place < words_.size() && !message.sequel.empty(); ++place) {
      const ReportKind* next = heading_at(words_, place);
      if (next == nullptr || (next->kind != Kind::warning && next->kind != Kind::bug)) continue;
      sequel_at_ = place;
      report_.kind = next->kind;
      return;
    }
  }

  void read_heading(const ReportKind& heading) {
    take_row(heading);
    find_sequel(heading);
    report_.is_at_check = report_.kind == Kind::warning || report_.kind == Kind::bug;
    if (heading.subject == ReportKind::Subject::program) read_program_fault(words_, report_);
    report_.is_seen_by_other_cpu = heading.subject == ReportKind::Subject::listed_cpus;
    switch (heading.kind) {
      case Kind::oops:
        report_.title += ": " + words_until(words_, split(heading.pattern).size(), "at");
        report_.fault = AccessFault::unexplained;
        break;
      case Kind::null_dereference:
      case Kind::page_fault:
        report_.fault = fault_of_page(words_);
        break;
      case Kind::general_protection:
        report_.fault = AccessFault::unexplained;
        break;
      case Kind::kasan:
      case Kind::kfence:
        report_.title += ": " + words_until(words_, 2, "in");
        report_.fault = sanitizer_fault(report_.title, words_);
        break;
      default:
        break;
    }
  }

  /// Without a heading, only the line of an oops tells anything. Both processors call just a page fault `Oops`.
  void read_exception() {
    const auto exception = exception_at(words_, 0);
    report_.kind = exception ? Kind::oops : Kind::unknown;
    report_.title = exception ? "Oops" : "Stack dump";
    if (!exception) return;
    std::string_view name = exception->name;
    consume(name, "Oops - ");
    if (name == "Oops") report_.fault = AccessFault::unexplained;
    if (name != "Oops" && !name.empty()) report_.title += fmt::format(": {}", name);
  }

  bool is_oops() const {
    return report_.kind <= Kind::divide_error || report_.kind == Kind::bug ||
           (report_.row != nullptr && report_.row->is_oops);
  }

  /// The bytes come with the registers, but for an oops of arm64 or of an old kernel, which has them last.
  bool may_have_code() const {
    if (!report_.code.empty() || has_other_registers_) return false;
    return is_oops() || report_.program || (has_registers_ && (!is_after_trace_ || report_.kind == Kind::lockup));
  }

  /// Generated code and an unloaded module have no symbol either, and can fail like any other code.
  void check_stray_target() {
    const auto target = report_.stray_target;
    const bool was_not_fetched = report_.operation == Explanation::Operation::call || report_.address == target;
    if (target && !(is_oops() && (was_not_fetched || judge_pointer(*target, {}).is_plainly_bad)))
      report_.stray_target.reset();
  }

  bool is_after(std::size_t place, std::initializer_list<std::string_view> before) const {
    return follows(words_, place, before);
  }

  void read_access(std::size_t place) {
    using enum Explanation::Operation;
    const std::string_view word = words_[place].text;
    const bool is_address = is_after(place, {"address:"}) || is_after(place, {"virtual", "address"}) ||
                            is_after(place, {"non-canonical", "address"}) || is_after(place, {"at", "addr"}) ||
                            is_after(place, {"request", "at"}) || is_after(place, {"dereference", "at"}) ||
                            is_after(place, {"violation", "for", "address"}) ||
                            (is_after(place, {"pointer", "dereference"}) && word.starts_with("0x"));
    // A line may have been cut inside the number.
    const bool is_whole = word.size() >= 16 || word.starts_with("0x");
    if (is_address && is_whole && !report_.address && !has_registers_) report_.address = number_in(word);
    if (is_after(place, {"of", "size"}) && report_.access_size == 0)
      report_.access_size = static_cast<unsigned>(std::min<std::uint64_t>(parse_decimal(word).value_or(0), 1 << 20));
    if (report_.operation != none) return;
    const std::size_t next = place + 1;
    if (is_after(next, {"read", "access"}) || is_after(next, {"WnR", "=", "0"}) || is_after(next, {"Read", "of"}) ||
        is_after(next, {"read", "in"}))
      report_.operation = read;
    if (is_after(next, {"write", "access"}) || is_after(next, {"WnR", "=", "1"}) || is_after(next, {"Write", "of"}) ||
        is_after(next, {"write", "in"}))
      report_.operation = write;
    if (is_after(next, {"instruction", "fetch"}) || word == "IABT") report_.operation = call;
  }

  /// A report may go on with the registers of an interrupted context or of the program. The first count, unless they
  /// are inside the trace. Only a lockup is about what its own interrupt has struck.
  void read_register(std::size_t place) {
    if (is_after(place, {"RIP:"}) || is_after(place, {"pc", ":"})) {
      has_other_registers_ = std::exchange(has_registers_, true) || words_[place].text.starts_with("0033:") ||
                             (is_after_trace_ && report_.kind != Kind::lockup);
      if (!has_other_registers_) {
        registers_at_ = place;
        report_.stray_target = number_in(words_[place].text);
      }
    }
    constexpr std::size_t digits = 16;
    if (!has_registers_ || has_other_registers_ || words_[place].text.size() < digits) return;
    const bool is_spaced = is_after(place, {"*", ":"});
    std::string name = to_lower(words_[place - (is_spaced ? 2 : 1)].text);
    if (!is_spaced && !name.ends_with(':')) return;
    name = before_any(name, ":");
    if (name.starts_with("r0")) name.erase(1, 1);
    const bool is_x86 = name.starts_with('r');
    const Arch* arch = find_arch(is_x86 ? EM_X86_64 : EM_AARCH64);
    const auto number =
        is_x86 || name.starts_with('x') || name == "sp" || name == "lr" ? arch->register_number(name) : std::nullopt;
    if (!number || report_.registers.at(*number)) return;
    report_.registers.at(*number) = number_in(words_[place].text);
    report_.arch = arch;
  }

  /// x86-64 has bytes, with `<48>` at the instruction. arm64 has words, with `(f9400400)`.
  void read_code(std::size_t place) {
    bool has_mark = false;
    std::size_t width = 0;
    for (; place < words_.size(); ++place) {
      std::string_view word = words_[place].text;
      const bool is_marked = word.size() > 2 && contains("<(", word.substr(0, 1));
      if (is_marked) word = word.substr(1, word.size() - 2);
      if (width == 0) width = word.size();
      const auto number = word.size() == width && (width == 2 || width == 8) ? parse_hex(word) : std::nullopt;
      // The next line's prefix may start with a date.
      const bool is_complete = width == 2 ? report_.code.size() == 64 : has_mark;
      if (!number || is_complete ||
          (has_mark && words_[place].line != words_[place - 1].line && place + 1 < words_.size() &&
           words_[place + 1].text.size() != 2))
        break;
      if (is_marked) {
        has_mark = true;
        report_.code_offset = report_.code.size();
      }
      for (std::size_t byte = 0; byte < width / 2; ++byte)
        report_.code.push_back(static_cast<std::uint8_t>(*number >> 8 * byte));
    }
    if (!has_mark) report_.code.clear();
    if (has_mark && report_.arch == nullptr) report_.arch = find_arch(width == 2 ? EM_X86_64 : EM_AARCH64);
  }

  /// The list that the frames after a word belong to, if that word is a heading.
  std::optional<std::vector<TextFrame>*> list_after(std::size_t place) {
    const std::size_t next = place + 1;
    const auto is_by_task = [&](std::string_view capital, std::string_view small) {
      return is_after(next, {capital, "by", "task"}) || is_after(next, {small, "by", "task"});
    };
    if (is_after(next, {"Allocated", "in"}) && report_.allocation.empty()) return &report_.allocation;
    if (is_after(next, {"Freed", "in"}) && report_.release.empty()) return &report_.release;
    if (is_by_task("Allocated", "allocated")) return report_.allocation.empty() ? &report_.allocation : nullptr;
    if (is_by_task("Freed", "freed")) return report_.release.empty() ? &report_.release : nullptr;
    if (report_.kind == Kind::hung_task && starts_owner(words_, place)) {
      read_owner(place);
      return nullptr;
    }
    if (starts_trace(words_, place) && std::exchange(awaits_owners_trace_, false)) return &report_.owner->stack;
    if (starts_trace(words_, place) ||
        (report_.kind == Kind::kfence && words_[place].text.ends_with(':') && !has_trace_ && place > 5))
      return std::exchange(has_trace_, true) || report_.owner ? nullptr : &report_.stack;
    if (words_[place].text.ends_with("</TASK>") || is_after(next, {"WARNING:"}) || is_after(next, {"in", "frame:"}) ||
        is_after(next, {"event", "stamp:"}))
      return nullptr;
    if (is_after(next, {"work", "creation:"}) || is_after(next, {"last", "allocated"}) ||
        is_after(next, {"locks", "held"}) || is_after(next, {"Modules", "linked"}) || is_after(next, {"CPU:"}))
      return nullptr;
    return std::nullopt;
  }

  /// `likely owned by task NAME:TID`, and then that task's line with its state, unless it is hung too.
  void read_owner(std::size_t place) {
    Words rest = words_.subspan(place);
    const bool is_last_holder = rest[1].text == "last";
    rest = rest.subspan(is_last_holder ? 5 : 4);
    const auto tid_in = [](const LogWord& word) {
      const std::size_t colon = word.text.rfind(':');
      return colon == std::string_view::npos ? std::nullopt
                                             : parse_decimal(before_any(word.text.substr(colon + 1), "."));
    };
    const auto last = std::ranges::find_if(rest, [&](const LogWord& word) { return tid_in(word).has_value(); });
    if (last == rest.end() || report_.owner) return;
    const std::string name = joined({rest.begin(), last + 1});
    LockOwner task{.comm = name.substr(0, name.rfind(':')), .tid = *tid_in(*last), .is_last_holder = is_last_holder};
    bool is_running = false;
    for (auto word = last + 1; word != rest.end() && word->text != "Call"; ++word) {
      // The stack of a task that runs is from when it last slept.
      is_running |= word->text == "state:R";
      if (word->text == fmt::format("pid:{}", task.tid)) awaits_owners_trace_ = !is_running;
      if (word->text.starts_with("tgid:") && word[-1].text == fmt::format("pid:{}", task.tid)) task.pid = tid_in(*word);
    }
    report_.owner = {std::move(task)};
  }

  void read_stacks() {
    constexpr std::size_t longest_gap = 400;  // The registers of an interrupt lie inside a stack.
    constexpr std::size_t words_of_heading = 12;
    const bool names_frame = report_.kind >= Kind::warning && report_.kind <= Kind::kfence;
    std::optional<TextFrame> in_heading, in_registers;
    std::vector<TextFrame>* list = nullptr;
    std::size_t place = 0;
    for (const TextFrame& frame : frames_in(words_)) {
      if (frame.word - place > longest_gap && list != nullptr && !list->empty()) list = nullptr;
      for (; place < frame.word; ++place) list = list_after(place).value_or(list);
      const bool is_warnings = report_.kind == Kind::warning && frame.line != 0 && registers_at_ > place;
      if (!in_heading && names_frame && place >= sequel_at_ && (place < sequel_at_ + words_of_heading || is_warnings))
        in_heading = frame;
      if (place == registers_at_ && place != 0) in_registers = frame;
      if (is_after(place, {"lr", ":"}) && !report_.link_register) report_.link_register = frame;
      if (list == &report_.stack && !frame.is_reliable && list->empty()) report_.guesses.push_back(frame);
      if (list != nullptr && frame.is_reliable && !is_after(place, {"lr", ":"}) && !is_mentioned(words_, frame))
        list->push_back(frame);
    }
    for (; place < words_.size() && report_.kind == Kind::hung_task; ++place) list_after(place);
    std::optional<TextFrame> first = in_heading ? in_heading : in_registers;
    if (in_heading && in_registers) {
      // From Linux 7 on, x86-64 traps a little after the address that a warning with a message names.
      constexpr std::uint64_t longest_setup = 128;
      const bool is_own = in_registers->symbol == first->symbol && in_registers->offset - first->offset < longest_setup;
      if (is_own) first->offset = in_registers->offset;
      if (!is_own) drop_other_cpus_part(*first);
    }
    if (first && report_.kind == Kind::bug && words_.size() > sequel_at_ + 3)
      read_place_of_bug(words_[sequel_at_ + 3].text, *first);
    if (first) return start_stack_at(*first);
    if (report_.kind == Kind::lockup && registers_at_ == 0) return keep_interrupted_frames();
    report_.lacks_first_frame =
        !report_.stray_target && !report_.stack.empty() && (report_.kind <= Kind::bug || registers_at_ != 0);
  }

  std::vector<TextFrame>::iterator repeat_of(const TextFrame& frame) {
    return std::ranges::find_if(report_.stack, [&](const TextFrame& other) { return is_same_place(frame, other); });
  }

  /// Two CPUs that report at once mix their lines.
  void drop_other_cpus_part(const TextFrame& first) {
    report_.registers = {};
    report_.link_register.reset();
    report_.code.clear();
    if (repeat_of(first) == report_.stack.end()) report_.stack.clear();
  }

  /// What comes before its repeat is the reporting itself, or the interrupt that noticed.
  void start_stack_at(const TextFrame& first) {
    if (const auto repeat = repeat_of(first); repeat != report_.stack.end())
      report_.stack.erase(report_.stack.begin(), repeat + 1);
    // On arm64, the trace of a stack overflow starts in its handler.
    const auto handler = std::ranges::find(report_.stack, "__bad_stack", &TextFrame::symbol);
    if (handler != report_.stack.end()) report_.stack.erase(report_.stack.begin(), handler + 1);
    report_.stack.insert(report_.stack.begin(), first);
  }

  /// Without registers, a stuck CPU's stack starts in the report's own code, or is from when its task last slept.
  void keep_interrupted_frames() {
    const auto entry = std::ranges::find_if(report_.stack, is_exception_entry, &TextFrame::symbol);
    report_.stack.erase(report_.stack.begin(), entry == report_.stack.end() ? entry : entry + 1);
  }

  Words words_;
  LoggedReport report_;
  std::size_t registers_at_ = 0, sequel_at_ = 0;
  bool has_registers_ = false, has_other_registers_ = false, is_after_trace_ = false;
  bool has_trace_ = false, awaits_owners_trace_ = false;
};

}  // namespace

std::optional<LoggedReport> parse_report(std::span<const LogWord> words) {
  const ReportKind* heading = heading_at(words, 0);
  if (heading != nullptr && heading->subject == ReportKind::Subject::nobody) return std::nullopt;
  const bool lists_cpus = heading != nullptr && (heading->subject == ReportKind::Subject::listed_cpus ||
                                                 heading->subject == ReportKind::Subject::listed_and_this_cpu);
  const std::vector<Words> parts = lists_cpus ? stalled_parts(words) : std::vector{words};
  LoggedReport report = ReportParser(parts.front()).parse(heading);
  for (const Words part : std::span(parts).subspan(1))
    report.related.push_back({RelatedStack::Role::stuck_cpu, std::string(before_any(part.front().text, ":")),
                              ReportParser(part).parse(heading).stack});
  read_locks(words, report);
  // The panic that an oops ends in has no stack of its own.
  const bool is_end_of_oops =
      report.kind == Kind::panic &&
      contains_one_of(report.message, {"Fatal exception", "Attempted to kill", "killing interrupt"});
  if ((report.kind == Kind::unknown || is_end_of_oops) && report.stack.empty()) return std::nullopt;
  return report;
}

}  // namespace probeline
