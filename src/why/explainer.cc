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
    append(call_.path, decision_at(origin.positions.back()));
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
      list_candidates(origin, answers);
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
  void list_candidates(const Origin& origin, const std::vector<SourceAnswer>& answers) {
    for (const SourceAnswer& answer : answers) {
      Decision candidate = line_of(answer.has_deciding_test ? answer.path.back() : answer.made_at);
      const auto is_same = [&](const Decision& other) { return is_same_place(other, candidate); };
      if (std::ranges::none_of(call_.candidates, is_same)) call_.candidates.push_back(std::move(candidate));
    }
    if (std::ranges::all_of(answers, &SourceAnswer::is_own_constant)) {
      append(call_.path, call_.candidates.front());
      call_.cause = origin.kind == Origin::Kind::selection ? Call::Cause::no_branch : Call::Cause::branch;
      call_.caveats.emplace_back("The instructions that ran, and the values that were seen, fit each of these lines:");
      return;
    }
    // The right line may be inside a macro or a callee, so these are no list of candidates.
    std::vector<std::string> points;
    for (const Decision& line : std::exchange(call_.candidates, {})) points.push_back(to_string(line.point));
    call_.caveats.push_back(
        fmt::format("The value was made at {}, or in something that is called there.", join(points, " or ")));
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
      append(call_.path, decision_at(*position));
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

  Decision decision_at(std::size_t position) const {
    const Instruction& instruction = run_.instruction_at(position);
    Decision decision =
        decision_of(function_.image(), site_of_instruction(function_.code, run_.path().instructions[position]));
    if (!instruction.is_decision() || instruction.is_patched_edge) return decision;
    if (const Event* event = run_.event_at(position)) decision.variables = event->values();
    decision.compared = compared_at(position);
    return decision;
  }

  /// The line table leaves out lines, so no list that is made from it is sure to have the right one.
  void add_doubts(const Origin& origin) {
    const std::size_t last = origin.positions.back();
    const Instruction& instruction = run_.instruction_at(last);
    const auto is_elsewhere = [&](std::size_t position) {
      return !is_same_place(decision_at(position), call_.path.back());
    };
    if (call_.cause == Call::Cause::no_branch) {
      call_.caveats.emplace_back(
          "The value was chosen without a branch, so the line table does not show by which test.");
    } else if (std::ranges::any_of(origin.positions, is_elsewhere)) {
      call_.caveats.emplace_back("Several of these branches chose between errors, and any of them may have decided.");
    } else if (!instruction.is_patched_edge &&
               may_stand_for_other_test(function_.code, run_.path().instructions[last])) {
      call_.caveats.emplace_back(
          "The compiler joined or copied tests here, so the last branch may stand for another line.");
    } else {
      return;
    }
    call_.cause = Call::Cause::unknown;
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

Proof prove_in(const FunctionRun& run, const Origin& origin, const ValueUse& use, SourceTexts& texts) {
  if (!use.goal) return {.obstacle = "It is the line table's word, and not proved."};
  CallEvidence evidence{run.function().code,
                        texts,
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
  if (call.cause == Call::Cause::callee || (proof.answers.empty() && proof.obstacle.empty())) return call;
  call.caveats.push_back(
      proof.answers.empty()
          ? proof.obstacle
          : "It is the line table's word, and not proved: no statement that is available names this value.");
  for (Decision& decision : call.path) {
    if (proof.refutes_source) decision.source.clear();
  }
  return call;
}

}  // namespace probeline
