// The reports of a kernel log as JSON. Documentation/formats.md lists the keys.
#include <array>

#include "cli/printers.h"

namespace probeline::cli {
namespace {

JsonObject& add_explained_frame(JsonObject& object, const ExplainedFrame& frame) {
  object.frame(frame.frame).text_or_null("source", frame.source).values("variables", frame.variables);
  return object.flag("interrupted", frame.is_interrupted);
}

std::string json_of(const std::optional<ExplainedFrame>& frame) {
  JsonObject object;
  return frame ? add_explained_frame(object, *frame).finish() : "null";
}

std::string json_of(const Culprit& culprit) {
  JsonObject object;
  object.text_or_null("value_text", culprit.value_text).text("meaning", culprit.meaning);
  object.objects("names", culprit.names, [](JsonObject& one, const CulpritName& name) {
    one.text("expression", name.expression).raw("frame", JsonObject().frame(name.frame).finish());
    one.text_or_null("value_text", name.value_text);
  });
  object.text_or_null("passed_to", culprit.passed_to).address("lies_at", culprit.lies_at);
  return object.text_or_null("origin", culprit.origin).finish();
}

std::string json_of(const BrokenObject& broken) {
  return JsonObject()
      .text("expression", broken.expression)
      .address("address", broken.address)
      .values("members", broken.members)
      .finish();
}

void add_related_stack(JsonObject& object, const RelatedStack& stack) {
  constexpr auto roles = std::to_array<std::string_view>({"holds", "ordered", "preemption", "stuck_cpu"});
  object.text("role", roles.at(static_cast<std::size_t>(stack.role))).text_or_null("object", stack.object);
  object.objects("frames", stack.frames, add_explained_frame).raw("blames", json_of(stack.blames));
}

std::vector<std::string> parties_of(const Explanation& report) {
  if (!report.owner) return {};
  const LockOwner& owner = *report.owner;
  JsonObject object;
  object.text("role", "holds").text_or_null("object", report.access);
  object.number("pid", owner.pid).number("tid", owner.tid).text("comm", owner.comm);
  object.objects("frames", owner.frames, add_explained_frame).raw("waits_at", json_of(owner.waits_at));
  return {object.array("parties", {}).finish()};
}

}  // namespace

void print_json(const Context& context, const Explanation& report) {
  constexpr auto kinds = std::to_array<std::string_view>({"oops",
                                                          "null_dereference",
                                                          "page_fault",
                                                          "general_protection",
                                                          "divide_error",
                                                          "warning",
                                                          "bug",
                                                          "kasan",
                                                          "kfence",
                                                          "hung_task",
                                                          "lockup",
                                                          "unknown",
                                                          "list_corruption",
                                                          "refcount",
                                                          "usercopy",
                                                          "skb_bounds",
                                                          "fortify",
                                                          "ubsan",
                                                          "cfi",
                                                          "debug_objects",
                                                          "slab_corruption",
                                                          "double_free",
                                                          "bad_page",
                                                          "allocation_failure",
                                                          "oom_kill",
                                                          "sleep_in_atomic",
                                                          "scheduling_while_atomic",
                                                          "lockdep",
                                                          "spinlock",
                                                          "stack_overflow",
                                                          "stack_protector",
                                                          "abort",
                                                          "serror",
                                                          "panic",
                                                          "segfault"});
  constexpr auto operations =
      std::to_array<std::string_view>({"", "read", "write", "call", "divide", "wait", "pass", "lock", "check"});
  JsonObject object;
  object.text("kind", kinds.at(static_cast<std::size_t>(report.kind))).text("title", report.title);
  object.objects("frames", report.frames, add_explained_frame);
  object.text_or_null("operation", operations.at(static_cast<std::size_t>(report.operation)));
  object.text_or_null("access", report.access).raw("offset", report.offset ? std::to_string(*report.offset) : "null");
  object.raw("culprit", report.culprit ? json_of(*report.culprit) : "null").texts("candidates", report.candidates);
  object.text_or_null("condition", report.condition).values("values", report.values);
  object.raw("waits_at", json_of(report.waits_at)).raw("allocated_at", json_of(report.allocated_at));
  object.raw("freed_at", json_of(report.freed_at)).array("parties", parties_of(report)).texts("code", report.code);
  object.raw("blames", json_of(report.blames))
      .text_or_null("helper", report.helper)
      .text_or_null("remark", report.remark);
  object.text_or_null("message", report.message).values("message_values", report.message_values);
  object.objects("stacks", report.related, add_related_stack)
      .raw("object", report.object ? json_of(*report.object) : "null");
  object.number("number", report.number)
      .number("repeat_of", report.repeat_of != 0 ? std::optional(report.repeat_of) : std::nullopt);
  object.flag("same_call", report.is_same_call);
  context.console.write(object.texts("caveats", report.caveats).flag("follows_other", report.follows_other).line());
}

}  // namespace probeline::cli
