// Reading addresses, stack traces and instructions as source.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "probeline/point.h"

namespace probeline {

struct ResolvedAddress {
  LinkAddress address;
  std::string image;  ///< A module's name or a program's path; empty for the kernel.
  std::string symbol;
  std::uint64_t offset = 0;
  std::vector<Frame> frames;
};

/// Hears the answer for the address of that number: in any order, and on several threads at once.
using AnswerSink = std::function<void(std::size_t number, const Result<ResolvedAddress>&)>;

/// Answers on all cores. A batch that touches much of the image leaves its index behind.
Result<void> resolve_addresses(Session& session, const Target& target, std::span<const LinkAddress> addresses,
                               const AnswerSink& take);

/// The same for text: an address in hex, or `SYMBOL[+OFFSET[/SIZE]] [MODULE]`. An address is a run-time one for a
/// process, the running kernel or a kernel with a saved kallsyms, and a link address otherwise.
Result<void> resolve_addresses(Session& session, const Target& target, std::span<const std::string_view> texts,
                               const AnswerSink& take);

/// One `symbol+offset/size` of a kernel's log.
struct DecodedFrame {
  std::string symbol;
  std::uint64_t offset = 0;
  std::string module;
  bool reliable = true;  ///< False where the unwinder wrote `?`.
  std::vector<Frame> frames;
  std::vector<std::string> source;  ///< The text of each frame's line; empty where it is not available.
  std::string problem;              ///< Why there are no frames.
  std::string caveat;               ///< Why they may be those of the next instruction, or of the one before.
};

struct DecodedLine {
  std::string text;
  std::vector<DecodedFrame> frames;
};

struct DecodedTrace {
  std::vector<DecodedLine> lines;  ///< Every line of the text.
  std::optional<Error> mismatch;   ///< What shows that the kernel or a module is not the one that wrote the text.
};

struct Sample {
  std::uint64_t address = 0;  ///< Of the kind that resolve_addresses takes as text.
  std::uint64_t count = 1;
};

/// One address a line, with an optional count; or what `perf script -F ip` prints.
Result<std::vector<Sample>> parse_samples(std::string_view text);

struct AnnotatedInstruction {
  Site site;  ///< Its frames are those of the instruction.
  std::string text;
  std::string target;               ///< What it jumps to, calls or refers to, if it says.
  std::string source;               ///< The text of the innermost frame's line; empty if it is not available.
  bool probeable = false;           ///< A line starts here, and the kernel allows a probe.
  std::vector<std::string> probes;  ///< The installed events, as `GROUP:EVENT`.
  std::uint64_t samples = 0;
  std::vector<std::string> accesses;  ///< What it reads or writes in memory, in C, as far as that can be told.
};

struct Annotation {
  std::string function;
  std::vector<AnnotatedInstruction> instructions;  ///< With those of its cold part last.
  std::uint64_t samples = 0;
};

/// One annotation for each out-of-line copy of `FUNC[@FILE]`.
Result<std::vector<Annotation>> annotate(Session& session, const Target& target, std::string_view function,
                                         std::span<const Sample> samples = {});

}  // namespace probeline
