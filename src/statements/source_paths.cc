#include "statements/source_paths.h"

#include <algorithm>
#include <set>

namespace probeline {
namespace {

std::span<const SourcePaths::Step> steps_from(std::span<const SourcePaths::Step> sorted, std::uint32_t statement) {
  return {std::ranges::lower_bound(sorted, statement, {}, &SourcePaths::Step::first),
          std::ranges::upper_bound(sorted, statement, {}, &SourcePaths::Step::first)};
}

}  // namespace

SourcePaths::SourcePaths(std::vector<Step> steps, unsigned skips) : steps_(std::move(steps)), skips_(skips) {
  sort_unique(steps_);
}

Statements SourcePaths::reached(std::uint32_t from, bool is_forward, std::uint32_t avoided) const {
  std::vector<Step> reversed;
  if (!is_forward) {
    for (const auto& [a, b] : steps_) reversed.emplace_back(b, a);
    std::ranges::sort(reversed);
  }
  std::set<std::uint32_t> found;
  for (Statements open{from}; !open.empty();) {
    const auto steps = steps_from(is_forward ? steps_ : reversed, open.back());
    open.pop_back();
    for (const auto& [here, next] : steps) {
      if (next != avoided && found.insert(next).second) open.push_back(next);
    }
  }
  return {found.begin(), found.end()};
}

SourcePaths SourcePaths::without(const std::function<bool(Step)>& is_excluded) const {
  SourcePaths rest = *this;
  std::erase_if(rest.steps_, is_excluded);
  const Statements after_start = rest.reached(start, true);
  const Statements before_end = rest.reached(end, false);
  std::erase_if(rest.steps_, [&](Step step) {
    return (step.first != start && !std::ranges::binary_search(after_start, step.first)) ||
           (step.second != end && !std::ranges::binary_search(before_end, step.second));
  });
  return rest;
}

Statements SourcePaths::statements() const {
  Statements found;
  for (const auto& [from, to] : steps_) {
    if (from != start && (found.empty() || found.back() != from)) found.push_back(from);
  }
  return found;
}

bool SourcePaths::passes(std::uint32_t statement) const {
  return std::ranges::binary_search(steps_, statement, {}, &Step::first);
}

Statements SourcePaths::sure() const {
  Statements found;
  if (!empty() && is_one_path()) {
    for (std::uint32_t at = start; (at = steps_from(steps_, at).front().second) != end;) found.push_back(at);
    return found;
  }
  std::set<std::uint32_t> seen;
  for (Statements open{start}; !open.empty();) {
    const std::uint32_t at = open.front();
    open.erase(open.begin());
    if (at != start && !has(reached(start, true, at), end) && !has(reached(at, true), at)) found.push_back(at);
    for (const auto& [here, next] : steps_from(steps_, at)) {
      if (next != end && seen.insert(next).second) open.push_back(next);
    }
  }
  return found;
}

SourcePaths SourcePaths::through(std::uint32_t statement) const {
  const Statements before = reached(statement, false);
  const Statements after = reached(statement, true);
  return without([&](Step step) {
    return step.first != statement && step.second != statement && !std::ranges::binary_search(before, step.second) &&
           !std::ranges::binary_search(after, step.first);
  });
}

SourcePaths SourcePaths::starting_towards(std::uint32_t statement) const {
  const Statements before = reached(statement, false);
  return without(
      [&](Step step) { return step.first == start && step.second != statement && !has(before, step.second); });
}

void SourcePaths::add(const SourcePaths& other) {
  steps_.insert(steps_.end(), other.steps_.begin(), other.steps_.end());
  sort_unique(steps_);
}

void SourcePaths::add(const SourcePaths& first, const SourcePaths& second) {
  std::uint32_t middle = start;
  for (const auto& [from, to] : first.steps_) {
    if (to == end) middle = from;
    if (to != end) steps_.emplace_back(from, to);
  }
  for (const auto& [from, to] : second.steps_) steps_.emplace_back(from == start ? middle : from, to);
  sort_unique(steps_);
}

SourcePathSearch::SourcePathSearch(const SourceGraph& source, std::uint32_t from, std::vector<std::uint8_t> skips,
                                   std::size_t& work)
    : source_(source),
      from_(from),
      skips_(std::move(skips)),
      skips_before_(source.size(), SourcePaths::impossible),
      work_(work) {
  for (const std::uint32_t next : source[from].next) reach(next, 0);
}

void SourcePathSearch::reach(std::uint32_t statement, unsigned skips) {
  if (skips >= skips_before_[statement]) return;
  skips_before_[statement] = static_cast<std::uint8_t>(skips);
  open_[skips].push_back(statement);
}

unsigned SourcePathSearch::skips_to(const Statements& targets) {
  for (;; ++settled_) {
    unsigned fewest = SourcePaths::impossible;
    for (const std::uint32_t target : targets) fewest = std::min<unsigned>(fewest, skips_before_[target]);
    if (fewest < settled_ || settled_ == SourcePaths::impossible) return fewest;
    while (!open_[settled_].empty()) {
      const std::uint32_t statement = open_[settled_].back();
      open_[settled_].pop_back();
      for (const std::uint32_t next : source_[statement].next) reach(next, settled_ + skips_[statement]);
    }
    work_ += 1 + skips_.size() / 64;
  }
}

SourcePaths SourcePathSearch::paths_to(const Statements& targets, unsigned skips_to_leave, unsigned skips_to_stay) {
  if (!has(targets, from_)) skips_to_stay = SourcePaths::impossible;
  const unsigned between = skips_to_leave > skips_to_stay ? SourcePaths::impossible : skips_to(targets);
  const unsigned fewest = std::min(skips_to_leave + between, skips_to_stay);
  if (fewest > SourcePaths::most_skips) return {};
  std::vector<SourcePaths::Step> steps;
  if (skips_to_stay == fewest) steps.emplace_back(SourcePaths::start, SourcePaths::end);
  Statements passed;
  std::ranges::copy_if(targets, std::back_inserter(passed),
                       [&](std::uint32_t one) { return skips_to_leave + skips_before_[one] == fewest; });
  for (const std::uint32_t target : passed) steps.emplace_back(target, SourcePaths::end);
  for (std::size_t index = 0; index < passed.size(); ++index) {
    const std::uint32_t statement = passed[index];
    work_ += 1 + source_[statement].previous.size() / 16;
    for (const std::uint32_t previous : source_[statement].previous) {
      if (previous == from_) steps.emplace_back(SourcePaths::start, statement);
      if (skips_before_[previous] + skips_[previous] != skips_before_[statement]) continue;
      steps.emplace_back(previous, statement);
      if (!has(passed, previous)) passed.push_back(previous);
    }
  }
  return {std::move(steps), fewest};
}

}  // namespace probeline
