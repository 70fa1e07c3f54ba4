// The locks that lockdep names in a report, with the places where they were taken.
#pragma once

#include "kernel_log/logged_report.h"

namespace probeline {

/// The words are all of the report's. It does nothing for the kinds whose lists have the locks of other tasks.
void read_locks(std::span<const LogWord> words, LoggedReport& report);

}  // namespace probeline
