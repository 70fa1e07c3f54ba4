// The kinds of report that a kernel logs. To add one, add a row in report_kinds.cc and a case in testdata/checks.
#pragma once

#include <span>

#include "kernel_log/log_text.h"
#include "probeline/explain.h"

namespace probeline {

/// No heading has more words than this.
inline constexpr std::size_t longest_heading = 32;

/// A word of a pattern may be a glob, or `...` for a few words.
struct ReportKind {
  /// Whose stack follows the heading.
  enum class Subject {
    this_cpu,
    listed_cpus,          ///< They are named in it, and asked for their stacks.
    listed_and_this_cpu,  ///< The CPU that reports is among those listed.
    bystander,            ///< The CPU was merely there when the error arrived.
    program,              ///< It is a program that has failed, and the kernel shows no stack.
    nobody,               ///< A CPU was only asked where it is, so this is no report.
  };

  std::string_view pattern;
  Explanation::Kind kind;
  std::string_view title;
  Subject subject = Subject::this_cpu;
  /// The heading is only a message. The WARN, BUG or panic with the stack comes next, and has one of these in its own.
  std::string_view sequel;
  bool is_oops = false;     ///< The line of an oops follows.
  std::string_view quotes;  ///< The patterns of the sentences that say what was wrong, between `|`. `.` is the heading.
  std::string_view fields;  ///< The words of those sentences that a number follows.
  /// The files and functions that only do what their caller asks, besides those of every kind.
  std::string_view helpers;
  std::string_view remark;  ///< What the blamed line has to do with it, where that is not plain.
};

bool starts_with_pattern(std::span<const LogWord> words, std::size_t place, std::string_view pattern);

/// The kind whose heading starts at a word, or null.
const ReportKind* heading_at(std::span<const LogWord> words, std::size_t place);

/// The kind that a report of another turns out to be by some later words, or null.
const ReportKind* refinement_of(Explanation::Kind kind, std::span<const LogWord> words);

/// Whether the heading at a word belongs to the report that a message of this kind has opened.
bool is_sequel(const ReportKind& message, std::span<const LogWord> words, std::size_t place);

}  // namespace probeline
