#include "trace/call_explainer.h"

#include "image/demangle.h"
#include "resolve/frames.h"
#include "resolve/points.h"
#include "resolve/source_conditions.h"
#include "resolve/source_lines.h"
#include "trace/call_recorder.h"

namespace probeline {
namespace {

class Explainer {
 public:
  Explainer(WatchedFunction& function, Bytes record)
      : function_(function),
        resolver_(*function.resolver),
        record_(record),
        recorded_(CallRecorder::read(record)),
        walk_(function.witnesses->walk(recorded_.steps, recorded_.is_whole)) {}

  Call explain() {
    Call call{function_.entry.function_name(), task_of(record_), {}, show_scalar(function_.result, recorded_.returned)};
    for (const Reading& argument : function_.arguments) call.arguments.push_back(decode_value(argument, record_));
    const Origin origin =
        find_origin(function_.graph, *resolver_.image().arch, walk_, recorded_.returned, function_.result.size * 8,
                    [this](const Step& step) { return keeps_result(step); });
    const std::size_t end = origin.moments.empty() ? walk_.steps.size() : origin.moments.back();
    for (std::size_t moment = 0; moment < end; ++moment) {
      if (walk_.steps[moment] != none && step_at(moment).is_decision() && !step_at(moment).is_patched_edge)
        append(call.path, decisions_at(moment).front());
    }
    conclude(call, origin);
    if (!recorded_.is_whole)
      call.caveats.push_back(fmt::format("Only the last {} branches were kept.", CallRecorder::most_steps));
    if (std::ranges::count(walk_.steps, none) > (recorded_.is_whole ? 0 : 1))
      call.caveats.emplace_back("Part of the way is unknown: it led where no probe can go, or the kernel missed one.");
    return call;
  }

 private:
  const Step& step_at(std::size_t moment) const { return function_.graph.steps[walk_.steps[moment]]; }

  /// The kernel's thunks save every register, and GCC knows which ones a function of the same file leaves alone.
  bool keeps_result(const Step& call) const {
    if (call.callee == "__fentry__" || (contains(call.callee, "preempt_schedule") && resolver_.image().is_in_kernel()))
      return true;
    const auto callee = call.instruction.target ? resolver_.locate(*call.instruction.target) : fail(Error());
    return callee && availability(plan_return_value(resolver_, {*callee})).map_error([](const Error& error) {
      return error.code;
    }) == tl::unexpected(ENOENT);
  }

  static void append(std::vector<Decision>& path, Decision decision) {
    if (!path.empty() && path.back().frames == decision.frames) path.pop_back();
    path.push_back(std::move(decision));
  }

  Decision decision_of(const ResolvedSite& site) const {
    const Position& position = site.position;
    Decision decision{line_point_of(site), frames_from(position, site.scope, site.source)};
    if (site.scope == none || site.source.line == 0) return decision;
    decision.source = trim(source_text(resolver_, *position.unit, site.scope, site.source));
    return decision;
  }

  /// The likeliest line of a step, then its rivals.
  std::vector<Decision> decisions_at(std::size_t moment) {
    const std::uint32_t index = walk_.steps[moment];
    const Step& step = step_at(moment);
    if (step.is_call() || (!step.is_decision() && !step.effect.sets_flags) || step.is_patched_edge)
      return {decision_of(site_of_step(resolver_, function_.entry.position, step))};
    const BranchLines& lines = function_.branch(index);
    std::vector<Decision> decisions{decision_of(lines.site)};
    // A loop overwrites what its earlier rounds recorded.
    const bool is_last_time = std::find(walk_.steps.begin() + static_cast<std::ptrdiff_t>(moment) + 1,
                                        walk_.steps.end(), index) == walk_.steps.end();
    for (const Reading& variable : is_last_time ? function_.variables[index] : std::vector<Reading>())
      decisions.front().variables.push_back(decode_value(variable, record_));
    for (ResolvedSite rival = lines.site; const std::uint32_t line : lines.rivals) {
      rival.source.line = line;
      decisions.push_back(decision_of(rival));
    }
    return decisions;
  }

  void doubt_branch(Call& call, const Origin& origin) {
    if (!step_at(origin.moments.back()).is_patched_edge &&
        function_.branch(walk_.steps[origin.moments.back()]).may_be_later_line)
      call.caveats.emplace_back(
          "The line has several branches, and the next lines none: it may be one of those. The source (-s DIR) can "
          "tell.");
    const ResolvedSite set = site_of_step(resolver_, function_.entry.position, step_at(origin.set_at));
    // The compiler may copy the code behind `error = -E; if (...) goto out;` for that one way, and set the value last.
    constexpr std::uint32_t far_below = 6;
    if (call.path.size() > 1 && set.scope != none && origin.set_at > origin.moments.back()) {
      const Decision& before = call.path.end()[-2];
      const bool is_left_by_goto =
          before.point.line == set.source.line + 1 && call.path.back().point.line > before.point.line + far_below;
      if (is_left_by_goto && is_plain_statement(decision_of(set).source)) call.candidates.push_back(before);
    }
  }

  /// The compiler may copy a `switch` for each outcome of a test inside its cases, which then has no branch.
  void doubt_switch(Call& call, const Origin& origin) {
    if (!names(call.path.back().source, "switch") || step_at(origin.moments.back()).is_call()) return;
    const BranchLines& lines = function_.branch(walk_.steps[origin.moments.back()]);
    std::vector<std::uint32_t> tests = lines.tests_in_cases;
    if (origin.kind == Origin::Kind::branch) {
      // A value that is set right under its label needs no other test.
      const SourceLine set = site_of_step(resolver_, function_.entry.position, step_at(origin.set_at)).source;
      const std::string above =
          source_text(resolver_, *lines.site.position.unit, lines.site.scope, {set.file, set.line - 1});
      std::erase_if(
          tests, [&](std::uint32_t line) { return line > set.line || (!names(above, "if") && !names(above, "else")); });
    }
    for (ResolvedSite test = lines.site; const std::uint32_t line : tests) {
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
    for (const std::size_t moment : origin.moments) {
      for (Decision& candidate : decisions_at(moment)) {
        if (std::ranges::count(call.candidates, candidate.frames, &Decision::frames) == 0)
          call.candidates.push_back(std::move(candidate));
      }
    }
    append(call.path, decisions_at(origin.moments.back()).front());
    if (call.cause == callee) call.callee = demangle(step_at(origin.moments.back()).callee);
    if (call.cause == branch) doubt_branch(call, origin);
    if (call.cause == branch || call.cause == no_branch) doubt_switch(call, origin);
    if (call.cause == no_branch) return;
    if (call.candidates.size() == 1 || call.cause != branch) return call.candidates.clear();
    call.caveats.push_back(
        fmt::format("The compiler joined or copied the code of these lines. The last line above is the likeliest{}.",
                    call.path.back().source.empty() ? "; with the source (-s DIR), their variables can tell" : ""));
  }

  WatchedFunction& function_;
  Resolver& resolver_;
  Bytes record_;
  CallRecorder::Recorded recorded_;
  Walk walk_;
};

}  // namespace

const BranchLines& WatchedFunction::branch(std::uint32_t step) {
  if (!branches.contains(step)) branches.emplace(step, lines_of_branch(*resolver, entry.position, graph, step));
  return branches.at(step);
}

Call explain_call(WatchedFunction& function, Bytes record) { return Explainer(function, record).explain(); }

}  // namespace probeline
