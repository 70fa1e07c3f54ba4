#include "statements/joined_tests.h"

#include <algorithm>

#include "statements/tested_variables.h"

namespace probeline {
namespace {

using Ids = std::vector<std::uint32_t>;

struct Run {
  Ids tests;
  Ids statements;  ///< With those between the tests.
};

bool do_the_same(const SourceGraph& source, std::uint32_t a, std::uint32_t b) {
  for (int instructions = 0; a != b; ++instructions) {
    if (instructions == 8 || source[a].next.size() != 1 || source[b].next.size() != 1 ||
        !std::ranges::equal(source[a].tokens, source[b].tokens, {}, &Token::text, &Token::text))
      return false;
    std::tie(a, b) = std::pair(source[a].next.front(), source[b].next.front());
  }
  return true;
}

/// The tests from `first` on that share an outcome with it, through its other one.
Run run_from(const SourceGraph& source, std::uint32_t first, std::size_t shared, const std::vector<bool>& has_call) {
  Run run{{first}, {first}};
  Ids between;
  for (std::uint32_t at = source[first].next[1 - shared];
       at > run.statements.back() && !has_call[at] && source[at].previous.size() == 1;) {
    const Statement& statement = source[at];
    between.push_back(at);
    if (statement.next.size() == 1) {
      at = statement.next.front();
      continue;
    }
    const auto same = std::ranges::find_if(
        statement.next, [&](std::uint32_t next) { return do_the_same(source, source[first].next[shared], next); });
    if (statement.kind != Statement::Kind::condition || same == statement.next.end()) break;
    run.tests.push_back(at);
    std::ranges::copy(std::exchange(between, {}), std::back_inserter(run.statements));
    at = statement.next[same == statement.next.begin() ? 1 : 0];
  }
  return run;
}

std::size_t operands_of(const Statement& test) {
  return 1 + static_cast<std::size_t>(std::ranges::count_if(
                 test.tokens, [](const Token& token) { return token.is("||") || token.is("&&"); }));
}

class Separator {
 public:
  Separator(MappedFunction& function, std::uint32_t scope, const SourceGraph& source, std::vector<Clue>& clues)
      : function_(function), scope_(scope), source_(source), clues_(clues) {}

  void separate(const Run& run) {
    std::vector<Clue*> decisions;
    std::map<std::uint32_t, std::size_t> counts;
    for (Clue& clue : clues_) {
      if (clue.kind != Clue::Kind::decision || !is_in(run.statements, clue)) continue;
      decisions.push_back(&clue);
      ++counts[clue.statements.front()];
    }
    Ids short_of_branches;
    std::ranges::copy_if(run.tests, std::back_inserter(short_of_branches),
                         [&](std::uint32_t test) { return counts[test] < operands_of(source_[test]); });
    // A branch under a line that is no test is surely another's, which then needs no more.
    std::stable_partition(decisions.begin(), decisions.end(),
                          [&](const Clue* decision) { return !source_[decision->statements.front()].decides(); });
    Ids changed;
    for (Clue* decision : short_of_branches.empty() ? std::vector<Clue*>() : decisions) {
      Ids tests = tests_of(*decision, short_of_branches, counts);
      if (tests == decision->statements) continue;
      if (tests.size() == 1) ++counts[tests.front()];
      std::ranges::copy(tests, std::back_inserter(changed));
      changed.push_back(std::exchange(decision->statements, std::move(tests)).front());
    }
    if (changed.empty()) return;
    const auto [first, last] = std::ranges::minmax(changed);
    std::erase_if(clues_, [&, first = first, last = last](const Clue& clue) {
      return !clue.is_its_instruction() && is_in(run.statements, clue) && clue.statements.front() > first &&
             clue.statements.front() <= last;
    });
  }

 private:
  static bool is_in(const Ids& statements, const Clue& clue) {
    return clue.statements.size() == 1 && std::ranges::count(statements, clue.statements.front()) != 0;
  }

  Ids tests_of(const Clue& decision, Ids candidates, std::map<std::uint32_t, std::size_t>& counts) const {
    const std::uint32_t filed = decision.statements.front();
    if (decision.callee_scope != none) return {filed};
    if (source_[filed].decides()) candidates.push_back(filed);
    sort_unique(candidates);
    const auto tested = tested_variables(function_, scope_, decision.instruction);
    const auto named_by = [&](std::uint32_t test) {
      return static_cast<std::size_t>(std::ranges::count_if(tested, [&](const std::set<std::string>& names) {
        return std::ranges::any_of(names, [&](const std::string& name) { return source_[test].has(name); });
      }));
    };
    // One branch can test the variables of two lines. Then neither has them all.
    const bool has_full_match =
        std::ranges::any_of(candidates, [&](std::uint32_t test) { return named_by(test) == tested.size(); });
    std::erase_if(candidates, [&](std::uint32_t test) {
      return has_full_match ? named_by(test) < tested.size() : named_by(test) == 0 && test != filed;
    });
    // A test that has branches of its own lost none to a line that needs all of its own.
    const bool needs_it =
        source_[filed].decides() &&
        (counts[filed] == 1 || tested.empty() ||
         (counts[filed] <= operands_of(source_[filed]) && std::ranges::count(candidates, filed) != 0));
    if (needs_it) std::erase_if(candidates, [&](std::uint32_t test) { return test != filed && counts[test] != 0; });
    return candidates.empty() ? Ids{filed} : candidates;
  }

  MappedFunction& function_;
  std::uint32_t scope_;
  const SourceGraph& source_;
  std::vector<Clue>& clues_;
};

}  // namespace

void tell_joined_tests_apart(MappedFunction& function, std::uint32_t scope, const SourceGraph& source,
                             std::vector<Clue>& clues) {
  std::vector<bool> has_call(source.size());
  for (const Clue& clue : clues) {
    if (clue.kind == Clue::Kind::call && clue.statements.size() == 1) has_call[clue.statements.front()] = true;
  }
  for (std::uint32_t first = SourceGraph::header; first < source.size(); ++first) {
    if (source[first].kind != Statement::Kind::condition || source[first].next.size() != 2) continue;
    for (const std::size_t shared : {0U, 1U}) {
      const Run run = run_from(source, first, shared, has_call);
      if (run.tests.size() < 2) continue;
      Separator(function, scope, source, clues).separate(run);
      first = run.tests.back();
      break;
    }
  }
}

}  // namespace probeline
