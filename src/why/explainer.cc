#include "why/explainer.h"

#include "image/demangle.h"
#include "resolve/frames.h"
#include "resolve/points.h"
#include "resolve/source_lines.h"
#include "statements/branch_values.h"
#include "statements/edge_probes.h"
#include "variables/evaluation.h"
#include "variables/site_variables.h"

namespace probeline {
namespace {

constexpr std::size_t most_operands = 4;

/// Those of a branch's operands that are available at it.
std::vector<Reading> plan_operands(OpenImage& image, const DecisionLines& decision) {
  std::vector<Reading> readings;
  auto scope = decision.site.scope == none ? fail(Error()) : VariablesAt::open(image, decision.site);
  const auto locals = scope ? scope->locals() : std::vector<VariablesAt::Visible>();
  const VariableFinder find = [&](const std::string& name) -> Result<Fetch> {
    const auto local =
        std::ranges::find(locals, name, [](const VariablesAt::Visible& one) { return one.variable->name; });
    return local == locals.end() ? Result<Fetch>(fail(Error())) : local->fetch;
  };
  for (const VariablesAt::Visible& local : locals) {
    for (const std::string& expression : decision.operands) {
      const auto argument = parse_argument(expression);
      const auto fetch = argument && argument->variable == local.variable->name
                             ? evaluate_argument(*argument, find, scope->declarations())
                             : fail(Error());
      if (!fetch || !fetch->type.is_scalar() || readings.size() == most_operands) continue;
      if (Reading reading = *plan_reading(*fetch, {.name = expression}, &image); availability(reading))
        readings.push_back(std::move(reading));
    }
  }
  return readings;
}

/// The two sides of the comparison that a branch goes by, if they are still in place. For `a & a`, the one.
std::vector<Reading> plan_compared(const MappedFunction& function, std::uint32_t branch) {
  const std::vector<Instruction>& instructions = function.flow().instructions;
  std::uint32_t written = 0;
  std::uint32_t instruction = branch;
  for (; instructions[branch].effect.reads_flags && !instructions[instruction].effect.sets_flags;
       instruction = instructions[instruction].previous.front()) {
    if (instructions[instruction].previous.size() != 1 || instructions[instruction].is_call()) return {};
    written |= instructions[instruction].effect.writes;
  }
  const Effect& test = instructions[instruction].effect;
  const bool is_with_itself = test.kind == Effect::Kind::test && test.a == test.b;
  if ((test.kind != Effect::Kind::compare && !is_with_itself) || (test.reads & written) != 0) return {};
  std::vector<Reading> sides;
  for (const Operand& operand : {test.a, test.b}) {
    const Expression value = value_of(operand, test.bits);
    if (!value || (is_with_itself && !sides.empty())) break;
    sides.push_back(*plan_cast(value, fmt::format("s{}", test.bits)));
    std::tie(sides.back().name, sides.back().tag) = std::pair(sides.size() == 1 ? "%a" : "%b", compared_tag);
  }
  return sides;
}

/// The same line or, without lines, the same instruction.
bool is_same_place(const Decision& a, const Decision& b) {
  return a.frames == b.frames && (a.point.kind != Point::Kind::bytes || a.point.offset == b.point.offset);
}

class Explainer {
 public:
  Explainer(const CallLog& log, const Invocation& invocation, std::string_view error)
      : log_(log),
        invocation_(invocation),
        function_(*invocation.function),
        image_(function_.image()),
        path_(invocation.path),
        error_(error) {}

  Call explain(const Origin& origin) {
    Call call{function_.name(), log_.task, log_.arguments_of(invocation_)};
    const std::size_t end = origin.positions.empty() ? path_.instructions.size() : origin.positions.back();
    // Of the rounds of a loop, the last are enough to see.
    constexpr std::size_t most_decisions = 256;
    std::vector<std::size_t> positions;
    for (std::size_t position = end; position-- > 0 && positions.size() < most_decisions;) {
      if (path_.instructions[position] != none && instruction_at(position).is_decision() &&
          !instruction_at(position).is_patched_edge)
        positions.push_back(position);
    }
    for (auto position = positions.rbegin(); position != positions.rend(); ++position)
      append(call.path, decisions_at(*position).front());
    if (positions.size() == most_decisions)
      call.caveats.push_back(fmt::format("Only the last {} branches are listed.", most_decisions));
    conclude(call, origin);
    std::ranges::copy(log_.caveats_of(invocation_), std::back_inserter(call.caveats));
    return call;
  }

 private:
  const Instruction& instruction_at(std::size_t position) const { return invocation_.instruction_at(position); }

  const DecisionLines& lines_at(std::size_t position) const { return function_.lines_of(path_.instructions[position]); }

  static void append(std::vector<Decision>& path, Decision decision) {
    if (!path.empty() && is_same_place(path.back(), decision)) path.pop_back();
    path.push_back(std::move(decision));
  }

  Decision decision_of(const ResolvedSite& site) const { return probeline::decision_of(image_, site); }

  void add_values(Decision& decision, std::size_t position) const {
    const Event* event = instruction_at(position).is_decision() ? log_.event_at(invocation_, position) : nullptr;
    if (event != nullptr)
      std::tie(decision.variables, decision.compared) = std::pair(event->values(), event->values(compared_tag));
    const auto is_shown = [&](const std::string& object) {
      const bool is_constant = std::ranges::none_of(object, [](char c) { return c >= 'a' && c <= 'z'; });
      return is_constant || std::ranges::count(decision.variables, object, &Value::name) != 0;
    };
    const DecisionLines& lines = lines_at(position);
    if (decision.compared.size() != 2 || (!decision.variables.empty() && std::ranges::all_of(lines.operands, is_shown)))
      decision.compared.clear();

    const ObjectValue value_of = [&](const std::string& object) -> std::optional<std::int64_t> {
      const auto value = std::ranges::find(decision.variables, object, &Value::name);
      const auto number = value != decision.variables.end() && value->is_number
                              ? std::optional(static_cast<std::int64_t>(value->number))
                              : std::nullopt;
      return number < 0 && number && value->kind != Value::Kind::signed_integer ? std::nullopt : number;
    };
    const std::uint32_t next =
        position + 1 < path_.instructions.size() ? path_.instructions[position + 1] : function_exit;
    decision.operand = deciding_operand(function_.code, lines, {path_.instructions[position], next}, value_of);
  }

  /// The likeliest line of an instruction, then its rivals.
  std::vector<Decision> decisions_at(std::size_t position) {
    const Instruction& instruction = instruction_at(position);
    if (instruction.is_call() || (!instruction.is_decision() && !instruction.effect.sets_flags) ||
        instruction.is_patched_edge)
      return {decision_of(site_of_instruction(function_.code, path_.instructions[position]))};
    const DecisionLines& lines = lines_at(position);
    std::vector<Decision> decisions{decision_of(lines.site)};
    add_values(decisions.front(), position);
    for (ResolvedSite rival = lines.site; const std::uint32_t line : lines.rivals) {
      rival.source.line = line;
      decisions.push_back(decision_of(rival));
    }
    return decisions;
  }

  bool may_hide_other_line(std::size_t position) const {
    const Instruction& instruction = instruction_at(position);
    return !instruction.is_call() && !instruction.is_patched_edge && lines_at(position).may_hide_other_line;
  }

  void doubt_branch(Call& call, const Origin& origin) {
    if (!instruction_at(origin.positions.back()).is_patched_edge && lines_at(origin.positions.back()).may_be_later_line)
      call.caveats.emplace_back(
          "The line has several branches, and the next lines none: it may be one of those. The source can "
          "tell.");
    const ResolvedSite set = site_of_instruction(function_.code, path_.instructions[origin.set_at]);
    // The compiler may copy the code behind `error = -E; if (...) goto out;` for that one edge, and set the value last.
    constexpr std::uint32_t far_below = 6;
    if (call.path.size() > 1 && set.scope != none && origin.set_at > origin.positions.back()) {
      const Decision& before = call.path.end()[-2];
      const bool is_left_by_goto =
          before.point.line == set.source.line + 1 && call.path.back().point.line > before.point.line + far_below;
      const SourceGraph* source = function_.code.source_of(set.scope);
      const std::uint32_t statement = source != nullptr ? source->at({set.source.line, 0}) : none;
      if (is_left_by_goto && statement != none && (*source)[statement].kind == Statement::Kind::plain &&
          (*source)[statement].callees().empty())
        call.candidates.push_back(before);
    }
  }

  void doubt_switch(Call& call, const Origin& origin) {
    const std::size_t position = origin.positions.back();
    for (ResolvedSite test = lines_at(position).site;
         const std::uint32_t line : tests_behind_switch(function_.code, lines_at(position), error_)) {
      test.source.line = line;
      call.candidates.push_back(decision_of(test));
    }
  }

  void conclude(Call& call, const Origin& origin) {
    // In the order of Origin::Kind.
    using enum Call::Cause;
    call.cause =
        std::array{branch, constant, callee, no_branch, computed, unknown}.at(static_cast<std::size_t>(origin.kind));
    if (call.cause == unknown)
      return static_cast<void>(call.caveats.emplace_back(
          "Where the value was made could not be followed, so no line is known to have decided."));
    for (const std::size_t position : origin.positions) {
      for (Decision& candidate : decisions_at(position)) {
        if (std::ranges::none_of(call.candidates,
                                 [&](const Decision& other) { return is_same_place(other, candidate); }))
          call.candidates.push_back(std::move(candidate));
      }
    }
    append(call.path, decisions_at(origin.positions.back()).front());
    if (call.cause == callee) call.callee = demangle(instruction_at(origin.positions.back()).callee);
    if ((call.cause == branch || call.cause == no_branch) && may_hide_other_line(origin.positions.back())) {
      call.cause = unknown;
      call.candidates.clear();
      call.caveats.emplace_back(
          "The compiler copied the last test above, so the one that decided may have no branch. The source can tell.");
      return;
    }
    if (call.cause == branch) doubt_branch(call, origin);
    if (call.cause == branch || call.cause == no_branch) doubt_switch(call, origin);
    if (call.cause == no_branch) return;
    if (call.candidates.size() == 1 || call.cause != branch) return call.candidates.clear();
    call.caveats.push_back(
        fmt::format("The compiler joined or copied the code of these lines. The last line above is the likeliest{}.",
                    call.path.back().source.empty() ? "; with the source, their variables can tell" : ""));
  }

  const CallLog& log_;
  const Invocation& invocation_;
  FollowedFunction& function_;
  OpenImage& image_;
  const Path& path_;
  std::string_view error_;
};

}  // namespace

void plan_decisions(const Follower& follower, FollowedFunction& function) {
  for (std::uint32_t instruction = 0; instruction < function.flow().instructions.size(); ++instruction) {
    if (!function.flow().instructions[instruction].is_decision() || !can_probe(function.code, instruction)) continue;
    if (follower.must_stop()) return;
    std::vector<Reading>& readings = function.wanted_instructions[instruction] =
        plan_operands(function.image(), function.lines_of(instruction));
    std::ranges::move(plan_compared(function.code, instruction), std::back_inserter(readings));
  }
}

Decision decision_of(OpenImage& image, const ResolvedSite& site) {
  Decision decision{line_point_of(site), frames_from(site.position, site.scope, site.source)};
  if (site.scope != none && site.source.line != 0)
    decision.source = trim(source_text(image, *site.position.unit, site.scope, site.source));
  return decision;
}

// The kernel's thunks save every register, and GCC knows which ones a function of the same file leaves alone.
KeepsResult calls_that_keep_result(OpenImage& image) {
  return [&image, known = std::map<LinkAddress, bool>()](const Instruction& call) mutable {
    if (call.callee == "__fentry__" || (contains(call.callee, "preempt_schedule") && image.is_in_kernel())) return true;
    if (!call.decoded.target) return false;
    const auto [answer, is_new] = known.try_emplace(*call.decoded.target);
    const auto callee = is_new ? image.locate(*call.decoded.target) : fail(Error());
    if (callee) answer->second = plan_return_value(image, {*callee}).why_missing.kind == ErrorKind::optimized_out;
    return answer->second;
  };
}

Call explain_origin(const CallLog& log, const Invocation& invocation, const Origin& origin, std::string_view error) {
  return Explainer(log, invocation, error).explain(origin);
}

std::optional<std::int64_t> tested_number(const CallLog& log, const Invocation& invocation, std::size_t position) {
  const Event* event = log.event_at(invocation, position);
  const std::vector<Value> sides = event != nullptr ? event->values(compared_tag) : std::vector<Value>();
  return !sides.empty() && sides.front().is_number ? std::optional(static_cast<std::int64_t>(sides.front().number))
                                                   : std::nullopt;
}

}  // namespace probeline
