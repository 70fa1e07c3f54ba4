#include "why/proof.h"

#include <algorithm>

#include "why/c_arithmetic.h"
#include "why/path_objects.h"

namespace probeline {
namespace {

using Answers = std::vector<SourceAnswer>;

void keep_shared(std::vector<ProvedStatement>& own, const std::vector<ProvedStatement>& others) {
  std::erase_if(own, [&](ProvedStatement& one) {
    const auto same = std::ranges::find_if(others, [&](const ProvedStatement& other) { return one.is_same_as(other); });
    if (same != others.end()) one.share_with(*same);
    return same == others.end();
  });
}

void add_answer(Answers& answers, const SourceAnswer& answer) {
  const auto same = std::ranges::find_if(answers, [&](const SourceAnswer& other) {
    return other.made_at.is_same_as(answer.made_at) && other.provenance.kind == answer.provenance.kind &&
           other.has_deciding_test == answer.has_deciding_test &&
           (!answer.has_deciding_test || other.path.back().is_same_as(answer.path.back()));
  });
  if (same == answers.end()) return answers.push_back(answer);
  same->made_at.share_with(answer.made_at);
  keep_shared(same->because, answer.because);
  keep_shared(same->path, answer.path);
}

/// SYSCALL_DEFINE puts two wrappers around the body, all with the same line.
std::uint32_t body_of(const Unit& unit, std::uint32_t scope) {
  for (std::uint32_t inner = scope + 1; inner < unit.scopes[scope].end; ++inner) {
    if (unit.function_of(inner).declaration == unit.function_of(scope).declaration && !unit.scopes[inner].is_piece &&
        unit.scopes[inner].function != unit.scopes[scope].function)
      return body_of(unit, inner);
  }
  return scope;
}

class Prover {
 public:
  explicit Prover(CallEvidence& evidence) : evidence_(evidence) {}

  /// The line table can be wrong about a branch, and more rarely about a call. So if no path fits, those are left out.
  Answers answers_in(ScopeText& text, Stretch stretch, const std::vector<SourceValue>& arguments, Goal goal) {
    const SourceVariables parameters = bind(text, stretch, arguments);
    for (const Witnesses witnesses : {Witnesses::branches_and_calls, Witnesses::calls, Witnesses::nothing}) {
      const FittingPaths paths = find_fitting_paths(evidence_, text, stretch, parameters, goal, witnesses);
      std::map<Provenance, std::set<std::uint32_t>> ends;
      if (evidence_.is_exhausted) break;
      for (const auto& [state, provenance] : paths.ends) {
        if (provenance.kind != Provenance::Kind::computed || evidence_.may_be_computed) ends[provenance].insert(state);
      }
      Answers all;
      for (const auto& [provenance, states] : ends)
        std::ranges::move(trace(text, paths, states, provenance), std::back_inserter(all));
      if (evidence_.is_exhausted) break;
      if (all.empty()) continue;
      const Witnesses most = std::ranges::min(all, {}, &SourceAnswer::witnesses).witnesses;
      Answers answers;
      for (SourceAnswer& answer : all) {
        if (std::exchange(answer.witnesses, std::max(most, witnesses)) == most) add_answer(answers, answer);
      }
      return answers;
    }
    return {};
  }

 private:
  SourceVariables bind(ScopeText& text, Stretch stretch, const std::vector<SourceValue>& arguments) const {
    constexpr std::size_t longest_hook = 3;  // Clang describes the parameters only after ftrace's hook.
    const Scope& scope = text.code.unit().scopes[text.scope];
    const std::vector<std::uint32_t> parameters = text.parameters();
    SourceVariables variables;
    for (std::size_t number = 0; number < parameters.size(); ++number) {
      const Variable& parameter = text.locals.variables[parameters[number]];
      SourceValue value = arguments.size() == parameters.size() ? arguments[number] : SourceValue();
      value.known = converted({value}, parameter.type()).known;
      for (std::size_t position = 0; !scope.is_inlined() && position < std::min(longest_hook, stretch.end);
           ++position) {
        if (!value.known.number() && parameter.locations().is_list)
          value.known = value.known.with(variable_at(evidence_, parameter, position, 0));
      }
      if (evidence_.is_wanted(value.known))
        value.provenance = {Provenance::Kind::parameter, SourceGraph::header, number};
      variables[parameters[number]] = value;
    }
    return variables;
  }

  Answers trace(ScopeText& text, const FittingPaths& paths, const std::set<std::uint32_t>& ends,
                Provenance provenance) {
    using enum Provenance::Kind;
    Answers answers;
    if (provenance.kind == constant || provenance.kind == Provenance::Kind::none) {
      for (Reason& reason : provenance.kind == constant
                                ? find_reasons(evidence_, text, paths, ends, provenance.statement)
                                : find_reasons_for_arrival(evidence_, text, paths, ends))
        answers.push_back({std::move(reason), {constant}});
      return answers;
    }
    const std::vector<ProvedStatement> tests = tests_before(evidence_, text, paths, ends, provenance.statement);
    const auto inlined =
        provenance.kind == inlined_call ? std::optional(evidence_.inlined_calls[provenance.number]) : std::nullopt;
    ScopeText* callee = inlined ? evidence_.text_of(inlined->scope) : nullptr;
    if (callee == nullptr) {
      if (inlined) provenance.kind = other;
      return {{{.made_at = {text.scope, &text.source[provenance.statement]}, .path = tests}, provenance}};
    }
    for (SourceAnswer& answer : answers_in(*callee, inlined->stretch, inlined->arguments,
                                           {inlined->stores_it ? Goal::Kind::store : Goal::Kind::result})) {
      if (answer.provenance.kind == parameter && answer.provenance.number < inlined->arguments.size()) {
        const Provenance passed = inlined->arguments[answer.provenance.number].provenance;
        std::ranges::move(
            trace(text, paths, ends,
                  passed.kind == Provenance::Kind::none ? Provenance{other, provenance.statement} : passed),
            std::back_inserter(answers));
        continue;
      }
      answer.path.insert(answer.path.begin(), tests.begin(), tests.end());
      answers.push_back(std::move(answer));
    }
    return answers;
  }

  CallEvidence& evidence_;
};

/// A test that has a branch of its own, none of which ran, cannot have decided.
bool is_contradicted(CallEvidence& evidence, const SourceAnswer& answer) {
  if (answer.witnesses == Witnesses::branches_and_calls || !answer.has_deciding_test) return false;
  ScopeText& text = *evidence.text_of(answer.path.back().scope);
  const auto test = static_cast<std::uint32_t>(answer.path.back().statement - &text.source[0]);
  const Landmarks code(text);
  const auto is_its_own = [&](const Landmark& landmark) { return landmark.may_belong_to(test); };
  return code.has_branch(test) && std::ranges::none_of(code.along(evidence.path, {0, evidence.path.instructions.size()},
                                                                  Witnesses::branches_and_calls),
                                                       is_its_own);
}

}  // namespace

void Proof::add(const Proof& other) {
  for (const SourceAnswer& answer : other.answers) add_answer(answers, answer);
  if (other.answers.empty()) obstacle = other.obstacle;
  if (!obstacle.empty()) answers.clear();
}

Proof prove(CallEvidence& evidence, Goal goal, const std::vector<Value>& arguments, std::uint32_t scope,
            std::size_t end) {
  MappedFunction& code = evidence.code;
  if (code.entry().real == none) return {.obstacle = "It is not proved, since there is no debug information."};
  if (evidence.path.has_gaps()) return {.obstacle = "It is not proved, since part of the path is unknown."};
  constexpr std::size_t longest_path = 20000;
  if (evidence.path.instructions.size() > longest_path)
    return {.obstacle = "It is not proved, since the path is too long."};
  const std::uint32_t body = body_of(code.unit(), code.entry().real);
  ScopeText* text = evidence.text_of(scope == none ? body : scope);
  if (text == nullptr)
    return {.obstacle = "It is the line table's word, and not proved: that takes the function's source, in C."};
  evidence.macros_file = code.unit().full_path(code.unit().function_of(body).declaration.file);

  std::vector<SourceValue> values;
  for (const std::uint32_t parameter : text->parameters()) {
    const auto given = std::ranges::find(arguments, text->locals.variables[parameter].name, &Value::name);
    const bool is_known = text->scope == body && given != arguments.end() && given->is_number;
    values.push_back({is_known ? KnownBits::of(given->number) : KnownBits()});
  }
  Proof proof{Prover(evidence).answers_in(*text, {0, std::min(end, evidence.path.instructions.size())}, values, goal)};
  if (evidence.is_exhausted) return {.obstacle = "It is not proved, since the source has too many paths to try."};
  proof.fits_no_path = proof.answers.empty();
  proof.refutes_source = !proof.answers.empty() && std::ranges::all_of(proof.answers, [&](const SourceAnswer& one) {
    return is_contradicted(evidence, one);
  });
  if (proof.refutes_source) proof.answers.clear();
  if (proof.answers.empty())
    proof.obstacle =
        "It is the line table's word, and not proved: no path through this source fits the instructions that ran.";
  return proof;
}

}  // namespace probeline
