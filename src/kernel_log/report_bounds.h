// Where the reports of a kernel's log begin and end.
#pragma once

#include "kernel_log/report_kinds.h"

namespace probeline {

/// `Oops: invalid opcode: 0000 [#1]`, which every oops has.
struct ExceptionLine {
  std::string name;  ///< Empty if the words do not show where it starts.
  std::size_t end;
};
std::optional<ExceptionLine> exception_at(std::span<const LogWord> words, std::size_t place);

/// Whether `Call Trace:` starts at a word.
bool starts_trace(std::span<const LogWord> words, std::size_t place);

/// Whether `likely owned by task`, or its like, starts at a word.
bool starts_owner(std::span<const LogWord> words, std::size_t place);

/// The first word of each report, and the one after its last. The last report may go on in words that are yet to come,
/// unless it has ended. A bare dump of registers is a report only if `may_be_bare`.
struct ReportWords {
  std::size_t first, end;
  bool has_ended;
};
std::vector<ReportWords> find_reports(std::span<const LogWord> words, bool may_be_bare);

}  // namespace probeline
