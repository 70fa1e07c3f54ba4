#include "kernel_log/report_kinds.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"

namespace probeline {
namespace {

using Words = std::span<const LogWord>;
using Subject = ReportKind::Subject;
using enum Explanation::Kind;

constexpr std::string_view sleeping =
    "kernel/sched/ kernel/time/timer.c kernel/time/hrtimer.c kernel/time/sleep_timeout.c mm/ __switch_to";
/// These keep memory, buffers and lists for others, so their checks are of what they were given.
constexpr std::string_view services =
    "mm/vmalloc.c mm/maccess.c mm/page_alloc.c mm/mempool.c mm/percpu.c mm/dmapool.c kernel/dma/mapping.c "
    "kernel/notifier.c net/core/skbuff.c";
constexpr std::string_view found_later = "The damage was done earlier. This line is only where it was found.";

constexpr ReportKind lock_check(std::string_view pattern, std::string_view title, std::string_view quotes = "") {
  return {.pattern = pattern,
          .kind = lockdep,
          .title = title,
          .quotes = quotes,
          .helpers = "kernel/rcu/update.c kernel/sched/"};
}

constexpr ReportKind failed_check(std::string_view pattern, Explanation::Kind kind, std::string_view title) {
  return {.pattern = pattern, .kind = kind, .title = title, .helpers = services};
}

constexpr ReportKind message(std::string_view pattern, Explanation::Kind kind, std::string_view title,
                             std::string_view sequel, std::string_view fields = "", std::string_view helpers = "") {
  return {.pattern = pattern,
          .kind = kind,
          .title = title,
          .sequel = sequel,
          .quotes = ".",
          .fields = fields,
          .helpers = helpers};
}

constexpr ReportKind damaged_slab(std::string_view pattern) {
  return {.pattern = pattern,
          .kind = slab_corruption,
          .title = "Slab corruption",
          .sequel = "mm/slub.c tainted) (Tainted:",
          .quotes = ".|BUG * (*",
          .remark = found_later};
}

constexpr ReportKind of_program(std::string_view pattern, std::string_view title) {
  return {.pattern = pattern, .kind = segfault, .title = title, .subject = Subject::program, .quotes = "."};
}

// A longer pattern comes before any that it starts with. The first or the second word has to be no glob.
// clang-format off
constexpr auto headings = std::to_array<ReportKind>({
  {"BUG: kernel NULL pointer", null_dereference, "NULL pointer dereference"},
  {"BUG: unable to handle kernel NULL", null_dereference, "NULL pointer dereference"},
  {"BUG: unable to handle", page_fault, "Bad page fault"},
  {"Unable to handle kernel NULL", null_dereference, "NULL pointer dereference"},
  {"Unable to handle kernel paging", page_fault, "Bad page fault"},
  {"Unable to handle kernel read from", page_fault, "Bad page fault"},
  {"Unable to handle kernel write to", page_fault, "Bad page fault"},
  {"Unable to handle kernel execut*", page_fault, "Bad page fault"},
  {"Unable to handle kernel access to user", page_fault, "Bad page fault"},
  {"Unable to handle kernel", oops, "Oops"},
  {"general protection fault,", general_protection, "General protection fault"},
  {"general protection fault:", general_protection, "General protection fault"},
  {"stack segment: 0*", general_protection, "Stack segment fault"},
  {"divide error: 0*", divide_error, "Divide error"},
  failed_check("kernel BUG at", bug, "BUG"),
  failed_check("WARNING: CPU:", warning, "Warning"),
  failed_check("WARNING: *:[0-9]* at", warning, "Warning"),
  failed_check("WARNING: [[]* ... *:[0-9]* at *+0x*", warning, "Warning"),
  failed_check("WARNING: at *+0x*", warning, "Warning"),
  failed_check("WARNING: at *:[0-9]* *+0x*", warning, "Warning"),

  {"BUG: KASAN:", kasan, "KASAN"},
  {"BUG: KFENCE:", kfence, "KFENCE"},
  {.pattern = "UBSAN: * in *:[0-9]*", .kind = ubsan, .title = "Undefined behaviour",
   .quotes = ".|index * is out|shift exponent|left shift of|load of value|* cannot be represented|division by zero", .fields = "index exponent value"},
  {.pattern = "CFI failure at", .kind = cfi, .title = "Call of a function of another type", .sequel = "cfi.c", .is_oops = true, .quotes = "."},

  message("list_add corruption*", list_corruption, "List corruption", "list_debug.c"),
  message("list_add double add:", list_corruption, "List corruption", "list_debug.c"),
  message("list_del corruption*", list_corruption, "List corruption", "list_debug.c"),
  message("refcount_t: *", refcount, "Bad reference count", "refcount"),
  message("usercopy: Kernel memory", usercopy, "Bad copy to or from a program", "usercopy.c", "offset size"),
  message("skbuff: skb_over_panic:", skb_bounds, "Data past the end of a packet's buffer", "skbuff.c", "len put", "skb_panic skb_over_panic skb_put"),
  message("skbuff: skb_under_panic:", skb_bounds, "Data before the start of a packet's buffer", "skbuff.c", "len put", "skb_panic skb_under_panic skb_push"),
  message("* detected field-spanning write", fortify, "Write past the end of a member", "WARNING:", "size"),
  message("* detected buffer overflow:", fortify, "Buffer overflow", "string_helpers.c"),
  message("detected buffer overflow in", fortify, "Buffer overflow", "lib/string"),
  message("ODEBUG: * * (active state", debug_objects, "Misuse of an object", "debugobjects.c", "", "kernel/workqueue.c kernel/time/ kernel/rcu/"),

  damaged_slab("BUG * (Tainted:"),
  damaged_slab("BUG * (Not tainted):"),
  damaged_slab("[Right Redzone overwritten]"),
  damaged_slab("[Left Redzone overwritten]"),
  damaged_slab("[kmalloc Redzone overwritten]"),
  damaged_slab("[Poison overwritten]"),
  damaged_slab("[End Poison overwritten]"),
  damaged_slab("[Object padding overwritten]"),
  {.pattern = "BUG: Bad page state", .kind = bad_page, .title = "Bad page state", .quotes = "page dumped because:", .helpers = "mm/"},
  {.pattern = "BUG: Bad page map", .kind = bad_page, .title = "Bad page map", .quotes = "page dumped because:", .helpers = "print_bad_pte", .remark = found_later},
  {.pattern = "page allocation failure:", .kind = allocation_failure, .title = "Allocation failure", .quotes = ".", .fields = "order", .helpers = "mm/"},
  {.pattern = "vmalloc error: size", .kind = allocation_failure, .title = "Allocation failure", .quotes = ".", .fields = "size", .helpers = "mm/"},
  {.pattern = "vmalloc: allocation failure*", .kind = allocation_failure, .title = "Allocation failure", .quotes = ".", .helpers = "mm/"},
  {.pattern = "* invoked oom-killer:", .kind = oom_kill, .title = "Out of memory", .quotes = ".|Memory cgroup out of memory:|Out of memory: Kill*",
   .fields = "order", .helpers = "mm/", .remark = "This line asked for memory when there was none. Others may have used it up."},

  {.pattern = "BUG: sleeping function called", .kind = sleep_in_atomic, .title = "Possible sleep in atomic context", .quotes = "in_atomic():",
   .fields = "in_atomic() irqs_disabled()", .helpers = sleeping},
  {.pattern = "BUG: scheduling while atomic:", .kind = scheduling_while_atomic, .title = "Sleep in atomic context", .quotes = ".", .helpers = sleeping},
  {.pattern = "BUG: spinlock * ... on CPU#*", .kind = spinlock, .title = "Bad spinlock", .quotes = "."},
  {.pattern = "BUG: spinlock * on CPU#*", .kind = spinlock, .title = "Bad spinlock", .quotes = "."},
  {.pattern = "BUG: rwlock * ... on CPU#*", .kind = spinlock, .title = "Bad spinlock", .quotes = "."},
  lock_check("WARNING: possible circular locking", "Possible deadlock by the order of locks"),
  lock_check("WARNING: possible recursive locking", "Possible deadlock by taking two locks of one class"),
  lock_check("WARNING: possible irq lock inversion", "Possible deadlock through an interrupt"),
  lock_check("WARNING: *-safe -> *-unsafe lock order", "Possible deadlock through an interrupt", "."),
  lock_check("WARNING: inconsistent lock state", "Possible deadlock through an interrupt", "inconsistent {* ->"),
  lock_check("WARNING: bad unlock balance", "Release of a lock that is not held", "is trying to release lock"),
  lock_check("WARNING: held lock freed!", "Freeing of a lock that is held"),
  lock_check("WARNING: suspicious RCU usage", "Suspicious use of RCU", "suspicious rcu_*|Illegal context switch|RCU-list traversed"),
  lock_check("WARNING: lock held when returning", "Return to the program with a lock held"),
  lock_check("WARNING: * still has locks held!", "A task that still holds a lock"),
  lock_check("WARNING: Nested lock was not", "A nested lock whose outer one is not held"),
  lock_check("BUG: Invalid wait context", "Possible wait for a lock in atomic context"),
  lock_check("INFO: trying to register non-static", "Use of a lock that was not initialized"),

  {.pattern = "INFO: task ... *:[0-9]* blocked for", .kind = hung_task, .title = "Hung task", .helpers = sleeping},
  {.pattern = "INFO: task ... *:[0-9]* blocked in", .kind = hung_task, .title = "Hung task", .helpers = sleeping},
  {"BUG: soft lockup", lockup, "Soft lockup"},
  {"detected hard LOCKUP", lockup, "Hard lockup", Subject::listed_and_this_cpu},
  {"self-detected stall on", lockup, "RCU stall", Subject::listed_and_this_cpu},
  {"detected stalls on", lockup, "RCU stall", Subject::listed_cpus},
  {"detected expedited stalls", lockup, "RCU stall", Subject::listed_cpus},
  {"NMI backtrace for", unknown, "", Subject::nobody},

  {.pattern = "BUG: * stack guard page was hit", .kind = stack_overflow, .title = "Stack overflow", .is_oops = true},
  {.pattern = "BUG: stack guard page was hit", .kind = stack_overflow, .title = "Stack overflow", .is_oops = true},
  {.pattern = "Insufficient stack space to", .kind = stack_overflow, .title = "Stack overflow", .sequel = "overflow"},
  {.pattern = "SError Interrupt on", .kind = serror, .title = "SError", .subject = Subject::bystander, .sequel = "SError", .quotes = ".",
   .remark = "An SError arrives some time after its cause, so this need not be the code that caused it."},
  {.pattern = "Kernel panic - not syncing: stack-protector:", .kind = stack_protector, .title = "Overwritten stack",
   .remark = "The function's frame was overwritten some time before this line checked it."},
  {.pattern = "Kernel panic - not syncing:", .kind = panic, .title = "Panic", .quotes = "."},

  of_program("* segfault at * ip", "Segmentation fault"),
  of_program("* unhandled exception: * (lower EL),", "Segmentation fault"),
  of_program("traps: ... ip:* sp:*", "Trap"),
});

struct Refinement {
  Explanation::Kind from;
  ReportKind to;
};
constexpr auto refinements = std::to_array<Refinement>({
  {oops, {.pattern = "stack guard page:", .kind = stack_overflow, .title = "Stack overflow"}},
  {oops, {.pattern = "kernel stack overflow", .kind = stack_overflow, .title = "Stack overflow"}},
  {oops, {.pattern = "synchronous external abort:", .kind = abort, .title = "External abort", .quotes = "."}},
  {oops, {.pattern = "Undefined instruction:", .kind = abort, .title = "Undefined instruction", .quotes = "."}},
  {page_fault, {.pattern = "alignment fault", .kind = abort, .title = "Unaligned access", .quotes = "."}},
  {general_protection, {.pattern = "KASAN: null-ptr-deref in range", .kind = null_dereference, .title = "NULL pointer dereference"}},
  {page_fault, {.pattern = "KASAN: null-ptr-deref in range", .kind = null_dereference, .title = "NULL pointer dereference"}},
  {kasan, {.pattern = "KASAN: double-free", .kind = double_free, .title = "Double free"}},
  {slab_corruption, {.pattern = "Object already free", .kind = double_free, .title = "Double free", .quotes = "BUG * (*"}},
});
// clang-format on

/// A task's name or a condition has any number of words, but never runs into the next heading.
bool has_pattern_soon(Words words, std::size_t place, std::string_view pattern) {
  constexpr std::size_t longest_gap = 24;
  for (std::size_t next = place; next < std::min(words.size(), place + longest_gap); ++next) {
    if (follows(words, next + 1, {"INFO:"}) || follows(words, next + 1, {"WARNING:"})) return false;
    if (starts_with_pattern(words, next, pattern)) return true;
  }
  return false;
}

/// Every word of a log is tried as the start of a heading. The key is a pattern's first word, or after `*` its second.
const std::unordered_map<std::string_view, std::vector<const ReportKind*>>& headings_by_word() {
  static const auto index = [] {
    std::unordered_map<std::string_view, std::vector<const ReportKind*>> all;
    for (const ReportKind& heading : headings)
      all[split(heading.pattern)[heading.pattern.starts_with("* ") ? 1 : 0]].push_back(&heading);
    return all;
  }();
  return index;
}

}  // namespace

bool starts_with_pattern(Words words, std::size_t place, std::string_view pattern) {
  for (; !pattern.empty(); ++place) {
    // Nearly all words fail here.
    if (is_letter(pattern.front()) && (place >= words.size() || !contains(words[place].text, pattern.substr(0, 1))))
      return false;
    const std::string_view wanted = before_any(pattern, " ");
    pattern.remove_prefix(std::min(pattern.size(), wanted.size() + 1));
    if (wanted == "...") return has_pattern_soon(words, place, pattern);
    if (place >= words.size()) return false;
    const bool fits = wanted.size() > 1 && contains(wanted, "*") ? glob_matches(std::string(wanted), words[place].text)
                                                                 : follows(words, place + 1, {wanted});
    if (!fits) return false;
  }
  return true;
}

const ReportKind* heading_at(Words words, std::size_t place) {
  for (std::size_t next = place; next < std::min(words.size(), place + 2); ++next) {
    // The transport's prefix may be stuck to it.
    const std::string_view word = words[next].text;
    const auto rows = headings_by_word().find(word.substr(word.substr(0, word.size() - 1).find_last_of("=:]") + 1));
    if (rows == headings_by_word().end()) continue;
    for (const ReportKind* heading : rows->second) {
      if (starts_with_pattern(words, place, heading->pattern)) return heading;
    }
  }
  return nullptr;
}

const ReportKind* refinement_of(Explanation::Kind kind, Words words) {
  for (const auto& [from, to] : refinements) {
    for (std::size_t place = 0; from == kind && place < words.size(); ++place) {
      if (starts_with_pattern(words, place, to.pattern)) return &to;
    }
  }
  return nullptr;
}

bool is_sequel(const ReportKind& message, Words words, std::size_t place) {
  constexpr std::size_t telling_words = 9;
  const std::string heading = joined(words.subspan(place, std::min(telling_words, words.size() - place)));
  return std::ranges::any_of(split(message.sequel), [&](std::string_view part) { return contains(heading, part); });
}

}  // namespace probeline
