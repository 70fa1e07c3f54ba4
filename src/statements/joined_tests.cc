#include "statements/joined_tests.h"

#include <algorithm>

#include "statements/tested_variables.h"

namespace probeline {
namespace {

struct Run {
  Statements tests;
  Statements statements;  ///< With those between the tests.
};

/// The tests from `first` on that share an outcome with it, through its other one.
Run run_from(const SourceGraph& source, std::uint32_t first, std::size_t shared, const std::vector<bool>& has_call) {
  Run run{{first}, {first}};
  Statements between;
  for (std::uint32_t at = source[first].next[1 - shared];
       at > run.statements.back() && !has_call[at] && source[at].previous.size() == 1;) {
    const Statement& statement = source[at];
    between.push_back(at);
    if (statement.next.size() == 1) {
      at = statement.next.front();
      continue;
    }
    const auto same = std::ranges::find_if(
        statement.next, [&](std::uint32_t next) { return source.do_the_same(source[first].next[shared], next); });
    if (statement.kind != Statement::Kind::condition || same == statement.next.end()) break;
    run.tests.push_back(at);
    std::ranges::copy(std::exchange(between, {}), std::back_inserter(run.statements));
    at = statement.next[same == statement.next.begin() ? 1 : 0];
  }
  return run;
}

class Separator {
 public:
  Separator(MappedFunction& function, std::uint32_t scope, const SourceGraph& source, Evidence& evidence)
      : function_(function), scope_(scope), source_(source), evidence_(evidence) {}

  void separate(const Run& run) {
    std::vector<std::pair<std::uint32_t, StatementAnchor*>> decisions;
    std::map<std::uint32_t, std::size_t> counts;
    for (auto& [instruction, anchor] : evidence_.anchors) {
      if (!function_.flow().instructions[instruction].is_decision() || anchor.statements.size() != 1 ||
          !has(run.statements, anchor.statements.front()))
        continue;
      decisions.emplace_back(instruction, &anchor);
      ++counts[anchor.statements.front()];
    }
    Statements short_of_branches;
    std::ranges::copy_if(run.tests, std::back_inserter(short_of_branches),
                         [&](std::uint32_t test) { return counts[test] < operands_of(source_[test]); });
    if (short_of_branches.empty()) return;
    // A branch under a line that is no test is surely another's, which then needs no more.
    std::stable_partition(decisions.begin(), decisions.end(), [&](const auto& decision) {
      return !source_[decision.second->statements.front()].decides();
    });
    Statements changed;
    for (const auto& [instruction, decision] : decisions) {
      Statements tests = tests_of(instruction, *decision, short_of_branches, counts);
      if (tests == decision->statements) continue;
      if (tests.size() == 1) ++counts[tests.front()];
      std::ranges::copy(tests, std::back_inserter(changed));
      changed.push_back(std::exchange(decision->statements, std::move(tests)).front());
    }
    if (changed.empty()) return;
    const auto range = std::ranges::minmax(changed);
    std::erase_if(evidence_.witnesses, [&](const auto& entry) {
      const std::uint32_t statement = entry.second.statement;
      return has(run.statements, statement) && statement > range.min && statement <= range.max;
    });
  }

 private:
  Statements tests_of(std::uint32_t instruction, const StatementAnchor& decision, Statements candidates,
                      std::map<std::uint32_t, std::size_t>& counts) const {
    const std::uint32_t named = decision.statements.front();
    if (decision.callee_scope != none) return {named};
    if (source_[named].decides()) candidates.push_back(named);
    sort_unique(candidates);
    const TestedVariables found = tested_variables(function_, scope_, instruction);
    const auto& tested = found.operands;
    const auto variables_in = [&](std::uint32_t test) {
      return static_cast<std::size_t>(std::ranges::count_if(tested, [&](const std::set<std::string>& names) {
        return std::ranges::any_of(names, [&](const std::string& name) { return source_[test].has(name); });
      }));
    };
    // One branch can test the variables of two lines. Then the one that has them all need not be the only one.
    const bool has_full_match = !found.may_join_tests && std::ranges::any_of(candidates, [&](std::uint32_t test) {
      return variables_in(test) == tested.size();
    });
    std::erase_if(candidates, [&](std::uint32_t test) {
      return has_full_match ? variables_in(test) < tested.size() : variables_in(test) == 0 && test != named;
    });
    // A test that has branches of its own lost none to a line that needs all of its own.
    const bool needs_it =
        source_[named].decides() &&
        (counts[named] == 1 || tested.empty() ||
         (counts[named] <= operands_of(source_[named]) && std::ranges::count(candidates, named) != 0));
    if (needs_it) std::erase_if(candidates, [&](std::uint32_t test) { return test != named && counts[test] != 0; });
    return candidates.empty() ? Statements{named} : candidates;
  }

  MappedFunction& function_;
  std::uint32_t scope_;
  const SourceGraph& source_;
  Evidence& evidence_;
};

}  // namespace

std::size_t operands_of(const Statement& test) {
  return 1 + static_cast<std::size_t>(std::ranges::count_if(
                 test.tokens, [](const Token& token) { return token.is("||") || token.is("&&"); }));
}

void tell_joined_tests_apart(MappedFunction& function, std::uint32_t scope, const SourceGraph& source,
                             Evidence& evidence) {
  std::vector<bool> has_call(source.size());
  for (const auto& [instruction, anchor] : evidence.anchors) {
    if (function.flow().instructions[instruction].is_call() && anchor.statements.size() == 1)
      has_call[anchor.statements.front()] = true;
  }
  for (std::uint32_t first = SourceGraph::header; first < source.size(); ++first) {
    if (source[first].kind != Statement::Kind::condition || source[first].next.size() != 2) continue;
    for (const std::size_t shared : {0U, 1U}) {
      const Run run = run_from(source, first, shared, has_call);
      if (run.tests.size() < 2) continue;
      Separator(function, scope, source, evidence).separate(run);
      first = run.tests.back();
      break;
    }
  }
}

}  // namespace probeline
