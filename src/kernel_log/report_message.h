// What a report says in words, as opposed to registers and stacks.
#pragma once

#include "kernel_log/logged_report.h"

namespace probeline {

/// Fills in the message and its values, by the report's row. The words are all of the report's.
void read_message(std::span<const LogWord> words, LoggedReport& report);

/// `WARN` prints its own message before the heading, on the one line after `[ cut here ]`. Of the words before a
/// heading, this gives that message, or none.
std::span<const LogWord> message_before(std::span<const LogWord> words);
inline constexpr std::size_t words_of_cut_mark = 4;

/// Reads `in FILE[OFFSET,START+SIZE]` and the addresses of a program's fault.
void read_program_fault(std::span<const LogWord> words, LoggedReport& report);

}  // namespace probeline
