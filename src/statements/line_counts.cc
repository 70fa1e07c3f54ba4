#include "statements/line_counts.h"

#include <algorithm>

#include "c/syntax.h"

namespace probeline {
namespace {

using Counts = std::vector<Count>;

Count operator+(Count a, Count b) {
  const bool is_bounded = a.at_most != Count::unbounded && b.at_most != Count::unbounded;
  return {a.at_least + b.at_least, is_bounded ? a.at_most + b.at_most : Count::unbounded};
}

Count operator-(Count whole, Count part) {
  return {whole.at_least - std::min(whole.at_least, part.at_most),
          whole.at_most == Count::unbounded ? whole.at_most : whole.at_most - std::min(whole.at_most, part.at_least)};
}

Count count_runs(const RunsWith& statement, const EdgeCount& count) {
  Count sum = Count::exactly(0);
  for (const PlacedEdge& edge : statement.sure) sum = sum + count(edge);
  for (const PlacedEdge& edge : statement.doubtful) {
    if (count(edge).at_most != 0) sum.at_most = Count::unbounded;
  }
  return sum;
}

class FlowSolver {
 public:
  /// `whole` is the sum of the parts or, with a `leak`, at least that.
  void require_sum(Count& whole, const std::vector<Count*>& parts, Count leak) {
    // The sums of the parts from each one on.
    Counts rest(parts.size() + 1, leak);
    for (std::size_t index = parts.size(); index-- > 0;) rest[index] = rest[index + 1] + *parts[index];
    narrow(whole, rest.front());
    Count before = Count::exactly(0);
    for (std::size_t index = 0; index < parts.size(); ++index) {
      narrow(*parts[index], whole - (before + rest[index + 1]));
      before = before + *parts[index];
    }
  }

  bool has_changed = false;
  bool is_contradicted = false;

 private:
  void narrow(Count& count, Count bounds) {
    const Count both{std::max(count.at_least, bounds.at_least), std::min(count.at_most, bounds.at_most)};
    is_contradicted |= both.at_least > both.at_most;
    has_changed |= std::exchange(count, both) != both;
  }
};

/// The statements of calls that show nowhere, which can be only those that `is_silent`.
std::optional<Counts> count_unseen_calls(const SourceGraph& source, Count calls,
                                         const std::function<bool(std::uint32_t)>& is_silent) {
  Counts counts;
  for (std::uint32_t index = 0; index < source.size(); ++index) {
    counts.push_back(index == SourceGraph::header                        ? calls
                     : index == SourceGraph::outside || is_silent(index) ? Count()
                                                                         : Count::exactly(0));
  }
  return solve_flow(source, counts) ? std::optional(counts) : std::nullopt;
}

/// Whether any path leads through the function by such statements alone.
bool has_silent_path(const SourceGraph& source, const std::function<bool(std::uint32_t)>& is_silent) {
  std::vector<bool> seen(source.size());
  for (Statements open{SourceGraph::header}; !open.empty() && !seen[SourceGraph::outside];) {
    const std::uint32_t at = open.back();
    open.pop_back();
    for (const std::uint32_t next : source[at].next) {
      if (!seen[next] && (next == SourceGraph::outside || is_silent(next))) open.push_back(next);
      seen[next] = true;
    }
  }
  return seen[SourceGraph::outside];
}

/// The compiler may fold the first tests of an inlined copy into its caller, or share code between copies. So the
/// copy's own count of calls is held against that of the statement that calls it.
Counts count_copy(const SourceGraph& source, const Copy& copy, const EdgeCount& count) {
  Counts counts(source.size(), Count::exactly(0));
  std::ranges::transform(copy.statements, counts.begin(), [&](const RunsWith& one) { return count_runs(one, count); });
  if (copy.map != nullptr && !copy.map->has_pieces) solve_flow(source, counts);
  if (!copy.call) return counts;

  Count calls = count_runs(copy.call->runs, count);
  if (!copy.call->is_once)
    calls = {0, copy.call->is_at_most_once || calls.at_most == 0 ? calls.at_most : Count::unbounded};
  const Count seen = counts[SourceGraph::header];
  const auto anything = [](std::uint32_t) { return true; };
  if (copy.map == nullptr || seen.at_least > calls.at_most)
    return count_unseen_calls(source, calls, anything).value_or(Counts(source.size()));

  const Count unseen = calls - seen;
  const auto is_silent = [&](std::uint32_t statement) {
    const StatementMap::Edges& edges = copy.map->edges[statement];
    return unseen.at_least != 0 ? !edges.has_call : !edges.has_anchor;
  };
  if (unseen.at_most == 0 ||
      (unseen.at_least == 0 && (copy.map->has_marked_entry || !has_silent_path(source, is_silent))))
    return counts;
  const auto more = count_unseen_calls(source, unseen, is_silent);
  if (!more) return count_unseen_calls(source, calls, anything).value_or(Counts(source.size()));
  std::ranges::transform(counts, *more, counts.begin(), [](Count a, Count b) { return a + b; });
  counts[SourceGraph::header] = {std::max(calls.at_least, seen.at_least), calls.at_most};
  if (!copy.map->has_pieces) solve_flow(source, counts);
  return counts;
}

/// What is known of an expression: how often it ran, and at least how often it held and did not.
struct Evaluations {
  Count runs;
  std::uint64_t trues = 0, falses = 0;
};

/// The count of a line that starts inside an expression. A part of it runs with the whole only if no operator or macro
/// can leave it out. But all of `a && b` has run where it held, and all of `a || b` where it did not.
Count count_part(const MappedFunction& code, const Syntax& syntax, Tokens tokens, std::uint32_t line,
                 Evaluations whole) {
  const auto part = std::ranges::find_if(
      syntax.operands, [&](const Syntax& one) { return one.end > 0 && tokens[one.end - 1].start.line >= line; });
  const Count any_number{0, whole.runs.at_most == 0 ? 0 : Count::unbounded};
  const bool is_call = syntax.kind == Syntax::Kind::call;
  const bool is_hint = is_call && syntax.text.ends_with("likely");
  if (tokens[syntax.first].start.line >= line) return whole.runs;
  if (syntax.kind == Syntax::Kind::opaque ||
      (is_call && !is_hint && !syntax.text.empty() && !code.is_function(syntax.text)))
    return any_number;
  if (part == syntax.operands.end()) return whole.runs;
  const bool is_first = part == syntax.operands.begin();
  Evaluations inner{whole.runs};
  if (is_hint) inner = whole;
  if (syntax.text == "!") inner = {whole.runs, whole.falses, whole.trues};
  if (syntax.text == "&&") inner = {is_first ? whole.runs : Count{whole.trues, whole.runs.at_most}, whole.trues, 0};
  if (syntax.text == "||") inner = {is_first ? whole.runs : Count{whole.falses, whole.runs.at_most}, 0, whole.falses};
  if (syntax.kind == Syntax::Kind::conditional && !is_first) inner.runs.at_least = 0;
  return count_part(code, *part, tokens, line, inner);
}

/// Nothing if the line does not continue a statement.
std::optional<Count> count_continued(const SourceFunction& function, std::uint32_t line, const Counts& counts,
                                     const std::optional<std::vector<Counts>>& outcomes) {
  const std::uint32_t index = function.source->at({line, 1});
  if (index == none || index == SourceGraph::header || (*function.source)[index].line >= line) return std::nullopt;
  const Statement& statement = (*function.source)[index];
  if (statement.kind == Statement::Kind::declaration ||
      std::ranges::none_of(statement.tokens, [&](const Token& token) { return token.start.line == line; }))
    return std::nullopt;
  Evaluations whole{counts[index]};
  if (outcomes && statement.kind == Statement::Kind::condition && statement.next.size() == 2) {
    whole.trues = (*outcomes)[index][0].at_least;
    whole.falses = (*outcomes)[index][1].at_least;
  }
  const Syntax syntax = statement.decides() ? parse_expression(statement.tokens) : parse_statement(statement.tokens);
  return count_part(*function.instances.front().code, syntax, statement.tokens, line, whole);
}

}  // namespace

std::optional<std::vector<Counts>> solve_flow(const SourceGraph& source, Counts& counts) {
  constexpr int most_rounds = 16;
  Counts solved = counts;
  std::vector<Counts> outcomes;
  std::vector<std::vector<Count*>> entering(source.size()), leaving(source.size());
  for (std::uint32_t index = 0; index < source.size(); ++index) outcomes.emplace_back(source[index].next.size());
  for (std::uint32_t index = SourceGraph::header; index < source.size(); ++index) {
    for (std::size_t outcome = 0; outcome < outcomes[index].size(); ++outcome) {
      leaving[index].push_back(&outcomes[index][outcome]);
      entering[source[index].next[outcome]].push_back(leaving[index].back());
    }
  }
  // Unless as many calls ended as began, a callee may not have returned.
  const bool all_returned =
      counts[SourceGraph::header].exact() && counts[SourceGraph::header] == counts[SourceGraph::outside];
  std::vector<bool> may_not_return;
  for (std::uint32_t index = 0; index < source.size(); ++index)
    may_not_return.push_back(leaving[index].empty() || (!all_returned && !source[index].callees().empty()));
  FlowSolver solver;
  for (int round = 0; round < most_rounds && (round == 0 || std::exchange(solver.has_changed, false)); ++round) {
    for (std::uint32_t step = 0; step < source.size(); ++step) {
      const std::uint32_t index = round % 2 == 0 ? step : source.size() - 1 - step;
      if (index != SourceGraph::header) solver.require_sum(solved[index], entering[index], Count::exactly(0));
      if (index != SourceGraph::outside)
        solver.require_sum(solved[index], leaving[index], may_not_return[index] ? Count() : Count::exactly(0));
      if (solver.is_contradicted) return std::nullopt;
    }
  }
  counts = std::move(solved);
  return outcomes;
}

std::map<std::uint32_t, Count> count_lines(const SourceFunction& function, const EdgeCount& count) {
  std::map<std::uint32_t, Count> lines;
  if (const SourceGraph* source = function.source) {
    Counts counts(source->size(), Count::exactly(0));
    for (const Copy& copy : function.copies)
      std::ranges::transform(counts, count_copy(*source, copy, count), counts.begin(),
                             [](Count a, Count b) { return a + b; });
    const auto outcomes = solve_flow(*source, counts);
    for (std::uint32_t line = source->first_line(); line <= source->last_line(); ++line) {
      const auto add = [&](Count one) {
        Count& most = lines.try_emplace(line, Count::exactly(0)).first->second;
        most = {std::max(most.at_least, one.at_least), std::max(most.at_most, one.at_most)};
      };
      const auto continued = count_continued(function, line, counts, outcomes);
      if (continued) add(*continued);
      for (const std::uint32_t head : source->heads_of_line(line)) {
        if (!continued || (*source)[head].line == line) add(counts[head]);
      }
    }
  }
  for (const auto& [line, rows] : function.rows) {
    Count& sum = lines.try_emplace(line, Count::exactly(0)).first->second;
    sum = sum + count_runs(rows, count);
  }
  return lines;
}

}  // namespace probeline
