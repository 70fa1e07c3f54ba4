// What a report says in words, as opposed to registers and stacks.
#pragma once

#include "kernel_log/logged_report.h"

namespace probeline {

/// Fills in the message and its values, by the report's row. The words are all of the report's.
void read_message(std::span<const LogWord> words, LoggedReport& report);

/// Reads `in FILE[OFFSET,START+SIZE]` and the addresses of a program's fault.
void read_program_fault(std::span<const LogWord> words, LoggedReport& report);

}  // namespace probeline
