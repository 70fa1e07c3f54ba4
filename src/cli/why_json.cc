#include <fmt/chrono.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/print_waits.h"
#include "cli/why.h"
#include "spec/spec.h"

namespace probeline::cli {
namespace {

std::string decision_json(const Decision& decision) {
  JsonObject object;
  object.frame(decision.frames.front())
      .text("point", to_string(decision.point))
      .text_or_null("source", decision.source);
  std::vector<std::string> compared;
  for (const Value& value : decision.compared) compared.push_back(to_json(value));
  object.text_or_null("operand", decision.operand).array("compared", compared);
  return object.values("variables", decision.variables).frames(decision.frames).finish();
}

std::string decisions_json(const std::vector<Decision>& decisions) {
  std::vector<std::string> objects;
  std::ranges::transform(decisions, std::back_inserter(objects), decision_json);
  return json_array(objects);
}

JsonObject& add_proof(JsonObject& object, const Call& call) {
  object.flag("certain", call.certain).raw("made_at", call.made_at ? decision_json(*call.made_at) : "null");
  return object.raw("because", decisions_json(call.because));
}

JsonObject& add_call(JsonObject& object, const Call& call) {
  constexpr std::array<std::string_view, 6> causes{"branch", "constant", "callee", "no_branch", "computed", "unknown"};
  add_returned(object.text("function", call.function).values("args", call.arguments), returned_by(call));
  object.raw("path", decisions_json(call.path))
      .text("cause", causes.at(static_cast<std::size_t>(call.cause)))
      .text_or_null("callee", call.callee);
  if (call.duration_ns) {
    object.number("duration_ns", call.duration_ns);
    object.number("off_cpu_ns", call.knows_off_cpu ? std::optional(call.off_cpu_ns) : std::nullopt);
  }
  return object.raw("candidates", decisions_json(call.candidates)).texts("caveats", call.caveats);
}

std::string denial_json(const Denial& denial) {
  constexpr std::array<std::string_view, 5> kinds{"seccomp", "lsm", "capability", "mode", "limit"};
  JsonObject object;
  object.text("kind", kinds.at(static_cast<std::size_t>(denial.kind))).text("name", denial.name);
  // A recording may have any name.
  for (const Value& detail : denial.details) {
    if (is_identifier(detail.name)) object.raw(detail.name, to_json(detail));
  }
  return object.finish();
}

}  // namespace

std::string wall_time_text(std::uint64_t time_ns) {
  const auto seconds = static_cast<std::time_t>(time_ns / 1'000'000'000);
  return time_ns == 0 ? "" : fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(seconds), time_ns % 1'000'000'000 / 1000);
}

std::string why_json(const Command& command, const Call& call) {
  std::vector<std::string> chain;
  for (std::size_t index = 0; index <= call.chain.size(); ++index) {
    JsonObject link;
    const Call& own = index == 0 ? call : call.chain[index - 1];
    chain.push_back(add_proof(add_call(link, own), own).finish());
  }
  JsonObject object;
  add_task(add_call(object, call), call.task).number("path_number", call.path_number).array("chain", chain);
  const std::vector<const Call*> links = proving_links(call);
  Call proof{.certain = links.front()->certain, .made_at = links.front()->made_at};
  for (const Call* link : links) std::ranges::copy(link->because, std::back_inserter(proof.because));
  add_proof(object, proof);
  object.text_or_null("follow", call.callee.empty() || call.callee_refuses_probes || call.pending || call.path.empty()
                                    ? ""
                                    : command_for(command, quote_function(call.callee), call.returned));
  object.text_or_null("unfollowed", call.unfollowed)
      .text_or_null("system_call", call.system_call)
      .text_or_null("message", call.message)
      .flag("pending", call.pending)
      .texts("remarks", call.remarks);
  object.text_or_null("reason", call.reason).objects("parties", call.parties, add_party);
  object.raw("denied_by", call.denied_by ? denial_json(*call.denied_by) : "null").text_or_null("signal", call.signal);
  object.text_or_null("wall_time", wall_time_text(call.wall_time_ns));
  if (command.slower_than) object.objects("waits", call.waits, add_wait);
  if (command.stack) add_stack(object, call.stack, call.stack_problem);
  return object.line();
}

}  // namespace probeline::cli
