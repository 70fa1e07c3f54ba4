// What the actions that run probes share.
#pragma once

#include <map>

#include "cli/actions.h"
#include "cli/json.h"
#include "probeline/calls.h"
#include "probeline/cover.h"
#include "probeline/trace.h"

namespace probeline::cli {

/// The command line's scope, telling the person when the probes are in place.
TraceScope scope_of(const Context& context);
/// Says what was lost, and passes the command's exit status on. `noun` is what was counted.
Result<void> report_end(const Context& context, const TraceSummary& summary, std::string_view noun);

/// `--trace` with `--count-by`, `--hist` or `--format=folded`.
Result<void> run_count(const Context& context, const TraceOptions& options);

// The results of each action, whether they come from the kernel or from a recording.
void print_hit(const Context& context, const Hit& hit);
void print_counts(const Context& context, const HitCounts& counts);
void print_timings(const Context& context, const Timings& timings);
void print_coverage(const Context& context, const Coverage& coverage);
void print_stepped_call(const Context& context, const SteppedCall& call);

/// `comm/tid`
std::string task_text(const Task& task);
JsonObject& add_task(JsonObject& object, const Task& task);
/// `a=1`, `b="x"`
std::vector<std::string> value_texts(const std::vector<Value>& values);
std::string to_json(const Value& value);

/// One row for each of `buckets`, which are a label and a count.
void print_histogram(Console& console, const std::vector<std::pair<std::string, std::uint64_t>>& buckets);

/// `1.25 ms`
std::string duration_text(std::uint64_t nanoseconds);
std::string time_text(std::uint64_t duration_ns, std::uint64_t off_cpu_ns);
/// `f(a=1) = 0`
std::string call_text(std::string_view function, const std::vector<Value>& arguments,
                      const std::optional<Value>& returned);
JsonObject& add_returned(JsonObject& object, const std::optional<Value>& returned);

/// All of `--if` as one.
std::string condition_of(const Command& command);
CallOptions call_options_of(const Command& command);

}  // namespace probeline::cli
