#include "why/explainer.h"

#include "c/expressions.h"
#include "image/demangle.h"
#include "resolve/frames.h"
#include "resolve/points.h"
#include "resolve/source_lines.h"
#include "why/c_arithmetic.h"

namespace probeline {
namespace {

/// Of the rounds of a loop, the last are enough to see.
constexpr std::size_t most_decisions = 256;

/// The same line or, without lines, the same instruction.
bool is_same_place(const Decision& a, const Decision& b) {
  return a.frames == b.frames && (a.point.kind != Point::Kind::bytes || a.point.offset == b.point.offset);
}

void append(std::vector<Decision>& path, Decision decision) {
  if (!path.empty() && is_same_place(path.back(), decision)) path.pop_back();
  path.push_back(std::move(decision));
}

std::optional<Value> shown_as(const std::string& name, std::uint64_t number, const Type& type, OpenImage& image) {
  const auto reading = plan_reading(computed(type, constant(number)), {.name = name}, &image);
  return reading ? evaluate_reading(*reading, {}) : std::nullopt;
}

class Explainer {
 public:
  Explainer(const CallLog& log, const FunctionRun& run)
      : run_(run), function_(run.function()), call_{function_.name(), log.task, run.arguments()} {
    if (run.invocation() != nullptr) call_.caveats = log.caveats_of(*run.invocation());
  }

  Call by_line_table(const Origin& origin) {
    list_branches_before(origin.positions.empty() ? run_.path().instructions.size() : origin.positions.back());
    // In the order of Origin::Kind.
    using enum Call::Cause;
    call_.cause = std::array{branch, constant, callee, no_branch, computed, unknown, unknown}.at(
        static_cast<std::size_t>(origin.kind));
    if (call_.cause == unknown) {
      call_.caveats.emplace_back(
          origin.kind == Origin::Kind::argument
              ? "It was given this value as an argument."
              : "Where the value was made could not be followed, so no line is known to have decided.");
      return std::move(call_);
    }
    append(call_.path, decisions_at(origin.positions.back()).front());
    if (call_.cause == callee) call_.callee = demangle(run_.instruction_at(origin.positions.back()).callee);
    if (call_.cause == branch || call_.cause == no_branch) add_doubts(origin);
    return std::move(call_);
  }

  Call by_source(const Origin& origin, const std::vector<SourceAnswer>& answers) {
    const SourceAnswer& first = answers.front();
    const auto is_on_every_path = [&](const ProvedStatement& test) {
      return std::ranges::all_of(answers, [&](const SourceAnswer& other) {
        return std::ranges::any_of(other.path, [&](const ProvedStatement& own) { return own.is_same_as(test); });
      });
    };
    for (const ProvedStatement& test : first.path) {
      if (is_on_every_path(test)) call_.path.push_back(answers.size() == 1 ? decision_for(test) : line_of(test));
    }
    if (answers.size() > 1) {
      for (const SourceAnswer& answer : answers)
        add_candidate(call_, line_of(answer.has_deciding_test ? answer.path.back() : answer.made_at));
      append(call_.path, call_.candidates.front());
      call_.cause = origin.kind == Origin::Kind::selection ? Call::Cause::no_branch : Call::Cause::branch;
      call_.caveats.emplace_back("The instructions that ran, and the values that were seen, fit each of these lines:");
      return std::move(call_);
    }
    call_.certain = true;
    call_.made_at = line_of(first.made_at);
    for (const ProvedStatement& test : first.because) call_.because.push_back(decision_for(test));
    call_.cause = first.has_deciding_test ? Call::Cause::branch : Call::Cause::constant;
    if (!first.has_deciding_test) call_.path.push_back(*call_.made_at);
    return std::move(call_);
  }

 private:
  const DecisionLines& lines_at(std::size_t position) const {
    return function_.lines_of(run_.path().instructions[position]);
  }

  void list_branches_before(std::size_t end) {
    std::vector<std::size_t> positions;
    for (std::size_t position = end;
         run_.invocation() != nullptr && position-- > 0 && positions.size() < most_decisions;) {
      if (run_.path().instructions[position] != none && run_.instruction_at(position).is_decision() &&
          !run_.instruction_at(position).is_patched_edge)
        positions.push_back(position);
    }
    for (auto position = positions.rbegin(); position != positions.rend(); ++position)
      append(call_.path, decisions_at(*position).front());
    if (positions.size() == most_decisions)
      call_.caveats.push_back(fmt::format("Only the last {} branches are listed.", most_decisions));
  }

  /// Nothing for a test of bits, whose sides are no numbers of the source.
  std::vector<Value> compared_at(std::size_t position) const {
    const PathValues& values = run_.values();
    const PathValue* comparison = values.comparison_of(values.tested_at(position));
    if (comparison == nullptr || comparison->operation.opcode != Opcode::compare || run_.event_at(position) == nullptr)
      return {};
    const PathValue& first = values[comparison->inputs[0]];
    if (first.position == comparison->position && first.kind == PathValue::Kind::computed &&
        first.operation.opcode != Opcode::load)
      return {};
    const unsigned bits = comparison->operation.bits;
    std::vector<Value> sides;
    for (const ValueId side : std::span(comparison->inputs).first(2)) {
      const auto number = values[side].known.number(bits);
      const auto value =
          number ? shown_as(sides.empty() ? "%a" : "%b", *number, integer_type(bits / 8, true), function_.image())
                 : std::nullopt;
      if (!value) return {};
      sides.push_back(*value);
    }
    return sides;
  }

  /// The line that a row gives an instruction, then its rivals.
  std::vector<Decision> decisions_at(std::size_t position) const {
    const Instruction& instruction = run_.instruction_at(position);
    const bool tests = instruction.is_decision() ||
                       std::ranges::count(instruction.operations, flags_location, &MicroOperation::to) != 0;
    if (instruction.is_call() || !tests || instruction.is_patched_edge)
      return {decision_of(function_.image(), site_of_instruction(function_.code, run_.path().instructions[position]))};
    const DecisionLines& lines = lines_at(position);
    std::vector<Decision> decisions{decision_of(function_.image(), lines.site)};
    if (const Event* event = instruction.is_decision() ? run_.event_at(position) : nullptr)
      decisions.front().variables = event->values();
    decisions.front().compared = compared_at(position);
    for (ResolvedSite rival = lines.site; const std::uint32_t line : lines.rivals) {
      rival.source.line = line;
      decisions.push_back(decision_of(function_.image(), rival));
    }
    return decisions;
  }

  void add_doubts(const Origin& origin) {
    const Instruction& last = run_.instruction_at(origin.positions.back());
    if (!last.is_call() && !last.is_patched_edge && lines_at(origin.positions.back()).may_hide_other_line) {
      call_.cause = Call::Cause::unknown;
      call_.caveats.emplace_back(
          "The compiler copied the last test above, so the one that decided may have no branch.");
      return;
    }
    if (!last.is_call() && !last.is_patched_edge && lines_at(origin.positions.back()).may_be_later_line)
      call_.caveats.emplace_back("The line has several branches, and the next lines none: it may be one of those.");
    for (const std::size_t position : origin.positions) {
      for (Decision& candidate : decisions_at(position)) add_candidate(call_, std::move(candidate));
    }
    if (call_.cause == Call::Cause::no_branch) return;
    if (call_.candidates.size() == 1) return call_.candidates.clear();
    call_.caveats.emplace_back("By the instructions alone, any of these lines may have decided:");
  }

  /// With all its lines.
  Decision line_of(const ProvedStatement& proved) const {
    const Unit& unit = function_.code.unit();
    const Statement& statement = *proved.statement;
    ResolvedSite site{
        function_.code.entry(), proved.scope, {unit.function_of(proved.scope).declaration.file, statement.line}};
    Decision decision = decision_of(function_.image(), site);
    while (site.source.line++ < statement.last.line)
      decision.source += fmt::format(" {}", trim(source_text(function_.image(), unit, site.scope, site.source)));
    return decision;
  }

  Decision decision_for(const ProvedStatement& proved) const {
    Decision decision = line_of(proved);
    decision.operand = proved.values.operand;
    const Event* event = proved.branch ? run_.event_at(*proved.branch) : nullptr;
    const std::vector<Value> read = event != nullptr ? event->values() : std::vector<Value>();
    for (const std::string& object : objects_in(proved.statement->tokens)) {
      const auto own = std::ranges::find(read, object, &Value::name);
      const auto known = proved.values.objects.find(object);
      if (known != proved.values.objects.end() && (own == read.end() || own->number != known->second.first)) {
        if (auto value = shown_as(object, known->second.first, known->second.second, function_.image()))
          decision.variables.push_back(std::move(*value));
      } else if (own != read.end()) {
        decision.variables.push_back(*own);
      }
    }
    for (const auto& [number, type] : proved.values.compared) {
      if (auto side = shown_as(decision.compared.empty() ? "%a" : "%b", number, type, function_.image()))
        decision.compared.push_back(std::move(*side));
    }
    if (decision.compared.size() == 2) return decision;
    const auto compares = [](const Token& token) { return is_comparison(token.text); };
    const bool has_one_comparison = std::ranges::count_if(proved.statement->tokens, compares) == 1;
    decision.compared = proved.branch && has_one_comparison ? compared_at(*proved.branch) : std::vector<Value>();
    return decision;
  }

  const FunctionRun& run_;
  FollowedFunction& function_;
  Call call_;
};

}  // namespace

Proof prove_in(const FunctionRun& run, const Origin& origin, const ValueUse& use) {
  if (!use.goal) return {.obstacle = "It is the line table's word, and not proved."};
  CallEvidence evidence{run.function().code,
                        run.path(),
                        run.values(),
                        widened(use.value),
                        !origin.is_own_constant() && origin.kind != Origin::Kind::selection,
                        use.is_passed_through ? use.used_at : std::nullopt};
  return prove(evidence, *use.goal, run.arguments());
}

Call explain_origin(const CallLog& log, const FunctionRun& run, const Origin& origin) {
  return Explainer(log, run).by_line_table(origin);
}

Call explain_proof(const CallLog& log, const FunctionRun& run, const Origin& origin, const Proof& proof) {
  if (proof.is_certain() || proof.answers.size() > 1) return Explainer(log, run).by_source(origin, proof.answers);
  Call call = explain_origin(log, run, origin);
  if (call.cause == Call::Cause::unknown || call.cause == Call::Cause::callee ||
      (proof.answers.empty() && proof.obstacle.empty()))
    return call;
  call.caveats.push_back(
      proof.answers.empty()
          ? proof.obstacle
          : "It is the line table's word, and not proved: no statement that is available names this value.");
  for (std::vector<Decision>* decisions : {&call.path, &call.candidates}) {
    for (Decision& decision : *decisions) {
      if (proof.refutes_source) decision.source.clear();
    }
  }
  return call;
}

void add_candidate(Call& call, Decision candidate) {
  if (std::ranges::none_of(call.candidates, [&](const Decision& other) { return is_same_place(other, candidate); }))
    call.candidates.push_back(std::move(candidate));
}

}  // namespace probeline
