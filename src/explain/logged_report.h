// One report of a kernel's log, as its words give it.
#pragma once

#include <array>
#include <span>

#include "arch/arch.h"
#include "probeline/explain.h"
#include "symbolize/log_text.h"

namespace probeline {

struct LoggedReport {
  Explanation::Kind kind = Explanation::Kind::oops;
  std::string title;
  const Arch* arch = nullptr;  ///< By its registers or its code.
  Explanation::Operation operation = Explanation::Operation::none;
  std::optional<std::uint64_t> address;                    ///< That could not be accessed.
  unsigned access_size = 0;                                ///< KASAN says it.
  std::array<std::optional<std::uint64_t>, 32> registers;  ///< By their DWARF numbers.
  std::optional<std::uint64_t> stray_target;               ///< The instruction pointer, if it is in no function.
  std::optional<TextFrame> link_register;
  std::vector<TextFrame> stack;    ///< From the instruction on, without the unwinder's guesses.
  std::vector<TextFrame> guesses;  ///< Those of them that come before the first of its other frames.
  std::vector<TextFrame> allocation, release;
  bool lacks_first_frame = false;  ///< Then the stack starts at some caller, whose registers those are not.
  bool is_seen_by_other_cpu = false;
  std::vector<std::uint8_t> code;
  std::size_t code_offset = 0;  ///< Of the instruction.
};

/// The first word of each report, and the one behind its last. The last report may go on in words that are yet to come,
/// unless it has its end mark. A bare dump of registers is a report only if `may_be_bare`.
struct ReportWords {
  std::size_t first, end;
  bool has_ended;
};
std::vector<ReportWords> find_reports(std::span<const LogWord> words, bool may_be_bare);

/// The result points into the text of the words.
LoggedReport parse_report(std::span<const LogWord> words);

}  // namespace probeline
