#include "explain/logged_report.h"

#include <elf.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace probeline {
namespace {

using Kind = Explanation::Kind;
using Words = std::span<const LogWord>;

constexpr std::string_view rcu_stall = "RCU stall";

struct Opening {
  std::string_view words;
  Kind kind;
  std::string_view title;
};

const Opening* opening_at(Words words, std::size_t place) {
  // A longer one comes before any that it starts with.
  static constexpr auto openings = std::to_array<Opening>({
      {"BUG: kernel NULL pointer", Kind::null_dereference, "NULL pointer dereference"},
      {"BUG: unable to handle kernel NULL", Kind::null_dereference, "NULL pointer dereference"},
      {"BUG: unable to handle", Kind::page_fault, "Bad page fault"},
      {"Unable to handle kernel NULL", Kind::null_dereference, "NULL pointer dereference"},
      {"Unable to handle kernel", Kind::page_fault, "Bad page fault"},
      {"general protection fault,", Kind::general_protection, "General protection fault"},
      {"general protection fault:", Kind::general_protection, "General protection fault"},
      {"stack segment:", Kind::general_protection, "Stack segment fault"},
      {"divide error:", Kind::divide_error, "Divide error"},
      {"kernel BUG at", Kind::bug, "BUG"},
      {"WARNING: CPU:", Kind::warning, "Warning"},
      {"WARNING: * at", Kind::warning, "Warning"},
      {"WARNING: at", Kind::warning, "Warning"},
      {"BUG: KASAN:", Kind::kasan, "KASAN"},
      {"BUG: KFENCE:", Kind::kfence, "KFENCE"},
      {"INFO: task * blocked", Kind::hung_task, "Hung task"},
      {"INFO: task * * blocked", Kind::hung_task, "Hung task"},
      {"BUG: soft lockup", Kind::lockup, "Soft lockup"},
      {"detected hard LOCKUP", Kind::lockup, "Hard lockup"},
      {"self-detected stall on", Kind::lockup, rcu_stall},
      {"detected stalls on", Kind::lockup, rcu_stall},
      {"detected expedited stalls", Kind::lockup, rcu_stall},
  });
  const auto* const found = std::ranges::find_if(openings, [&](const Opening& opening) {
    std::string_view rest = opening.words;
    std::size_t next = place;
    while (!rest.empty() && follows(words, ++next, {before_any(rest, " ")}))
      rest.remove_prefix(std::min(rest.size(), before_any(rest, " ").size() + 1));
    return rest.empty();
  });
  return found == openings.end() ? nullptr : found;
}

/// `Oops: 0000 [#1]` or `invalid opcode: 0000 [#1]`, which ends the heading of every oops.
bool is_oops_counter(std::string_view word) { return word.starts_with("[#") && word.ends_with(']'); }

bool starts_registers(Words words, std::size_t place) {
  return (follows(words, place + 2, {"RIP:", "*"}) && words[place + 1].text.starts_with("0010:")) ||
         follows(words, place + 2, {"pc", ":"});
}

std::optional<std::uint64_t> number_in(std::string_view word) {
  word = word.substr(0, word.find_last_not_of(":,.)") + 1);
  return parse_hex(word.substr(word.find(':') + 1));  // It may have a segment before it.
}

/// A stall lists the CPUs that it is about, as `1-...0:`. Their stacks may come behind those of RCU's own thread and of
/// other CPUs. One that lists none is about the first task that it shows.
Words stalled_part(Words words) {
  const auto starts_cpu = [&](std::size_t place) {
    return follows(words, place, {"CPU:"}) || follows(words, place, {"dump", "for", "CPU"});
  };
  const auto from = [&](std::size_t first) {
    std::size_t end = first + 1;
    while (end < words.size() && !starts_cpu(end) && !follows(words, end, {"stack", "dump:"})) ++end;
    return words.subspan(first, end - first);
  };
  std::set<std::string_view> stalled;
  for (std::size_t place = 0; place < words.size(); ++place) {
    const std::string_view word = words[place].text;
    if (contains(word, "-...")) stalled.insert(before_any(word, "-"));
    if (starts_cpu(place) && stalled.contains(before_any(word, ":"))) return from(place);
  }
  return from(0);
}

class ReportParser {
 public:
  explicit ReportParser(Words words) : words_(words) {}

  LoggedReport parse() {
    const Opening* opening = opening_at(words_, 0);
    if (opening != nullptr && opening->title == rcu_stall) {
      report_.is_seen_by_other_cpu = !opening->words.starts_with("self");
      words_ = stalled_part(words_);
    }
    report_.kind = opening != nullptr ? opening->kind : Kind::oops;
    report_.title = opening != nullptr ? opening->title : "Oops";
    if (report_.kind == Kind::kasan || report_.kind == Kind::kfence) {
      report_.title += ":";
      for (std::size_t place = 2; place < std::min<std::size_t>(words_.size(), 6) && words_[place].text != "in";
           ++place)
        report_.title.append(" ").append(words_[place].text);
    }
    for (std::size_t place = 1; place < words_.size(); ++place) {
      read_access(place);
      read_register(place);
      if (follows(words_, place, {"Code:"}) && report_.code.empty() && !has_other_registers_) read_code(place);
    }
    read_stacks();
    return std::move(report_);
  }

 private:
  bool is_after(std::size_t place, std::initializer_list<std::string_view> before) const {
    return follows(words_, place, before);
  }

  void read_access(std::size_t place) {
    using enum Explanation::Operation;
    const std::string_view word = words_[place].text;
    const bool is_address = is_after(place, {"address:"}) || is_after(place, {"virtual", "address"}) ||
                            is_after(place, {"non-canonical", "address"}) || is_after(place, {"at", "addr"}) ||
                            is_after(place, {"request", "at"}) || is_after(place, {"dereference", "at"});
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

  /// A report may go on with the registers of an interrupted context or of the program. The first count.
  void read_register(std::size_t place) {
    if (is_after(place, {"RIP:"}) || is_after(place, {"pc", ":"})) {
      has_other_registers_ = std::exchange(has_registers_, true) || words_[place].text.starts_with("0033:") ||
                             report_.kind == Kind::hung_task || report_.kind == Kind::kasan;
      if (!has_other_registers_)
        std::tie(registers_at_, report_.stray_target) = std::pair(place, number_in(words_[place].text));
    }
    constexpr std::size_t digits = 16;
    if (has_other_registers_ || words_[place].text.size() < digits) return;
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
      if (is_marked) std::tie(has_mark, report_.code_offset) = std::pair(true, report_.code.size());
      for (std::size_t byte = 0; byte < width / 2; ++byte)
        report_.code.push_back(static_cast<std::uint8_t>(*number >> 8 * byte));
    }
    if (!has_mark) report_.code.clear();
    if (has_mark && report_.arch == nullptr) report_.arch = find_arch(width == 2 ? EM_X86_64 : EM_AARCH64);
  }

  /// The list that the frames behind a word belong to, if that word is a heading.
  std::optional<std::vector<TextFrame>*> list_after(std::size_t place) {
    const std::size_t next = place + 1;
    const auto is_by_task = [&](std::string_view capital, std::string_view small) {
      return is_after(next, {capital, "by", "task"}) || is_after(next, {small, "by", "task"});
    };
    if (is_by_task("Allocated", "allocated")) return report_.allocation.empty() ? &report_.allocation : nullptr;
    if (is_by_task("Freed", "freed")) return report_.release.empty() ? &report_.release : nullptr;
    const bool starts_trace =
        is_after(next, {"Call", "Trace:"}) || is_after(next, {"Call", "trace:"}) ||
        (report_.kind == Kind::kfence && words_[place].text.ends_with(':') && !has_trace_ && place > 5);
    if (starts_trace) return std::exchange(has_trace_, true) ? nullptr : &report_.stack;
    if (is_after(next, {"work", "creation:"}) || is_after(next, {"last", "allocated"}) ||
        is_after(next, {"locks", "held"}) || is_after(next, {"Modules", "linked"}) || is_after(next, {"CPU:"}))
      return nullptr;
    return std::nullopt;
  }

  void read_stacks() {
    constexpr std::size_t longest_gap = 400;  // The registers of an interrupt lie inside a stack.
    std::optional<TextFrame> first;
    std::vector<TextFrame>* list = nullptr;
    std::size_t place = 0;
    for (const TextFrame& frame : frames_in(words_)) {
      if (frame.word - place > longest_gap && list != nullptr && !list->empty()) list = nullptr;
      for (; place < frame.word; ++place) list = list_after(place).value_or(list);
      const bool is_in_heading = place < 12 && report_.kind >= Kind::warning && report_.kind <= Kind::kfence;
      if (!first && (is_in_heading || place == registers_at_)) first = frame;
      if (is_after(place, {"lr", ":"}) && !report_.link_register) report_.link_register = frame;
      if (list == &report_.stack && !frame.is_reliable && list->empty()) report_.guesses.push_back(frame);
      if (list != nullptr && frame.is_reliable && !is_after(place, {"lr", ":"})) list->push_back(frame);
    }
    report_.lacks_first_frame = !first && !report_.stray_target && !report_.stack.empty() && report_.kind <= Kind::bug;
    if (!first) return;
    // What comes before its repeat is the reporting itself, or the interrupt that noticed.
    const auto repeat = std::ranges::find_if(report_.stack, [&](const TextFrame& frame) {
      return frame.symbol == first->symbol && frame.offset == first->offset;
    });
    report_.stack.erase(report_.stack.begin(), repeat == report_.stack.end() ? report_.stack.begin() : repeat + 1);
    report_.stack.insert(report_.stack.begin(), *first);
  }

  Words words_;
  LoggedReport report_;
  std::size_t registers_at_ = 0;
  bool has_registers_ = false, has_other_registers_ = false, has_trace_ = false;
};

}  // namespace

std::vector<ReportWords> find_reports(std::span<const LogWord> words, bool may_be_bare) {
  constexpr std::size_t most_words = 20000;
  std::vector<ReportWords> reports;
  bool is_open = false;
  bool has_counter = false, has_trace = false;
  bool awaits_trace = false;  // Registers come before their stack, so a second dump of them is another report's.
  for (std::size_t place = 0; place < words.size(); ++place) {
    // The registers of a CPU that was only asked where it is are no oops.
    may_be_bare = may_be_bare && !follows(words, place, {"NMI", "backtrace"});
    const bool is_counter = is_oops_counter(words[place].text);
    // After its end mark, a later oops prints the first one's registers again.
    const bool starts =
        opening_at(words, place) != nullptr || (is_counter && (!is_open || has_counter)) ||
        (((may_be_bare && reports.empty()) || (is_open && awaits_trace)) && starts_registers(words, place));
    awaits_trace =
        starts_registers(words, place) ? starts || !has_trace : awaits_trace && !starts && words[place].text != "Call";
    has_trace = !starts && (has_trace || words[place].text == "Call");
    if (starts && is_open) reports.back().has_ended = true;
    if (starts) std::tie(is_open, has_counter) = std::pair(true, false);
    if (starts) reports.push_back({place, place, false});
    if (!is_open) continue;
    has_counter |= is_counter;
    reports.back().end = place + 1;
    if (follows(words, place + 1, {"end", "trace"}) || words[place].text.starts_with("==========") ||
        place - reports.back().first == most_words)
      std::tie(is_open, reports.back().has_ended) = std::pair(false, true);
  }
  return reports;
}

LoggedReport parse_report(std::span<const LogWord> words) { return ReportParser(words).parse(); }

}  // namespace probeline
