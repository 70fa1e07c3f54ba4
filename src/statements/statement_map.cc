#include "statements/statement_map.h"

#include <algorithm>
#include <set>

#include "statements/alignment.h"

namespace probeline {
namespace {

using Ids = ClueGraph::Ids;

bool has(const Ids& ids, std::uint32_t id) { return std::ranges::find(ids, id) != ids.end(); }

class MapBuilder {
 public:
  MapBuilder(const FlowGraph& flow, const SourceGraph& source, const Clues& clues)
      : flow_(flow), source_(source), given_(clues), alignment_(flow, source, clues), clues_(alignment_.clues()) {
    map_.edges.resize(source.size());
  }

  StatementMap build() {
    for (std::uint32_t clue = 1; clue < clues_.size(); ++clue) {
      for (const std::uint32_t statement : clues_.is_reachable(clue) ? Ids() : clues_[clue].statements)
        map_.edges[statement].doubtful.push_back({Edge::anywhere, clues_[clue].instruction});
      if (!clues_.is_kept(clue)) continue;
      if (clues_[clue].kind == Clue::Kind::boundary && clues_[clue].statements == Ids{SourceGraph::header})
        add(clues_.edge_into(clue), SourceGraph::header);
      for (const Edge edge : clues_.edges_from(clue)) add_leaving(clue, edge);
    }
    for (const auto& [clue, statement] : counted_on_arrival_) add(clues_.edge_into(clue), statement);
    for (std::uint32_t statement = 0; statement < source_.size() && !given_.has_pieces; ++statement)
      doubt_merged_arms(source_[statement]);
    if (is_threaded()) doubt_twins();
    if (!given_.has_pieces) doubt_lost_statements();
    for (StatementMap::Edges& edges : map_.edges) sort_unique(edges.doubtful);
    for (std::uint32_t instruction = 0; instruction < flow_.instructions.size(); ++instruction) {
      if (flow_.instructions[instruction].is_decision()) find_tested(instruction);
    }
    return std::move(map_);
  }

 private:
  const SourcePath& between(std::uint32_t from, std::uint32_t to) {
    const auto [known, is_new] = paths_.try_emplace({from, to});
    if (is_new) known->second = alignment_.between(from, to);
    return known->second;
  }

  void add(Edge edge, std::uint32_t statement) {
    if (statement == SourceGraph::outside) return;
    map_.edges[statement].sure.push_back(edge);
    map_.passed[edge].push_back(statement);
  }

  /// Behind a decision that is no clue, an edge can lead to several. A statement is then counted where it is clear
  /// again.
  bool is_counted_on_arrival(std::uint32_t clue, std::uint32_t statement) {
    if (clue == ClueGraph::exit) return false;
    const Ids previous = clues_.before(clue);
    const auto passes_it = [&](std::uint32_t from) { return has(between(from, clue).sure, statement); };
    const auto may_miss_it = [&](std::uint32_t from) {
      return std::ranges::any_of(clues_.edges_from(from), [&](Edge edge) {
        const Ids next = clues_.after(from, edge);
        return has(next, clue) &&
               std::ranges::any_of(next, [&](std::uint32_t to) { return !has(between(from, to).sure, statement); });
      });
    };
    return std::ranges::all_of(previous, passes_it) && std::ranges::all_of(previous, may_miss_it);
  }

  /// Both edges of a test lead to the same clues, though they stand for different paths.
  bool shows_no_outcome(std::uint32_t from, Edge edge, const Ids& next) const {
    const std::vector<Edge> edges = clues_.edges_from(from);
    const Ids& tests = clues_[from].statements;
    return edges.size() == 2 && tests.size() == 1 && source_[tests.front()].kind == Statement::Kind::condition &&
           clues_[from].callee_scope == none && clues_.after(from, edges[edge == edges[0] ? 1 : 0]) == next;
  }

  void add_leaving(std::uint32_t from, Edge edge) {
    const Ids next = clues_.after(from, edge);
    for (const std::uint32_t statement :
         next.empty() && clues_[from].kind != Clue::Kind::call ? alignment_.behind_last(from) : Ids())
      map_.edges[statement].doubtful.push_back(edge);
    for (const std::uint32_t to : next) {
      for (const std::uint32_t statement : between(from, to).maybe) map_.edges[statement].doubtful.push_back(edge);
      for (const std::uint32_t statement : between(from, to).sure) {
        const bool is_shown = !shows_no_outcome(from, edge, next) || has(clues_[to].statements, statement);
        const auto is_on_the_way = [&](std::uint32_t other) { return has(between(from, other).sure, statement); };
        if (is_shown && std::ranges::all_of(next, is_on_the_way)) {
          if (to == next.front()) add(edge, statement);
        } else if (is_shown && is_counted_on_arrival(to, statement)) {
          counted_on_arrival_.emplace(to, statement);
        } else {
          map_.edges[statement].doubtful.push_back(edge);
        }
      }
    }
  }

  std::uint32_t past_labels(std::uint32_t statement) const {
    while (source_[statement].kind == Statement::Kind::label && source_[statement].next == Ids{statement + 1})
      ++statement;
    return statement;
  }

  /// Arms that do the same become one, under the lines of either.
  void doubt_merged_arms(const Statement& test) {
    for (const std::uint32_t first : test.next.size() > 1 ? test.next : Ids()) {
      for (const std::uint32_t second : map_.edges[past_labels(first)].sure.empty() ? test.next : Ids()) {
        for (auto [lost, kept] = std::pair(past_labels(first), past_labels(second));
             lost != kept && map_.edges[lost].sure.empty() && source_[lost].is_like(source_[kept]);) {
          for (const std::uint32_t one : {lost, kept})
            std::ranges::copy(map_.edges[kept].sure, std::back_inserter(map_.edges[one].doubtful));
          if (source_[lost].next != Ids{lost + 1} || source_[kept].next != Ids{kept + 1}) break;
          ++lost, ++kept;
        }
      }
    }
  }

  /// Several jumps go through one table, as with the computed `goto` of an interpreter.
  bool is_threaded() const {
    std::set<Ids> tables;
    return std::ranges::any_of(flow_.instructions, [&](const Instruction& instruction) {
      return instruction.next.size() > 2 && !tables.insert(instruction.next).second;
    });
  }

  /// In threaded code any case can follow any other, so no contradiction shows which statements were merged.
  void doubt_twins() {
    for (std::uint32_t index = SourceGraph::header + 1; index < source_.size(); ++index) {
      bool has_twin = false;
      for (std::uint32_t other = SourceGraph::header + 1; other < source_.size() && !has_twin; ++other)
        has_twin =
            other != index && source_[index].kind == Statement::Kind::plain && source_[index].is_like(source_[other]);
      if (has_twin) std::ranges::copy(map_.edges[index].sure, std::back_inserter(map_.edges[index].doubtful));
    }
  }

  /// A statement on no edge may be dead code, or an arm whose test became a conditional move. So it is not said to
  /// never run, only to not run without the statement before it.
  void doubt_lost_statements() {
    for (const std::uint32_t instruction :
         map_.edges[SourceGraph::header].sure.empty() ? given_.first_instructions : Ids())
      map_.edges[SourceGraph::header].doubtful.push_back({Edge::anywhere, instruction});
    std::vector<bool> is_lost;
    for (const StatementMap::Edges& edges : map_.edges) is_lost.push_back(edges.sure.empty() && edges.doubtful.empty());
    for (std::uint32_t last_seen = SourceGraph::header; last_seen < source_.size(); ++last_seen) {
      if (is_lost[last_seen]) continue;
      Ids behind{last_seen};
      for (std::size_t index = 0; index < behind.size(); ++index) {
        std::ranges::copy_if(source_[behind[index]].next, std::back_inserter(behind), [&](std::uint32_t next) {
          return next != SourceGraph::outside && is_lost[next] && !has(behind, next);
        });
      }
      const StatementMap::Edges before = map_.edges[last_seen];
      for (const std::uint32_t lost : std::span(behind).subspan(1)) {
        std::ranges::copy(before.sure, std::back_inserter(map_.edges[lost].doubtful));
        std::ranges::copy(before.doubtful, std::back_inserter(map_.edges[lost].doubtful));
      }
    }
  }

  void find_tested(std::uint32_t instruction) {
    const Ids& here = clues_.at_instruction(instruction);
    const auto own = std::ranges::find(here, Clue::Kind::decision, [&](std::uint32_t id) { return clues_[id].kind; });
    Ids tested;
    if (own == here.end() || !clues_.is_kept(*own)) {
      for (const std::uint32_t from : clues_.before_leaving(instruction)) {
        if (clues_[from].kind != Clue::Kind::decision)
          std::ranges::copy(clues_[from].statements, std::back_inserter(tested));
        for (const std::uint32_t to : clues_.after(Edge{instruction, flow_.instructions[instruction].next.front()})) {
          const SourcePath& path = between(from, to);
          std::ranges::copy_if(path.sure, std::back_inserter(tested),
                               [&](std::uint32_t one) { return !has(clues_[to].statements, one); });
          std::ranges::copy(path.maybe, std::back_inserter(tested));
        }
      }
      std::erase_if(tested, [&](std::uint32_t statement) { return !source_[statement].decides(); });
      sort_unique(tested);
    }
    if (own != here.end() && (tested.empty() || source_[clues_[*own].statements.front()].decides()))
      tested = clues_[*own].statements;
    std::erase(tested, SourceGraph::outside);
    if (!tested.empty()) map_.tested[instruction] = std::move(tested);
  }

  const FlowGraph& flow_;
  const SourceGraph& source_;
  const Clues& given_;
  Alignment alignment_;
  const ClueGraph& clues_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, SourcePath> paths_;
  std::set<std::pair<std::uint32_t, std::uint32_t>> counted_on_arrival_;
  StatementMap map_;
};

}  // namespace

StatementMap map_statements(const FlowGraph& flow, const SourceGraph& source, const Clues& clues) {
  return MapBuilder(flow, source, clues).build();
}

}  // namespace probeline
