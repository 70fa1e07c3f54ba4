// The printers of results, which are the same whether those come from the kernel, a file or a recording.
#pragma once

#include <map>

#include "cli/actions.h"
#include "cli/json.h"
#include "probeline/build_id.h"
#include "probeline/calls.h"
#include "probeline/cover.h"
#include "probeline/explain.h"
#include "probeline/inspect.h"

namespace probeline::cli {

struct ThreadStack : StackCollector {
  std::vector<StackFrame> frames;
  std::vector<std::string> gaps;

  void frame(const StackFrame& frame) override { frames.push_back(frame); }
  void gap(std::string_view why) override { gaps.emplace_back(why); }
};

void print_text(const Context& context, const Probe& probe);
void print_text(const Context& context, const InstalledProbe& probe);
void print_text(const Context& context, const CachedSpecs& cached);
void print_text(const Context& context, const Deletion& deletion);
void print_text(const Context& context, const std::vector<Listing>& listings);
void print_text(const Context& context, const std::string& spec, const std::vector<SiteVariables>& sites);
void print_text(const Context& context, const MappedImage& image);
void print_text(const Context& context, const Annotation& annotation);
void print_text(const Context& context, const DecodedLine& line);
void print_text(const Context& context, const Explanation& report);
void print_text(const Context& context, const Thread& thread, const ThreadStack& stack);
void print_text(const Context& context, const Hit& hit);
void print_text(const Context& context, const HitCounts& counts);
void print_text(const Context& context, const Timings& timings);
void print_text(const Context& context, const Coverage& coverage);
void print_text(const Context& context, const SteppedCall& call);

void print_json(const Context& context, const Probe& probe);
void print_json(const Context& context, const InstalledProbe& probe);
void print_json(const Context& context, const CachedSpecs& cached);
void print_json(const Context& context, const Deletion& deletion);
void print_json(const Context& context, const std::vector<Listing>& listings);
void print_json(const Context& context, const std::string& spec, const std::vector<SiteVariables>& sites);
void print_json(const Context& context, const MappedImage& image);
void print_json(const Context& context, const Annotation& annotation);
void print_json(const Context& context, const DecodedLine& line);
void print_json(const Context& context, const Explanation& report);
void print_json(const Context& context, const Thread& thread, const ThreadStack& stack);
void print_json(const Context& context, const Hit& hit);
void print_json(const Context& context, const HitCounts& counts);
void print_json(const Context& context, const Timings& timings);
void print_json(const Context& context, const Coverage& coverage);
void print_json(const Context& context, const SteppedCall& call);

void print(const Context& context, const auto&... result) {
  context.is_json() ? print_json(context, result...) : print_text(context, result...);
}
/// Prints a line of text, or an object with this one key.
void print_word(const Context& context, std::string_view key, std::string_view word);
void print_added(const Context& context, const std::vector<Probe>& probes);
Result<void> print_bootconfig(const Context& context, const std::vector<Probe>& probes);
/// It also says how many hits the histogram leaves out.
void print_counts(const Context& context, const HitCounts& counts);

/// Sums stacks up as the lines of a flame graph: `comm;outermost;...;innermost COUNT`.
class FoldedStacks {
 public:
  void add(std::string_view comm, const std::vector<StackFrame>& stack, std::uint64_t count = 1);
  void print(Console& console) const;

 private:
  std::map<std::string, std::uint64_t> counts_;
};

// These are the parts that several printers share.

/// `function at file:line (inlined)`
std::string describe(const Frame& frame);
void append_frame(std::string& out, const Frame& frame);
std::string point_text(const InstalledProbe& probe, Style style);
std::string_view kind_name(StackFrame::Kind kind);
void print_stack(Console& console, const std::vector<StackFrame>& stack, std::string_view problem);
/// The kind of a report, and its line.
std::string headline_of(const Explanation& report);
/// `comm/tid`
std::string task_text(const Task& task);
/// `a=1`, `b="x"`
std::vector<std::string> value_texts(const std::vector<Value>& values);
/// `1.25 ms`
std::string duration_text(std::uint64_t nanoseconds);
std::string time_text(std::uint64_t duration_ns, std::uint64_t off_cpu_ns);
/// `f(a=1) = 0`
std::string call_text(std::string_view function, const std::vector<Value>& arguments,
                      const std::optional<Value>& returned);

JsonObject& add_task(JsonObject& object, const Task& task);
JsonObject& add_returned(JsonObject& object, const std::optional<Value>& returned);
JsonObject& add_stack(JsonObject& object, const std::vector<StackFrame>& stack, std::string_view problem);

}  // namespace probeline::cli
