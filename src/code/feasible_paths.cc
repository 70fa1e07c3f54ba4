#include "code/feasible_paths.h"

#include <algorithm>

namespace probeline {
namespace {

constexpr std::size_t most_runs = 20000;
constexpr std::size_t most_exact_states = 48;  ///< At one merge. More come from a loop, or from many small choices.

/// The instructions from one fork or merge to the next.
struct Run {
  Path part;
  std::uint32_t parent = none;  ///< The one that first led here.
  std::vector<std::uint32_t> next;
  bool ends_as_wanted = false;
};

class PathExplorer {
 public:
  PathExplorer(const CodeContext& code, const Glimpses& glimpses)
      : code_(code), glimpses_(glimpses), live_(live_locations(code)) {}

  bool explore(MachineState entry) {
    add_run(none, {none, 0, 0, std::move(entry)});
    while (!open_.empty() && runs_.size() < most_runs) {
      Start start = std::move(open_.back());
      open_.pop_back();
      go_on(start);
    }
    return open_.empty();
  }

  std::vector<Path> covering_paths() const {
    // By run, the next on a shortest way to the wanted end.
    std::vector<std::uint32_t> onward(runs_.size(), none);
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (std::uint32_t run = count_of(runs_); run-- > 0;) {
        const auto leads_there = [&](std::uint32_t next) { return onward[next] != none; };
        const auto next = std::ranges::find_if(runs_[run].next, leads_there);
        if (onward[run] != none || (next == runs_[run].next.end() && !runs_[run].ends_as_wanted)) continue;
        onward[run] = runs_[run].ends_as_wanted ? run : *next;
        has_grown = true;
      }
    }
    std::vector<Path> paths;
    std::set<Edge> covered;
    const auto cover = [&](std::uint32_t from, std::uint32_t to) {
      std::vector<std::uint32_t> way;
      for (; from != none; from = runs_[from].parent) way.insert(way.begin(), from);
      for (way.push_back(to); onward[way.back()] != way.back();) way.push_back(onward[way.back()]);
      Path& path = paths.emplace_back();
      for (const std::uint32_t run : way) {
        if (!path.instructions.empty()) covered.insert({path.instructions.back(), first_of(run)});
        for (const std::size_t position : runs_[run].part.sighted_at)
          path.sighted_at.push_back(path.instructions.size() + position);
        std::ranges::copy(runs_[run].part.instructions, std::back_inserter(path.instructions));
      }
    };
    if (onward.front() != none) cover(none, 0);
    for (std::uint32_t run = 0; run < runs_.size(); ++run) {
      for (const std::uint32_t next : runs_[run].next) {
        if (onward[next] != none && !covered.contains({runs_[run].part.instructions.back(), first_of(next)}))
          cover(run, next);
      }
    }
    return paths;
  }

 private:
  struct Start {
    std::uint32_t run;
    std::uint32_t instruction;
    std::size_t glimpse;  ///< The next one to come.
    MachineState state;
    bool is_unseen_run = false;  ///< Its first instruction is the glimpse's, which will come again.
  };

  const Glimpse* glimpse_at(std::size_t number, std::uint32_t instruction) const {
    const bool is_there =
        number < glimpses_.seen.size() && std::ranges::count(glimpses_.seen[number].instructions, instruction) != 0;
    return is_there ? &glimpses_.seen[number] : nullptr;
  }

  std::uint32_t first_of(std::uint32_t run) const {
    return runs_[run].part.instructions.empty() ? function_exit : runs_[run].part.instructions.front();
  }

  void enter(std::uint32_t from, std::uint32_t instruction, std::size_t glimpse, MachineState state) {
    if (instruction == function_exit) {
      if (glimpse != glimpses_.seen.size() || !state.may_be_wanted(state.result())) return;
      runs_[from].next.push_back(count_of(runs_));
      runs_.push_back({.parent = from, .ends_as_wanted = true});
      return;
    }
    const Glimpse* here = glimpse_at(glimpse, instruction);
    if (here != nullptr && here->may_have_run_before) add_run(from, {none, instruction, glimpse, state, true});
    if (here == nullptr || !here->not_after.contains(runs_[from].part.instructions.back()))
      add_run(from, {none, instruction, glimpse, std::move(state)});
  }

  void add_run(std::uint32_t from, Start start) {
    MachineState& state = start.state;
    std::map<MachineState, std::uint32_t>& known = states_[{start.instruction, start.glimpse, start.is_unseen_run}];
    state.forget_all_but(live_[start.instruction]);
    if (known.size() >= most_exact_states) state.widen(known.begin()->first);
    const auto [run, is_new] = known.try_emplace(state, count_of(runs_));
    if (from != none) runs_[from].next.push_back(run->second);
    if (!is_new) return;
    runs_.push_back({.parent = from});
    start.run = run->second;
    open_.push_back(std::move(start));
  }

  void go_on(Start& start) {
    auto& [run, index, next_glimpse, state, is_unseen_run] = start;
    while (true) {
      const Instruction& instruction = code_.flow.instructions[index];
      const Glimpse* glimpse = std::exchange(is_unseen_run, false) ? nullptr : glimpse_at(next_glimpse, index);
      if (glimpse == nullptr && glimpses_.watched.contains(index)) return;
      Path& part = runs_[run].part;
      if (glimpse != nullptr) {
        for (Location location = 0; location < flags_location; ++location) {
          if (!state.learn(location, glimpse->before.registers.at(location))) return;
        }
        part.sighted_at.push_back(part.instructions.size());
        ++next_glimpse;
      }
      part.instructions.push_back(index);
      state.run(index);
      const bool goes_straight = instruction.next.size() == 1 && instruction.next.front() != function_exit &&
                                 code_.flow.instructions[instruction.next.front()].previous.size() == 1;
      if (goes_straight && glimpse == nullptr && glimpse_at(next_glimpse, instruction.next.front()) == nullptr) {
        index = instruction.next.front();
        continue;
      }
      for (const std::uint32_t next : instruction.next) {
        MachineState after = state;
        const auto result_register = static_cast<Location>(code_.image.arch->return_register);
        const bool fits = after.take_edge(index, next) &&
                          (glimpse == nullptr ||
                           (glimpse->next.value_or(next) == next && after.learn(result_register, glimpse->result)));
        if (fits) enter(run, next, next_glimpse, std::move(after));
      }
      return;
    }
  }

  const CodeContext& code_;
  const Glimpses& glimpses_;
  std::vector<std::uint64_t> live_;
  std::vector<Run> runs_;
  std::vector<Start> open_;
  std::map<std::tuple<std::uint32_t, std::size_t, bool>, std::map<MachineState, std::uint32_t>> states_;
};

}  // namespace

std::optional<std::vector<Path>> find_feasible_paths(const CodeContext& code, MachineState entry,
                                                     const Glimpses& glimpses) {
  PathExplorer explorer(code, glimpses);
  if (!explorer.explore(std::move(entry))) return std::nullopt;
  return explorer.covering_paths();
}

}  // namespace probeline
