// One report of a kernel's log, as its words give it.
#pragma once

#include <array>
#include <span>

#include "arch/arch.h"
#include "kernel_log/report_kinds.h"

namespace probeline {

/// What a report says was wrong with an access.
enum class AccessFault {
  none,         ///< It is not known to be about an access.
  unexplained,  ///< The access failed, which may not be its pointer's fault.
  unmapped,
  freed,
  before_object,
  past_object,
  outside_object,
};

struct LoggedOwner {
  LockOwner task;  ///< It has no frames yet.
  std::vector<TextFrame> stack;
};

/// A stack of a report besides its own, such as where a lock was taken.
struct LoggedStack {
  RelatedStack::Role role;
  std::string object;
  std::vector<TextFrame> frames;
};

struct ProgramFault {
  std::string_view file;  ///< This is the last part of its path, and empty if the instruction is in no file.
  std::optional<std::uint64_t> offset;
  bool is_in_file = false;  ///< Else the offset counts from the start of the mapping.
  std::uint64_t mapping_size = 0;
};

struct LoggedReport {
  const ReportKind* row = nullptr;  ///< It is null without a heading.
  Explanation::Kind kind = Explanation::Kind::oops;
  std::string title;
  std::string message;
  std::vector<Value> values;  ///< The message gives these.
  bool is_at_check = false;   ///< The first frame is a WARN or a BUG.
  std::optional<std::uint64_t> tid;
  std::optional<ProgramFault> program;
  AccessFault fault = AccessFault::none;
  const Arch* arch = nullptr;  ///< The registers or the code tell this.
  Explanation::Operation operation = Explanation::Operation::none;
  std::optional<std::uint64_t> address;           ///< The access to this failed.
  std::optional<std::uint64_t> shadowed_address;  ///< It is KASAN's look at this address, rounded down, that failed.
  unsigned access_size = 0;                       ///< KASAN says it.
  std::array<std::optional<std::uint64_t>, 32> registers;  ///< DWARF numbers them.
  std::optional<std::uint64_t> stray_target;               ///< The instruction pointer, if it is in no function.
  std::optional<TextFrame> link_register;
  std::vector<TextFrame> stack;    ///< It starts at the instruction, and has none of the unwinder's guesses.
  std::vector<TextFrame> guesses;  ///< These guesses come before the first of its other frames.
  std::vector<TextFrame> allocation, release;
  std::optional<LoggedOwner> owner;
  std::string wanted_lock;  ///< lockdep calls it so.
  std::vector<LoggedStack> related;
  bool lacks_first_frame = false;  ///< Then the stack starts at some caller, whose registers those are not.
  bool is_seen_by_other_cpu = false;
  std::vector<std::uint8_t> code;
  std::size_t code_offset = 0;  ///< The instruction starts here.
};

/// The words are those that `find_reports` gives, and the result points into their text. Nothing if they are only a
/// CPU's answer to where it is, or a dump without a frame of the kernel's.
std::optional<LoggedReport> parse_report(std::span<const LogWord> words);

}  // namespace probeline
