#include "follow/timer.h"

#include "base/cursor.h"
#include "follow/exit_plan.h"
#include "follow/followed_function.h"
#include "resolve/points.h"
#include "statements/executions.h"
#include "trace/hooks.h"
#include "trace/tally.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_groups = 4096;  ///< Each takes 15 KB.

bool is_result(std::string_view key) { return key == "retval" || key == "$retval"; }

}  // namespace

/// Gives the size of its record.
Result<std::uint32_t> Timer::plan_start(OpenImage& image, const ResolvedSite& site, bool is_function) {
  Start& start = starts_.emplace_back(Start{TRY(bare_site(image, site))});
  if (is_function) start.result = plan_return_value(image, site);
  if ((wanted_.returns || std::ranges::any_of(keys_, is_result)) && !start.result.expression)
    return fail(ErrorKind::invalid, "There is no return value to go by at the end of {}.",
                is_function ? site.function_name() : "a line");
  std::vector<Reading> of_keys;
  for (const std::string& key : keys_) {
    if (is_result(key) || is_key_of_every_hit(key)) continue;
    of_keys.push_back(TRY(read_term(start.traced, TRY(parse_argument(key)))));
    of_keys.back().name = key;
  }
  const SiteProgram program = program_at(workspace_, image, site.address());
  std::uint32_t size = Stopwatch::fixed_size;
  for (Reading& reading : of_keys) lay_out(reading, program, size);
  for (Reading& argument : start.traced.readings) lay_out_within(Stopwatch::largest_record, argument, program, size);
  start.argument_count = start.traced.readings.size();
  std::ranges::move(of_keys, std::back_inserter(start.traced.readings));
  return size;
}

Result<SiteProbe> Timer::probe_for_start(Tracer& tracer, std::uint32_t number, bool is_function) {
  const Start& start = starts_[number];
  OpenImage& image = *start.traced.image;
  const ResolvedSite& site = start.traced.site;
  SiteProgram program = program_at(workspace_, image, site.address());
  const Label done = program.label();
  if (site.passage) TRY(edge_tests_.emit_test(program, image, *site.passage, done));
  TRY(emit_condition_at(program, TRY(bare_site(image, site)), wanted_.condition, done));
  if (is_function) {
    const auto write_stop = [this, &start](SiteProgram& at_exit, const Exit& exit, Label end) {
      const auto emit_test = [&](Label otherwise) {
        if (wanted_.returns) emit_return_test(at_exit, start.result, *wanted_.returns, otherwise);
      };
      stopwatch_->emit_stop(at_exit, exit, !wanted_.condition, emit_test, end, start.traced.readings);
      return Result<void>();
    };
    ExitPlan plan = TRY(plan_exits(image, site.position, flow_graph_of(image, site.position)));
    watches_.push_back(
        TRY(ExitWatch::start(tracer, std::move(plan), &stopwatch_->calls(), placer_of(workspace_), write_stop)));
    watches_.back()->emit_entry(program, stopwatch_->calls(), done);
  } else {
    stopwatch_->calls().emit_enter(program, TRY(call_key_at(image, site.position)), false, done);
  }
  emit_header(program, first_site_ + number, {.time = false});
  CallTable::emit_entry_time(program, r0);
  program.store(record, offsetof(RecordHeader, time_ns), r0);
  for (const Reading& reading : start.traced.readings) emit_reading(program, reading);
  program.place(done);
  program.leave();
  return SiteProbe{start.traced.hook, std::move(program)};
}

Result<SiteProbe> Timer::probe_for_stop(OpenImage& image, const ResolvedSite& site) {
  SiteProgram program = program_at(workspace_, image, site.address());
  const Label done = program.label();
  if (site.passage) TRY(edge_tests_.emit_test(program, image, *site.passage, done));
  stopwatch_->emit_stop(program, TRY(call_key_at(image, site.position)), !wanted_.condition, done);
  program.place(done);
  program.leave();
  return SiteProbe{TRY(hook_at(image, site.position)), std::move(program)};
}

Result<void> Timer::attach(Tracer& tracer, const Ends& ends, std::uint32_t first_site) {
  first_site_ = first_site;
  std::uint32_t size = 0;
  for (const auto& [image, sites] : ends.starts) {
    for (const ResolvedSite& site : sites) size = std::max(size, TRY(plan_start(*image, site, ends.stops.empty())));
  }
  stopwatch_ = TRY(Stopwatch::create(tracer, keys_.empty() ? Stopwatch::Records::slowest : Stopwatch::Records::all,
                                     size, wanted_.slower_than_ns ? *wanted_.slower_than_ns + 1 : 0));
  std::vector<SiteProbe> probes;
  for (std::uint32_t number = 0; number < starts_.size(); ++number)
    probes.push_back(TRY(probe_for_start(tracer, number, ends.stops.empty())));
  for (const auto& [image, sites] : ends.stops) {
    for (const ResolvedSite& site : sites) probes.push_back(TRY(probe_for_stop(*image, site)));
  }
  std::ranges::move(TRY(edge_tests_.probes_at_calls(workspace_)), std::back_inserter(probes));
  return tracer.attach(probes);
}

bool Timer::uses_return_probe() const {
  return !watches_.empty() &&
         std::ranges::any_of(watches_.front()->plan().exits, [](const Exit& exit) { return exit.hook.is_return; });
}

void Timer::take(const Record& record) {
  const Start& start = starts_.at(record.site - first_site_);
  const auto ending = Cursor(record.bytes, sizeof(RecordHeader)).read<Stopwatch::Ending>();
  Hit hit{.event = start.traced.site.function_name(), .task = record.task, .point = line_point_of(start.traced.site)};
  TimedCall call{record.task, {}, show_result(start.result, ending.returned), ending.duration_ns};
  for (const Reading& reading : start.traced.readings)
    (call.arguments.size() < start.argument_count ? call.arguments : hit.arguments)
        .push_back(decode_value(reading, record.bytes));

  std::vector<Value> keys;
  std::vector<std::string> identity;
  for (const std::string& key : keys_) {
    keys.push_back(is_result(key) ? *call.returned : key_of(hit, key));
    keys.back().name = is_result(key) ? "retval" : key;
  }
  std::ranges::transform(keys, std::back_inserter(identity), &Value::text);
  if (groups_.size() >= most_groups && !groups_.contains(identity)) {
    identity.clear();
    for (Value& key : keys) key = {key.name, Value::Kind::unavailable, "<all others>"};
  }
  Group& group = groups_[identity];
  if (!group.sums) group = {std::move(keys), std::make_unique<TimeSums>()};
  group.sums->add(call.duration_ns);
  group.slowest.insert(
      std::ranges::upper_bound(group.slowest, call.duration_ns, std::greater(), &TimedCall::duration_ns),
      std::move(call));
  group.slowest.resize(std::min(group.slowest.size(), group.sums->slowest.size()));
}

Result<std::uint64_t> Timer::count() const { return TRY(stopwatch_->read()).to_timing().summary.hits; }

Result<std::vector<Timing>> Timer::read() const {
  Timing all = TRY(stopwatch_->read()).to_timing();
  all.unpaired_starts = TRY(stopwatch_->calls().unfinished());
  if (keys_.empty() && !groups_.empty()) all.slowest = groups_.begin()->second.slowest;
  if (keys_.empty() || groups_.empty()) return std::vector{all};
  std::vector<Timing> timings;
  for (const auto& [identity, group] : groups_) {
    Timing& timing = timings.emplace_back(group.sums->to_timing());
    std::tie(timing.keys, timing.slowest, timing.unpaired_starts, timing.unpaired_ends) =
        std::tie(group.keys, group.slowest, all.unpaired_starts, all.unpaired_ends);
  }
  std::ranges::stable_sort(timings, std::greater(), [](const Timing& timing) { return timing.summary.hits; });
  return timings;
}

}  // namespace probeline
