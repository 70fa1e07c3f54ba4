#include "why/inference.h"

#include <algorithm>

#include "base/text.h"
#include "follow/look_ahead.h"
#include "why/explainer.h"

namespace probeline {
namespace {

/// One way in which a function without probes can have come by its result, with the paths that have it.
struct Possibility {
  Origin origin;  ///< On the first of them.
  std::vector<const FunctionRun*> runs;
  std::vector<std::size_t> positions;  ///< For each run, this is the last of its origin.

  /// This one run stands for them all.
  FunctionRun as_one_run() const {
    FunctionRun first = *runs.front();
    for (std::size_t index = 1; index < runs.size(); ++index)
      first.stand_for(*runs[index], origin.kind == Origin::Kind::call
                                        ? std::optional(std::pair(positions.front(), positions[index]))
                                        : std::nullopt);
    return first;
  }
  bool is_own() const { return origin.is_own_constant() || origin.kind == Origin::Kind::selection; }
  Edge edge() const {
    const Path& path = runs.front()->path();
    return origin.positions.empty()
               ? Edge()
               : Edge{path.instructions[origin.positions.back()], path.after(origin.positions.back())};
  }
};

class PossibilityFinder {
 public:
  PossibilityFinder(Follower& follower, const CallLog& log) : follower_(follower), log_(log) {}

  /// False if the callee is known not to have given the value.
  bool may_have_given(const FunctionRun& run, std::size_t position, std::uint64_t value, int level = 0) {
    FollowedFunction* callee = run.callee_at(position);
    if (callee == nullptr || run.started_at(position) != nullptr) return true;
    if (log_.sparse && run.was_seen_at(position)) return true;
    if (!log_.sparse && callee->check()) return !callee->had_probes_at(log_.task.time_ns);
    // Assembly may leave its result in another register.
    if (callee->entry.scope == none)
      return may_make_error(callee->image(), *callee->entry.position.symbol, sign_extend(value, 32));
    const auto runs =
        level < 2 ? FunctionRun::infer(follower_, log_, *callee, widened(value), &run, position) : std::nullopt;
    return !runs || !possibilities_in(*runs, value, level + 1).empty();
  }

  std::vector<Possibility> possibilities_in(const std::vector<FunctionRun>& runs, std::uint64_t value, int level = 0) {
    // In a loop, the call that was seen is one possibility, and its later rounds are another.
    std::map<std::pair<Edge, bool>, Possibility> by_edge;
    for (const FunctionRun& run : runs) {
      Possibility own{find_origin(run.code(), run.path(), run.values(), run.result()), {&run}};
      own.positions = {own.origin.positions.empty() ? 0 : own.origin.positions.back()};
      const bool is_seen_call =
          log_.sparse && own.origin.kind == Origin::Kind::call && run.was_seen_at(own.positions.front());
      const auto [known, is_new] = by_edge.try_emplace({own.edge(), is_seen_call}, own);
      if (is_new) continue;
      known->second.runs.push_back(&run);
      known->second.positions.push_back(own.positions.front());
    }
    std::vector<Possibility> possibilities;
    for (auto& [edge, one] : by_edge) {
      if (one.origin.kind != Origin::Kind::call ||
          may_have_given(one.as_one_run(), one.origin.positions.back(), value, level))
        possibilities.push_back(std::move(one));
    }
    const auto distance = [](const Possibility& one) {
      return one.origin.positions.empty() ? 0 : one.origin.positions.back();
    };
    std::ranges::stable_sort(possibilities, {}, distance);
    return possibilities;
  }

 private:
  Follower& follower_;
  const CallLog& log_;
};

// The paths to one origin are found without the relations between values, so the source may show that some cannot be.
Proof prove_all(const std::vector<Possibility>& possibilities, std::uint64_t value) {
  Proof proof;
  SourceTexts texts;
  for (const Possibility& one : possibilities) {
    std::vector<Proof> proofs;
    for (const FunctionRun* run : one.runs) {
      const Proof& own = proofs.emplace_back(prove_in(*run, one.origin, {run->result(), value}, texts));
      if (own.answers.empty() && !own.fits_no_path) return own;
    }
    const bool has_answer = !std::ranges::all_of(proofs, &Proof::fits_no_path);
    for (const Proof& own : proofs) {
      if (!has_answer || !own.fits_no_path) proof.add(own);
    }
    if (!proof.obstacle.empty()) break;
  }
  return proof;
}

std::string where_it_may_be_made(const CallLog& log, const std::vector<Possibility>& possibilities) {
  std::vector<std::string> places;
  std::string seen;
  for (const Possibility& one : possibilities) {
    const FunctionRun& run = *one.runs.front();
    const bool is_call = one.origin.kind == Origin::Kind::call;
    const FollowedFunction* callee = is_call ? run.callee_at(one.positions.front()) : nullptr;
    if (!is_call && !one.is_own()) return "Where it makes this value is not known.";
    places.push_back(!is_call ? "its own code" : callee != nullptr ? callee->name() : "an indirect call");
    if (log.sparse && is_call && run.was_seen_at(one.positions.front()))
      seen = fmt::format(" The call of {} did lead to an error, in {}.", places.back(),
                         log.sparse->frames.back().function->name());
  }
  sort_unique(places);
  if (places.size() == 1) return fmt::format("The value came from one of several calls of {}.{}", places.front(), seen);
  return places.empty() ? "Where it makes this value is not known."
                        : fmt::format("The value came from one of these: {}.{}", list_some(places, 8), seen);
}

/// The first and the last are among them, so that each run narrows it down.
std::vector<std::uint32_t> breakpoints_for(const std::vector<Possibility>& possibilities) {
  constexpr std::size_t most_breakpoints = 4;
  std::vector<std::uint32_t> instructions;
  for (std::size_t index = 0; index < most_breakpoints; ++index) {
    const Possibility& one = possibilities[index * (possibilities.size() - 1) / (most_breakpoints - 1)];
    const bool shows_at_once = one.origin.kind == Origin::Kind::branch || one.edge().to == function_exit;
    if (!one.origin.positions.empty()) instructions.push_back(shows_at_once ? one.edge().from : one.edge().to);
  }
  sort_unique(instructions);
  return instructions;
}

}  // namespace

bool is_worth_a_guess(FollowedFunction& function, std::uint64_t value) {
  return function.can_be_callee() &&
         may_make_error(function.image(), *function.entry.position.symbol, sign_extend(value, 32));
}

Inference infer_result(Follower& follower, const CallLog& log, FollowedFunction& function, std::uint64_t value,
                       const FunctionRun* caller, std::size_t called_at) {
  const auto runs = FunctionRun::infer(follower, log, function, widened(value), caller, called_at);
  const auto possibilities =
      runs ? PossibilityFinder(follower, log).possibilities_in(*runs, value) : std::vector<Possibility>();
  if (possibilities.size() == 1 && !possibilities.front().is_own()) return {possibilities.front().as_one_run()};

  Inference inference{
      .call = {function.name(), log.task,
               caller != nullptr ? caller->arguments_passed_at(called_at, function) : log.root_arguments()}};
  const std::string obstacle = !function.check() ? function.check().error().cause
                               : log.sparse      ? "Its branches had no probes, for which successful calls would pay."
                                                 : "The compiler has inlined it where no probe can go.";
  if (!possibilities.empty()) inference.breakpoints = breakpoints_for(possibilities);
  if (possibilities.empty() || !std::ranges::all_of(possibilities, &Possibility::is_own)) {
    for (const Possibility& one : possibilities) {
      FollowedFunction* callee =
          one.origin.kind == Origin::Kind::call ? one.runs.front()->callee_at(one.origin.positions.back()) : nullptr;
      if (callee != nullptr && is_worth_a_guess(*callee, value)) inference.suspects.push_back(callee);
    }
    inference.call.caveats.push_back(obstacle + " " + where_it_may_be_made(log, possibilities));
    return inference;
  }

  const Proof proof = prove_all(possibilities, value);
  Call answer = explain_proof(log, *possibilities.front().runs.front(), possibilities.front().origin, proof);
  if (proof.is_certain() || (possibilities.size() == 1 && proof.answers.empty())) inference.breakpoints.clear();
  if (possibilities.size() == 1) {
    inference.sample.emplace(possibilities.front().as_one_run());
    inference.origin = possibilities.front().origin;
    inference.is_only_path = possibilities.front().runs.size() == 1;
  }
  if (proof.is_certain() || possibilities.size() == 1) {
    inference.call = std::move(answer);
    return inference;
  }
  inference.call.candidates = std::move(answer.candidates);
  const bool has_lines = !inference.call.candidates.empty();
  inference.call.caveats.push_back(
      obstacle + (has_lines ? " What is known fits each of these lines:" : " What is known fits several paths."));
  if (!proof.obstacle.empty()) inference.call.caveats.push_back(proof.obstacle);
  return inference;
}

}  // namespace probeline
