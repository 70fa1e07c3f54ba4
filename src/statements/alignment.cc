#include "statements/alignment.h"

#include <algorithm>
#include <set>

#include "statements/loops.h"

namespace probeline {
namespace {

using Step = SourcePaths::Step;

/// An anchor that contradicts more others than this is taken to be the false one.
constexpr std::size_t longest_merged_code = 12;
/// Jump threading seldom gets past a table, and any case can be reached by pretending that it did.
constexpr std::uint8_t skips_for_table = 3;
constexpr std::uint32_t function_entry = Edge::anywhere;

void append(Statements& statements, const Statements& more) {
  statements.insert(statements.end(), more.begin(), more.end());
}

class Aligner {
 public:
  Aligner(const FlowGraph& flow, const SourceGraph& source, const Evidence& evidence)
      : flow_(flow), source_(source), evidence_(evidence), finder_(flow, evidence), kept_(evidence.anchors) {}

  std::optional<Alignment> run() {
    if (!explain_all()) return std::nullopt;
    find_located();
    if (!located_.empty() && !explain_all()) return std::nullopt;
    find_lost();
    if (!lost_.empty() && !explain_all()) return std::nullopt;
    find_lost();

    Statements going_back;
    for (const Reading& reading : readings_) {
      if (reading.transition->goes_back) going_back.push_back(reading.from);
    }
    rewritten_loops_ = find_rewritten_loops(flow_, source_, evidence_, going_back);
    Alignment alignment{.skips = anchored_};
    for (const Reading& reading : readings_) {
      alignment.explanations.push_back(conclude(reading));
      if (work_ > most_work) return std::nullopt;
    }
    // No edge of the graph leads to the targets of a jump whose table is not known.
    for (const auto& [instruction, anchor] : evidence_.anchors) {
      const Edge edge{Edge::anywhere, instruction};
      if (!finder_.is_reached(instruction))
        alignment.explanations.push_back({edge, edge, {}, reached_unseen(anchor.statements)});
    }
    return alignment;
  }

 private:
  /// A transition, on the assumption that it starts in one statement.
  struct Reading {
    const Transition* transition;
    std::uint32_t from;
    SourcePaths cheapest;  ///< Empty if the anchors contradict each other, or if the transition ends in none.
    SourcePaths narrowed;

    std::uint32_t anchor() const { return transition->first.from; }
    Step in_source(Step step) const { return {step.first == SourcePaths::start ? from : step.first, step.second}; }
    Statements ends() const {
      Statements found;
      for (const Step& step : narrowed.steps()) {
        if (step.second == SourcePaths::end) found.push_back(in_source(step).first);
      }
      return found;
    }
  };

  bool is_own_branch(std::uint32_t anchor) const {
    return anchor != function_entry && flow_.instructions[anchor].is_decision() &&
           kept_.at(anchor).callee_scope == none;
  }

  /// The statements that a transition can end in. A trap without a line has none.
  Statements ends_of(const Transition& transition) const {
    if (transition.to == function_exit) return {SourceGraph::outside};
    return kept_.contains(transition.to) ? kept_.at(transition.to).statements : Statements();
  }

  // The paths that need the fewest skips.

  void count_skips() {
    searches_.clear();
    may_do_nothing_.clear();
    skips_.assign(source_.size(), 0);
    has_branch_.assign(source_.size(), false);
    for (const auto& [instruction, anchor] : kept_) {
      const bool is_branch = is_own_branch(instruction);
      if (flow_.instructions[instruction].is_decision()) append(may_do_nothing_, anchor.statements);
      if (is_branch && anchor.statements.size() > 1) continue;
      for (const std::uint32_t statement : anchor.statements) {
        std::uint8_t skips = is_branch && flow_.instructions[instruction].next.size() > 2 ? skips_for_table : 1;
        if (anchor.is_named_call && statement == anchor.statements.front()) skips = SourcePaths::impossible;
        skips_[statement] = std::max(skips_[statement], skips);
        if (is_branch) has_branch_[statement] = true;
      }
    }
    anchored_ = skips_;
    for (const std::uint32_t statement : evidence_.absent)
      skips_[statement] = std::max<std::uint8_t>(skips_[statement], 1);
    // The stores of straight code may be moved together, so only the first counts.
    for (const std::uint32_t statement : evidence_.storing) {
      std::uint32_t before = statement;
      while (source_[before].previous == Statements{before - 1} && source_[before - 1].next.size() == 1 &&
             !has(evidence_.storing, before - 1))
        --before;
      if (source_[before].previous != Statements{before - 1} || source_[before - 1].next.size() != 1)
        skips_[statement] = std::max<std::uint8_t>(skips_[statement], 1);
    }
    sort_unique(may_do_nothing_);
    std::erase_if(may_do_nothing_, [&](std::uint32_t one) {
      return one == SourceGraph::outside || source_[one].decides() || skips_[one] != 1;
    });
  }

  /// A statement that a transition shows between its ends takes no skip.
  SourcePathSearch& search_from(const Transition& transition, std::uint32_t from, const Statements& free = {}) {
    Statements shown;
    const Statements ends = ends_of(transition);
    std::ranges::copy_if(transition.possible, std::back_inserter(shown),
                         [&](std::uint32_t one) { return skips_[one] != 0 && one != from && !has(ends, one); });
    append(shown, free);
    const bool may_reenter = evidence_.can_reenter && transition.goes_back;
    const auto key = std::tuple(from, may_reenter, shown);
    if (const auto known = searches_.find(key); known != searches_.end()) return known->second;
    std::vector<std::uint8_t> skips = skips_;
    for (const std::uint32_t statement : shown) skips[statement] = 0;
    skips[SourceGraph::outside] = may_reenter ? 1 : SourcePaths::impossible;
    return searches_.try_emplace(key, source_, from, std::move(skips), work_).first->second;
  }

  /// The code goes back within one statement only for a macro, an inlined callee or a test of several parts.
  unsigned skips_to_stay(const Transition& transition, std::uint32_t from) const {
    if (from == SourceGraph::outside || !transition.goes_back || !kept_.contains(transition.to)) return 0;
    const bool is_simple = source_[from].callees().empty() && !source_[from].has_optional_part();
    return is_simple || kept_.at(transition.to).is_named_call ? 1 : 0;
  }

  unsigned skips_to_leave(const Transition& transition, std::uint32_t from) const {
    // Between two anchors of the caller, only markers show a call of the copy.
    if (from == SourceGraph::outside && has(ends_of(transition), from) &&
        (transition.marked.empty() || !has(transition.possible, SourceGraph::header)))
      return SourcePaths::impossible;
    const std::uint32_t anchor = transition.first.from;
    const bool is_after_call = anchor != function_entry && !flow_.instructions[anchor].is_decision();
    return is_after_call && source_[from].decides() && has_branch_[from] ? 1 : 0;
  }

  /// There are none if the next anchor seems to be shared with a statement that it does not name.
  SourcePaths cheapest(const Transition& transition, std::uint32_t from) {
    const Statements to = ends_of(transition);
    const unsigned to_stay = skips_to_stay(transition, from);
    const unsigned to_leave = skips_to_leave(transition, from);
    SourcePathSearch& search = search_from(transition, from);
    SourcePaths paths = search.paths_to(to, to_leave, to_stay);
    if (transition.passes_trap && paths.skips() > to_leave) return {};
    if (paths.empty() || !kept_.contains(transition.to)) return paths;

    const Statements& lookalikes = kept_.at(transition.to).lookalikes;
    const bool is_lookalike_nearer =
        paths.skips() > to_leave &&
        (search.skips_to(lookalikes) + to_leave < paths.skips() || (has(lookalikes, from) && to_stay < paths.skips()));
    const bool enters_unmarked = from == SourceGraph::outside && evidence_.has_marked_entry && !has(to, from) &&
                                 !has(transition.possible, SourceGraph::header);
    // Clang puts the moves that a join needs under any line, but not the arguments of a call.
    const bool trusts_witnesses = evidence_.has_markers || !flow_.instructions[transition.to].is_decision();
    const auto leads_elsewhere = [&](std::uint32_t witness) {
      return trusts_witnesses && witness != from && !paths.passes(witness) && search.skips_to({witness}) == 0 &&
             search_from(transition, witness).skips_to(to) > 1;
    };
    if (is_lookalike_nearer || enters_unmarked || std::ranges::any_of(transition.before_join, leads_elsewhere))
      return {};
    return paths;
  }

  // What witnesses add.

  /// The paths that agree with some witnesses, or all if those disagree with each other.
  SourcePaths agreeing_with(const Statements& witnesses, const SourcePaths& all, bool is_only_outcome) {
    SourcePaths paths = all;
    for (const std::uint32_t witness : witnesses) {
      if (!all.passes(witness)) continue;
      if (!paths.passes(witness)) return all;
      work_ += 4 * paths.steps().size();
      paths = is_only_outcome ? paths.starting_towards(witness) : paths.through(witness);
    }
    return paths;
  }

  SourcePaths narrow(const Reading& reading) {
    const Transition& transition = *reading.transition;
    const auto is_lost = [&](Step step) { return lost_.contains(reading.in_source(step)); };
    if (reading.cheapest.is_one_path()) return reading.cheapest;
    if (std::ranges::any_of(reading.cheapest.steps(), is_lost))
      return without_outcomes(marked_, reading, reading.cheapest);
    // Code with a select runs for both outcomes of some test. It still shows the outcome of a test that is decided.
    const Statement& test = source_[reading.from];
    const bool may_go_on =
        test.kind == Statement::Kind::selector || test.has_optional_part() || has(transition.possible, reading.from);
    const bool shows_outcome =
        test.decides() && is_own_branch(reading.anchor()) && !(transition.has_select && may_go_on);
    if (transition.has_select && !shows_outcome) return reading.cheapest;

    // A macro has several markers, so only that of another statement shows that it starts again.
    Statements marked = transition.marked;
    if (!test.callees().empty()) std::erase(marked, reading.from);
    SourcePaths paths = agreeing_with(marked, reading.cheapest, transition.has_select);
    // GCC keeps the line of an instruction that it runs ahead. So does clang for one that a loop's test needs as well.
    Statements witnessed = transition.witnessed;
    std::erase(witnessed, reading.from);
    const bool keeps_its_place = !transition.has_select && !evidence_.has_markers;
    if ((keeps_its_place || shows_outcome) && !(test.has_optional_part() && has(ends_of(transition), reading.from)))
      paths = agreeing_with(witnessed, paths, !keeps_its_place);
    return without_outcomes(located_, reading, paths);
  }

  /// An outcome that witnesses show on one transition is not on another that has no sign of it.
  SourcePaths without_outcomes(const std::set<Step>& located, const Reading& reading, const SourcePaths& paths) {
    if (located.empty()) return paths;
    const Transition& transition = *reading.transition;
    const Statements sure = sure_of(paths);
    const SourcePaths rest = paths.without([&](Step step) {
      return located.contains(reading.in_source(step)) && !has(sure, step.second) &&
             !has(transition.possible, step.second) && (!transition.has_select || step.first == SourcePaths::start);
    });
    const auto is_lost = [&](std::uint32_t one) {
      return one != reading.from && paths.passes(one) && !rest.passes(one);
    };
    return rest.empty() || std::ranges::any_of(transition.possible, is_lost) ? paths : rest;
  }

  Statements sure_of(const SourcePaths& paths) {
    const std::size_t size = paths.steps().size();
    work_ += paths.is_one_path() ? size : size * size / 2;
    return paths.sure();
  }

  void find_located() {
    for (const Reading& reading : readings_) {
      const Statements& marked = reading.transition->marked;
      const bool is_narrowed = reading.narrowed.steps().size() != reading.cheapest.steps().size();
      for (const Step& step : reading.narrowed.steps()) {
        const Step edge = reading.in_source(step);
        if (step.second == SourcePaths::end || source_[edge.first].next.size() < 2 || work_ > most_work) continue;
        const bool is_marked = step.first == SourcePaths::start && has(marked, step.second);
        if (!is_narrowed && !is_marked) continue;
        work_ += 4 * reading.cheapest.steps().size();
        const auto is_the_step = [&](Step other) { return other == step; };
        const SourcePaths others = reading.cheapest.without(is_the_step);
        const auto needs_it = [&](std::uint32_t one) { return reading.narrowed.passes(one) && !others.passes(one); };
        if ((is_marked || (!others.empty() && std::ranges::any_of(reading.transition->possible, needs_it))) &&
            reading.narrowed.without(is_the_step).empty()) {
          located_.insert(edge);
          if (is_marked) marked_.insert(edge);
        }
      }
    }
  }

  /// GCC leaves no sign of an arm that it merged with another, whatever the two look like.
  bool has_lost_its_code(std::uint32_t statement) const {
    while (source_[statement].kind == Statement::Kind::label && source_[statement].next == Statements{statement + 1})
      ++statement;
    const Statement& arm = source_[statement];
    return evidence_.has_markers && skips_[statement] == 0 &&
           (arm.has("->") || arm.has("[") || !arm.callees().empty()) &&
           std::ranges::none_of(evidence_.witnesses,
                                [&](const auto& one) { return one.second.statement == statement; });
  }

  /// Witnesses that leave an outcome without any transition have misled, so they are not asked about it again.
  void find_lost() {
    used_.clear();
    for (const Reading& reading : readings_) {
      for (const Step& step : reading.narrowed.steps()) used_.insert(reading.in_source(step));
      if (!reading.narrowed.empty()) continue;
      for (const std::uint32_t next : source_[reading.from].next) used_.emplace(reading.from, next);
    }
    for (std::uint32_t test = SourceGraph::header; test < source_.size(); ++test) {
      if (source_[test].next.size() < 2) continue;
      for (const std::uint32_t next : source_[test].next) {
        if (!used_.contains({test, next}) || (has_branch_[test] && has_lost_its_code(next))) lost_.emplace(test, next);
      }
    }
  }

  // The whole function.

  const std::vector<Transition>& transitions_from(Edge edge) {
    const auto [known, is_new] = transitions_.try_emplace(edge);
    if (is_new)
      known->second = finder_.from(
          edge, [&](std::uint32_t one) { return kept_.contains(one); }, work_);
    return known->second;
  }

  /// Reads all transitions that the entry leads to, from each statement that their first anchor can be reached in.
  void read_transitions() {
    readings_.clear();
    std::set<std::pair<std::uint32_t, std::uint32_t>> seen;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> open{{function_entry, evidence_.first}};
    for (std::size_t index = 0; index < open.size() && work_ <= most_work; ++index) {
      const auto [anchor, from] = open[index];
      for (const std::uint32_t next : anchor == function_entry ? Statements{0} : flow_.instructions[anchor].next) {
        for (const Transition& transition : transitions_from({anchor, next})) {
          Reading& reading = readings_.emplace_back(Reading{&transition, from, cheapest(transition, from)});
          reading.narrowed = narrow(reading);
          work_ += 8;
          if (!kept_.contains(transition.to)) continue;
          Statements ends = reading.narrowed.empty() ? ends_of(transition) : reading.ends();
          if (kept_.at(transition.to).enters_piece) ends = {SourceGraph::outside};
          for (const std::uint32_t statement :
               std::span(ends).first(reading.narrowed.empty() && !ends.empty() ? 1 : ends.size())) {
            if (seen.emplace(transition.to, statement).second) open.emplace_back(transition.to, statement);
          }
        }
      }
    }
  }

  /// Drops one of two anchors that contradict each other. Shared code is usually the end of an arm, so that is the
  /// later one if the earlier one has any support.
  void resolve(const Reading& conflict) {
    const std::uint32_t from = conflict.anchor();
    const std::uint32_t to = conflict.transition->to;
    if (changed_.contains(from) || changed_.contains(to)) return;
    bool is_needed = false;
    bool has_support = false;
    for (const Reading& other : readings_) {
      const bool leads_there = other.transition->to == from;
      is_needed |= leads_there && other.from != conflict.from &&
                   (other.narrowed.empty() || other.ends() == Statements{conflict.from});
      has_support |= !other.cheapest.empty() && (other.anchor() == from || other.transition->to == to ||
                                                 (leads_there && other.cheapest.skips() == 0));
    }
    work_ += readings_.size() / 16;
    if (from != function_entry && !is_needed && kept_.at(from).statements.size() > 1 && !kept_.at(from).enters_piece) {
      // The anchor has other statements to stand for.
      std::erase(kept_.at(from).statements, conflict.from);
      kept_.at(from).is_named_call = false;
      changed_.insert(from);
    } else if (from == function_entry ||
               (to != function_exit && has_support && contradicted_[from].size() < longest_merged_code)) {
      kept_.erase(to);
      changed_.insert(to);
      contradicted_[from].push_back(to);
    } else {
      kept_.erase(from);
      changed_.insert(from);
      for (const std::uint32_t other : std::exchange(contradicted_[from], {})) {
        kept_.insert(*evidence_.anchors.find(other));
        changed_.insert(other);
      }
    }
  }

  /// False if that takes too much work.
  bool explain_all() {
    do {
      if (!changed_.empty()) transitions_.clear();
      if (transitions_.empty()) count_skips();
      changed_.clear();
      read_transitions();
      for (const Reading& reading : readings_) {
        if (work_ > most_work) return false;
        const std::uint32_t to = reading.transition->to;
        if (reading.cheapest.empty() && !reading.transition->passes_trap &&
            (to == function_exit ? reading.anchor() != function_entry : kept_.contains(to)))
          resolve(reading);
      }
    } while (!changed_.empty());
    return true;
  }

  // What stays in doubt.

  /// Code that no explanation passes was moved there, or the explanations are false. So paths through it count too.
  SourcePaths with_detours(const Reading& reading) {
    const Transition& transition = *reading.transition;
    const Statements to = ends_of(transition);
    SourcePaths paths = reading.narrowed;
    // A test needs no branch where its arm would do nothing, as in `if (c) trace();` once tracing is known to be off.
    if (!paths.empty() && paths.skips() != 0 && reading.from != SourceGraph::outside) {
      SourcePathSearch& search = search_from(transition, reading.from, may_do_nothing_);
      paths.add(search.paths_to(reading.ends(), skips_to_leave(transition, reading.from), SourcePaths::impossible));
    }
    for (const std::uint32_t witness : transition.possible) {
      const bool is_call = witness == SourceGraph::header && reading.from == SourceGraph::outside;
      const bool keeps_its_place =
          !evidence_.has_markers || is_call || has(transition.marked, witness) || has(transition.dropped, witness);
      if (!keeps_its_place || witness == reading.from || has(to, witness) || reading.cheapest.passes(witness)) continue;
      const unsigned most = is_call ? SourcePaths::most_skips : reading.cheapest.skips() + 1;
      const SourcePaths before = search_from(transition, reading.from).paths_to({witness}, 0, SourcePaths::impossible);
      if (before.empty() || before.skips() > most) continue;
      const SourcePaths after = search_from(transition, witness).paths_to(to, 0, SourcePaths::impossible);
      if (!after.empty() && before.skips() + after.skips() <= most) paths.add(before, after);
    }
    return paths;
  }

  /// From some statements on, up to the first ones that would show in this copy.
  Statements reached_unseen(Statements found) {
    for (std::size_t index = 0; index < found.size(); ++index) {
      const std::uint32_t at = found[index];
      work_ += 1 + found.size() / 16;
      if (at == SourceGraph::outside || anchored_[at] != 0) continue;
      std::ranges::copy_if(source_[at].next, std::back_inserter(found),
                           [&](std::uint32_t next) { return !has(found, next); });
    }
    return found;
  }

  /// The statements that may run on a transition though its paths say otherwise, or any number of times.
  Statements doubted(const Reading& reading, const SourcePaths& paths) {
    const Transition& transition = *reading.transition;
    const Statement& from = source_[reading.from];
    Statements found;
    if (paths.empty()) found = reached_unseen(reading.from == SourceGraph::outside ? transition.possible : from.next);
    for (std::uint32_t one = 0; paths.empty() && reading.anchor() == function_entry && one < source_.size(); ++one)
      found.push_back(one);
    // A test with a branch has all its outcomes. One that is on no transition shares the code of another.
    for (const std::uint32_t next : from.next) {
      if (!from.decides() || !has_branch_[reading.from] || used_.contains({reading.from, next}) ||
          paths.statements().empty())
        continue;
      append(found, paths.statements());
      append(found, reached_unseen({next}));
    }
    // So does the outcome of a test without a branch, unless it would show: the test is part of a later one.
    const Statements passed = lost_.empty() ? Statements() : paths.statements();
    for (const std::uint32_t test : passed) {
      for (const std::uint32_t next : source_[test].next) {
        if (has_branch_[test] || skips_[next] != 0 || !lost_.contains({test, next}) || used_.contains({test, next}))
          continue;
        std::ranges::copy_if(passed, std::back_inserter(found), [&](std::uint32_t one) { return one > test; });
        append(found, reached_unseen({next}));
      }
    }
    for (const std::uint32_t statement : transition.possible) {
      if (transition.has_inner_loop && paths.passes(statement) && !has(ends_of(transition), statement))
        found.push_back(statement);
    }
    for (const Statements& loop : rewritten_loops_) {
      if (std::ranges::any_of(loop, [&](std::uint32_t one) { return one == reading.from || paths.passes(one); }))
        append(found, loop);
    }
    return found;
  }

  TransitionStatements conclude(const Reading& reading) {
    const Transition& transition = *reading.transition;
    const SourcePaths paths = with_detours(reading);
    Statements sure = sure_of(paths);
    Statements maybe = doubted(reading, paths);
    std::erase_if(sure, [&](std::uint32_t one) { return has(maybe, one); });
    append(maybe, paths.statements());
    for (const std::uint32_t statement : transition.dropped) {
      if (!paths.passes(statement) && statement != reading.from) append(maybe, reached_unseen({statement}));
    }
    if (reading.anchor() == function_entry && evidence_.first != SourceGraph::outside)
      sure.insert(sure.begin(), evidence_.first);
    // A piece counts its first statement itself.
    const bool enters_piece = kept_.contains(transition.to) && kept_.at(transition.to).enters_piece;
    const Statements in_piece = enters_piece ? ends_of(transition) : Statements();
    std::erase_if(sure, [&](std::uint32_t one) { return has(in_piece, one); });
    std::erase_if(maybe, [&](std::uint32_t one) { return has(in_piece, one) || has(sure, one); });
    return {transition.first, transition.last, std::move(sure), std::move(maybe)};
  }

  const FlowGraph& flow_;
  const SourceGraph& source_;
  const Evidence& evidence_;
  TransitionFinder finder_;
  std::size_t work_ = 0;

  std::map<std::uint32_t, StatementAnchor> kept_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> contradicted_;  ///< For each anchor, those dropped in its favor.
  std::set<std::uint32_t> changed_;             ///< The anchors that changed since the transitions were found.
  std::vector<std::uint8_t> skips_, anchored_;  ///< What it takes to pass a statement unseen: in all, and for anchors.
  std::vector<bool> has_branch_;
  Statements may_do_nothing_;  ///< These are no tests, but have branches in a macro or an inlined callee.
  std::map<std::tuple<std::uint32_t, bool, Statements>, SourcePathSearch> searches_;
  std::map<Edge, std::vector<Transition>> transitions_;
  std::vector<Reading> readings_;
  std::set<Step> located_, marked_, used_, lost_;  ///< These are edges of the source.
  std::vector<Statements> rewritten_loops_;
};

}  // namespace

std::optional<Alignment> align(const FlowGraph& flow, const SourceGraph& source, const Evidence& evidence) {
  return Aligner(flow, source, evidence).run();
}

}  // namespace probeline
