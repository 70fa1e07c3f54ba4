// The results as JSON. Documentation/formats.md lists the keys.
#include <array>

#include "base/text.h"
#include "cli/printers.h"

namespace probeline::cli {
namespace {

JsonObject& add_site(JsonObject& object, const Site& site) {
  return object.address("address", site.address.value).text("symbol", site.symbol).number("offset", site.offset);
}

std::string source_json(const std::optional<std::string>& source) { return source ? json_string(*source) : "null"; }

}  // namespace

JsonObject& add_task(JsonObject& object, const Task& task) {
  object.number("pid", task.pid).number("tid", task.tid).text("comm", task.comm);
  return object.number("cpu", task.cpu).number("time_ns", task.time_ns);
}

JsonObject& add_returned(JsonObject& object, const std::optional<Value>& returned) {
  return object.raw("returned", returned ? to_json(*returned) : "null")
      .text_or_null("returned_text", returned ? returned->text : "");
}

JsonObject& add_stack(JsonObject& object, const std::vector<StackFrame>& stack, std::string_view problem) {
  object.objects("stack", stack, [](JsonObject& one, const StackFrame& frame) {
    one.frame(frame.frame).text("kind", kind_name(frame.kind)).text_or_null("image", frame.image);
    one.address("address", frame.address.value == 0 ? std::nullopt : std::optional(frame.address.value));
    if (frame.size != 0) one.number("offset", frame.offset).number("size", frame.size);
    if (frame.kind == StackFrame::Kind::label)
      one.text("category", frame.category).text_or_null("dynamic", frame.dynamic);
  });
  return object.text_or_null("stack_error", problem);
}

void print_json(const Context& context, const Probe& probe) { context.console.write(to_json_line(probe)); }

void print_json(const Context& context, const InstalledProbe& probe) {
  JsonObject object;
  object.text("group", probe.group).text("event", probe.event);
  object.address("address", probe.address ? std::optional(probe.address->value) : std::nullopt);
  object.text("point", point_text(probe, Style::native)).frames(probe.frames).text_or_null("image", probe.image);
  object.text("kind", probe.kind).text("location", probe.location);
  object.flag("return", probe.is_return).texts("fetches", probe.arguments);
  if (const auto& state = probe.state) {
    object.flag("enabled", state->enabled).number("hits", state->hits).number("misses", state->misses);
    object.flag("awaits_module", state->awaits_module);
    object.text_or_null("filter", state->filter).texts("triggers", state->triggers);
  }
  context.console.write(object.line());
}

void print_json(const Context& context, const CachedSpecs& cached) {
  for (const std::string& spec : cached.specs) {
    context.console.write(
        JsonObject().text_or_null("image", cached.image).text("build_id", cached.build_id).text("spec", spec).line());
  }
}

void print_json(const Context& context, const Deletion& deletion) {
  const ProbeOptions& options = context.command.probe;
  for (const std::string& name : deletion.removed) {
    JsonObject object;
    const std::size_t colon = name.find(':');
    if (options.cache) object.text("spec", name);
    if (!options.cache) object.text("group", name.substr(0, colon)).text("event", name.substr(colon + 1));
    context.console.write(object.flag("removed", !options.dry_run).line());
  }
}

void print_json(const Context& context, const std::vector<Listing>& listings) {
  for (const Listing& listing : listings) {
    for (const ListedLine& line : listing.lines) {
      JsonObject object;
      object.text_or_null("function", listing.function).text("file", listing.file).number("line", line.line);
      object.number("number", line.number).flag("probeable", line.probeable).flag("traceable", line.traceable);
      context.console.write(object.raw("source", source_json(line.source)).line());
    }
  }
}

void print_json(const Context& context, const std::string& spec, const std::vector<SiteVariables>& sites) {
  for (const auto& [site, variables] : sites) {
    JsonObject object;
    add_site(object.text("spec", spec), site).frames(site.frames);
    object.objects("variables", variables, [](JsonObject& one, const ListedVariable& variable) {
      std::vector<std::string> ranges;
      for (const auto& [low, high] : variable.ranges) ranges.push_back(fmt::format("[{},{}]", low, high));
      one.text("name", variable.name).text("type", variable.type).flag("available", variable.available);
      one.flag("external", variable.external).text_or_null("reason", variable.reason).array("ranges", ranges);
    });
    context.console.write(object.line());
  }
}

void print_json(const Context& context, const MappedImage& image) {
  JsonObject object;
  object.text_or_null("build_id", image.build_id).text("path", image.path);
  context.console.write(object.address("start", image.start.value).address("end", image.end.value).line());
}

void print_json(const Context& context, const Annotation& annotation) {
  for (const AnnotatedInstruction& instruction : annotation.instructions) {
    JsonObject object;
    add_site(object.text("function", annotation.function), instruction.site).text("instruction", instruction.text);
    object.text_or_null("target", instruction.target).frames(instruction.site.frames);
    object.text_or_null("source", instruction.source).flag("probeable", instruction.probeable);
    object.texts("probes", instruction.probes).number("samples", instruction.samples);
    context.console.write(object.texts("accesses", instruction.accesses).line());
  }
}

void print_json(const Context& context, const DecodedLine& line) {
  for (const DecodedFrame& frame : line.frames) {
    JsonObject object;
    object.text("symbol", frame.symbol).number("offset", frame.offset).text_or_null("module", frame.module);
    object.flag("reliable", frame.reliable).frames(frame.frames).text_or_null("error", frame.problem);
    context.console.write(object.text_or_null("caveat", frame.caveat).line());
  }
}

void print_json(const Context& context, const Thread& thread, const ThreadStack& stack) {
  JsonObject object;
  object.number("pid", context.command.scope.pid).number("tid", thread.tid).text("comm", thread.name);
  context.console.write(add_stack(object, stack.frames, join(stack.gaps, "; ")).line());
}

void print_json(const Context& context, const Hit& hit) {
  JsonObject object;
  add_task(object.text("event", hit.event), hit.task).values("args", hit.arguments);
  object.text("point", to_string(hit.point)).address("address", hit.address.value);
  if (context.command.stack) add_stack(object, hit.stack, hit.stack_problem);
  context.console.write(object.line());
}

void print_json(const Context& context, const HitCounts& counts) {
  for (const HitGroup& group : counts.groups) {
    JsonObject object;
    object.values("args", group.keys).number("count", group.count);
    if (!group.stack.empty()) add_stack(object, group.stack, group.stack_problem);
    std::vector<std::string> buckets;
    if (group.negative != 0)
      buckets.push_back(JsonObject().raw("low", "null").raw("high", "-1").number("count", group.negative).finish());
    for (const auto& [low, high, count] : group.histogram) {
      if (count != 0)
        buckets.push_back(JsonObject().number("low", low).number("high", high).number("count", count).finish());
    }
    if (!counts.measure.empty()) object.text("of", counts.measure).array("histogram", buckets);
    context.console.write(object.number("lost", counts.summary.lost).line());
  }
}

void print_json(const Context& context, const Timings& timings) {
  for (const Timing& timing : timings.timings) {
    const auto if_any = [&](std::uint64_t value) {
      return timing.summary.hits == 0 ? std::nullopt : std::optional(value);
    };
    JsonObject object;
    object.text("spec", timing.range).number("count", timing.summary.hits).number("min_ns", if_any(timing.min_ns));
    object.number("median_ns", if_any(timing.median_ns)).number("p99_ns", if_any(timing.p99_ns));
    object.number("max_ns", if_any(timing.max_ns)).number("total_ns", timing.total_ns);
    object.number("unpaired_starts", timing.unpaired_starts).number("unpaired_ends", timing.unpaired_ends);
    object.number("probe_cost_ns", timing.probe_cost_ns);
    object.objects("histogram", timing.histogram, [](JsonObject& one, const Bucket& bucket) {
      one.number("low_ns", bucket.low).number("high_ns", bucket.high).number("count", bucket.count);
    });
    object.values("keys", timing.keys).objects("slowest", timing.slowest, [](JsonObject& one, const TimedCall& call) {
      add_task(one.number("duration_ns", call.duration_ns), call.task).values("args", call.arguments);
      add_returned(one, call.returned);
    });
    context.console.write(object.line());
  }
}

void print_json(const Context& context, const Coverage& coverage) {
  for (const CoveredFunction& function : coverage.functions) {
    for (const CoveredLine& line : function.lines) {
      JsonObject object;
      object.text("function", function.function).text("file", function.file).number("line", line.line);
      object.raw("source", source_json(line.source)).raw("ran", line.ran() ? fmt::to_string(*line.ran()) : "null");
      context.console.write(object.number("count", line.count).flag("has_code", line.has_code).line());
    }
  }
}

void print_json(const Context& context, const SteppedCall& call) {
  JsonObject object;
  add_task(object.text("function", call.function), call.task).values("args", call.arguments);
  add_returned(object, call.returned).number("duration_ns", call.duration_ns).number("off_cpu_ns", call.off_cpu_ns);
  object.objects("steps", call.steps, [](JsonObject& one, const LineRun& step) {
    one.frame(step.frame).text("point", to_string(step.point)).text_or_null("source", step.source);
    one.number("depth", step.depth).number("duration_ns", step.duration_ns).number("off_cpu_ns", step.off_cpu_ns);
    one.values("variables", step.variables).objects("calls", step.results, [](JsonObject& callee, const Value& result) {
      add_returned(callee.text("function", result.name), result);
    });
  });
  context.console.write(object.texts("caveats", call.caveats).line());
}

}  // namespace probeline::cli
