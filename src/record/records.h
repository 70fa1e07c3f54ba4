// What a recording holds. Documentation/formats.md describes the file; the order of the members here is part of it.
#pragma once

#include <variant>

#include "image/image.h"
#include "probeline/recording.h"

namespace probeline {

struct RecordedStart {
  std::vector<std::string> description;
  std::string release;
  std::string kernel_build_id;
  bool had_source = false;
};

/// Images and functions are numbered in the order of their records.
struct RecordedImage {
  Image::Kind kind = Image::Kind::kernel;
  std::string name;
  std::string build_id;
  LinkAddress text_start;  ///< `_stext` of a kernel, which the host may have known only by its run-time address.
  bool had_lines = false;
};

struct RecordedPlace {
  std::uint32_t image = 0;
  LinkAddress address;
  std::string symbol;  ///< With `offset`, in a module: its sections are laid out by whoever reads it.
  std::uint64_t offset = 0;
};

/// This places a run-time address of the kernel.
struct RecordedAddress {
  RuntimeAddress address;
  RecordedPlace place;
};

struct RecordedFunction {
  RecordedPlace entry;
  bool is_root = false;
  std::uint64_t attached_ns = 0;
  std::vector<RecordedPlace> probes;
  bool is_unprobed = false;  ///< It is a system call's entry, and its two events come from the tracepoints.
};

struct RecordedEvent {
  enum class Kind { entry, step, exit, sleep, sample, breakpoint };
  struct Target {
    RecordedPlace call, callee;
  };

  Kind kind = Kind::step;
  std::uint32_t function = 0;
  std::uint32_t probe = 0;  ///< Only a step or a breakpoint has this.
  std::optional<bool> branches;
  bool is_marked = false;
  bool follows_gap = false;
  bool has_result = false;  ///< `value` is the register of return values.
  std::uint64_t frame = 0, value = 0, time_ns = 0, off_cpu_ns = 0;
  std::vector<std::uint64_t> words;  ///< The registers by their DWARF numbers, or the addresses of a stack.
  std::vector<Value> arguments, compared, variables;
  std::optional<Target> target;
};

struct RecordedLog {
  enum class Question { result, time, netlink_error, steps };
  Question question = Question::result;
  std::uint32_t depth = 0;
  bool is_whole = true;
  std::vector<RecordedEvent> events;
  /// The number of the function whose `probes` were hardware breakpoints during all of the call.
  std::optional<std::uint32_t> breakpoints;
};

// Each result is kept as the host gave it, with what it takes to give a better one.

struct RecordedHit {
  Hit hit;
  RecordedPlace site;
};

struct RecordedCall {
  Call call;
  std::optional<RecordedLog> log;
  std::vector<RecordedPlace> waits_in;  ///< A pending call has these on its stack, outermost first.
};

struct RecordedSteps {
  SteppedCall call;
  RecordedLog log;
};

/// A record starts with the number of its alternative, so new ones go last.
using AnyRecord =
    std::variant<RecordedStart, RecordedImage, RecordedAddress, RecordedFunction, RecordedHit, HitCounts,
                 std::vector<FailedCalls>, RecordedCall, RecordedSteps, Timings, Coverage, TraceSummary, StuckTasks>;

inline constexpr unsigned recording_version = 4;
inline constexpr unsigned first_compressed_version = 3;

std::string encode_record(const AnyRecord& record);
/// Nothing unless the bytes are one whole record.
std::optional<AnyRecord> decode_record(Bytes bytes, unsigned version = recording_version);

}  // namespace probeline
