#include "calls/explainer.h"

#include "calls/recorder.h"
#include "image/demangle.h"
#include "resolve/frames.h"
#include "resolve/points.h"
#include "resolve/source_lines.h"
#include "statements/source_conditions.h"

namespace probeline {
namespace {

class Explainer {
 public:
  Explainer(WatchedFunction& function, Bytes record)
      : function_(function),
        image_(*function.image),
        record_(record),
        recorded_(CallRecorder::read(record)),
        path_(function.path_probes->reconstruct(recorded_.steps, recorded_.is_whole)) {}

  Call explain() {
    Call call{function_.entry.function_name(), task_of(record_), {}, show_scalar(function_.result, recorded_.returned)};
    for (const Reading& argument : function_.arguments) call.arguments.push_back(decode_value(argument, record_));
    const Origin origin =
        find_origin(function_.graph, *image_.arch, path_, recorded_.returned, function_.result.size * 8,
                    [this](const Step& step) { return keeps_result(step); });
    const std::size_t end = origin.positions.empty() ? path_.steps.size() : origin.positions.back();
    for (std::size_t position = 0; position < end; ++position) {
      if (path_.steps[position] != none && step_at(position).is_decision() && !step_at(position).is_patched_edge)
        append(call.path, decisions_at(position).front());
    }
    conclude(call, origin);
    if (!recorded_.is_whole)
      call.caveats.push_back(fmt::format("Only the last {} branches were kept.", CallRecorder::most_steps));
    if (std::ranges::count(path_.steps, none) > (recorded_.is_whole ? 0 : 1))
      call.caveats.emplace_back("Part of the path is unknown: it led where no probe can go, or the kernel missed one.");
    return call;
  }

 private:
  const Step& step_at(std::size_t position) const { return function_.graph.steps[path_.steps[position]]; }

  /// The kernel's thunks save every register, and GCC knows which ones a function of the same file leaves alone.
  bool keeps_result(const Step& call) const {
    if (call.callee == "__fentry__" || (contains(call.callee, "preempt_schedule") && image_.is_in_kernel()))
      return true;
    const auto callee = call.instruction.target ? image_.locate(*call.instruction.target) : fail(Error());
    return callee && plan_return_value(image_, {*callee}).why_missing.kind == ErrorKind::optimized_out;
  }

  static void append(std::vector<Decision>& path, Decision decision) {
    if (!path.empty() && path.back().frames == decision.frames) path.pop_back();
    path.push_back(std::move(decision));
  }

  Decision decision_of(const ResolvedSite& site) const {
    const Position& position = site.position;
    Decision decision{line_point_of(site), frames_from(position, site.scope, site.source)};
    if (site.scope == none || site.source.line == 0) return decision;
    decision.source = trim(source_text(image_, *position.unit, site.scope, site.source));
    return decision;
  }

  /// The likeliest line of a step, then its rivals.
  std::vector<Decision> decisions_at(std::size_t position) {
    const std::uint32_t index = path_.steps[position];
    const Step& step = step_at(position);
    if (step.is_call() || (!step.is_decision() && !step.effect.sets_flags) || step.is_patched_edge)
      return {decision_of(site_of_step(image_, function_.entry.position, step))};
    const BranchLines& lines = function_.branch(index);
    std::vector<Decision> decisions{decision_of(lines.site)};
    // A loop overwrites what its earlier rounds recorded.
    const bool is_last_time = std::find(path_.steps.begin() + static_cast<std::ptrdiff_t>(position) + 1,
                                        path_.steps.end(), index) == path_.steps.end();
    for (const Reading& variable : is_last_time ? function_.variables[index] : std::vector<Reading>())
      decisions.front().variables.push_back(decode_value(variable, record_));
    for (ResolvedSite rival = lines.site; const std::uint32_t line : lines.rivals) {
      rival.source.line = line;
      decisions.push_back(decision_of(rival));
    }
    return decisions;
  }

  void doubt_branch(Call& call, const Origin& origin) {
    if (!step_at(origin.positions.back()).is_patched_edge &&
        function_.branch(path_.steps[origin.positions.back()]).may_be_later_line)
      call.caveats.emplace_back(
          "The line has several branches, and the next lines none: it may be one of those. The source can "
          "tell.");
    const ResolvedSite set = site_of_step(image_, function_.entry.position, step_at(origin.set_at));
    // The compiler may copy the code behind `error = -E; if (...) goto out;` for that one edge, and set the value last.
    constexpr std::uint32_t far_below = 6;
    if (call.path.size() > 1 && set.scope != none && origin.set_at > origin.positions.back()) {
      const Decision& before = call.path.end()[-2];
      const bool is_left_by_goto =
          before.point.line == set.source.line + 1 && call.path.back().point.line > before.point.line + far_below;
      if (is_left_by_goto && is_plain_statement(decision_of(set).source)) call.candidates.push_back(before);
    }
  }

  /// The compiler may copy a `switch` for each outcome of a test inside its cases, which then has no branch.
  void doubt_switch(Call& call, const Origin& origin) {
    if (!names(call.path.back().source, "switch") || step_at(origin.positions.back()).is_call()) return;
    const BranchLines& lines = function_.branch(path_.steps[origin.positions.back()]);
    std::vector<std::uint32_t> tests = lines.tests_in_cases;
    if (origin.kind == Origin::Kind::branch) {
      // A value that is set right under its label needs no other test.
      const SourceLine set = site_of_step(image_, function_.entry.position, step_at(origin.set_at)).source;
      const std::string above =
          source_text(image_, *lines.site.position.unit, lines.site.scope, {set.file, set.line - 1});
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
    for (const std::size_t position : origin.positions) {
      for (Decision& candidate : decisions_at(position)) {
        if (std::ranges::count(call.candidates, candidate.frames, &Decision::frames) == 0)
          call.candidates.push_back(std::move(candidate));
      }
    }
    append(call.path, decisions_at(origin.positions.back()).front());
    if (call.cause == callee) call.callee = demangle(step_at(origin.positions.back()).callee);
    if (call.cause == branch) doubt_branch(call, origin);
    if (call.cause == branch || call.cause == no_branch) doubt_switch(call, origin);
    if (call.cause == no_branch) return;
    if (call.candidates.size() == 1 || call.cause != branch) return call.candidates.clear();
    call.caveats.push_back(
        fmt::format("The compiler joined or copied the code of these lines. The last line above is the likeliest{}.",
                    call.path.back().source.empty() ? "; with the source, their variables can tell" : ""));
  }

  WatchedFunction& function_;
  OpenImage& image_;
  Bytes record_;
  CallRecorder::Recorded recorded_;
  Path path_;
};

}  // namespace

const BranchLines& WatchedFunction::branch(std::uint32_t step) {
  if (!branches.contains(step)) branches.emplace(step, lines_of_branch(*image, entry.position, graph, step));
  return branches.at(step);
}

Call explain_call(WatchedFunction& function, Bytes record) { return Explainer(function, record).explain(); }

}  // namespace probeline
