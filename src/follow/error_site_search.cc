#include "follow/error_site_search.h"

#include <cmath>
#include <queue>

#include "code/sure_results.h"
#include "follow/call_targets.h"
#include "statements/edge_probes.h"

namespace probeline {
namespace {

class ErrorSiteSearch {
 public:
  ErrorSiteSearch(Follower& follower, KernelState* kernel, OpenImage& image, const WantedReturn& wanted)
      : follower_(follower), kernel_(kernel), image_(image), wanted_(wanted) {}

  std::vector<ErrorSite> run(const Symbol& root, unsigned depth, std::size_t most_sites) {
    constexpr std::size_t most_functions = 512;
    std::vector<const Symbol*> seen, with_sites;
    const auto has_room = [&] { return sites_.size() < most_sites && !follower_.must_stop(); };
    for (open_.push({1, &root, 0}); !open_.empty() && seen.size() < most_functions && has_room();) {
      const Callee callee = open_.top();
      open_.pop();
      if (std::ranges::count(seen, callee.symbol) != 0) continue;
      const FlowGraph flow = flow_of(*seen.emplace_back(callee.symbol));
      if (!flow.is_decoded()) continue;
      const ResultSources sources = find_result_sources(flow, *image_.arch);
      if (add_sites_in(*callee.symbol, flow, sources, wanted_)) with_sites.push_back(callee.symbol);
      if (callee.level == depth) continue;
      for (const std::uint32_t call : sources.calls) offer_targets(callee, flow.instructions[call]);
    }
    // Another error may replace the wanted one on its way up, as ECHILD does to make a lookup start again.
    const std::set<const Symbol*> on_the_way = with_their_callers(std::move(with_sites));
    for (const Symbol* function : seen) {
      if (wanted_.is_any_error || !has_room() || !on_the_way.contains(function)) continue;
      const FlowGraph flow = flow_of(*function);
      add_sites_in(*function, flow, find_result_sources(flow, *image_.arch), {.is_any_error = true});
    }
    return std::move(sites_);
  }

 private:
  struct Callee {
    double chance;
    const Symbol* symbol;
    unsigned level;

    bool operator<(const Callee& other) const { return chance < other.chance; }
  };

  FlowGraph flow_of(const Symbol& function) const {
    return FlowGraph::build(image_, image_.refusals().tables(), function, {});
  }

  std::set<const Symbol*> with_their_callers(std::vector<const Symbol*> open) {
    std::set<const Symbol*> all;
    while (!open.empty()) {
      const Symbol* function = open.back();
      open.pop_back();
      if (all.insert(function).second) std::ranges::copy(callers_[function], std::back_inserter(open));
    }
    return all;
  }

  // The kernel unwinds from just past the first byte of the instruction, which has to be within it.
  bool add_sites_in(const Symbol& function, const FlowGraph& flow, const ResultSources& sources,
                    const WantedReturn& wanted) {
    const std::size_t before = sites_.size();
    const CodeContext code{image_, flow,
                           [](const Instruction& call) { return contains(call.callee, "preempt_schedule"); }};
    for (std::uint32_t index :
         find_error_sites(code, sources, [&](std::int64_t error) { return wanted.holds_for(error); })) {
      const auto takes_probe = [&] {
        return index != 0 && flow.instructions[index].decoded.size > 1 && can_probe(image_, flow, index);
      };
      const auto goes_straight = [&] {
        const std::vector<std::uint32_t>& next = flow.instructions[index].next;
        return next.size() == 1 && next.front() != function_exit &&
               flow.instructions[next.front()].previous.size() == 1;
      };
      while (!takes_probe() && goes_straight()) index = flow.instructions[index].next.front();
      const Instruction& site = flow.instructions[index];
      if (takes_probe() && addresses_.insert(site.address).second)
        sites_.push_back({&function, {site.address, site.part, std::string(image_.symbols().name(*site.part))}});
    }
    return sites_.size() != before;
  }

  void offer(const Callee& caller, const Symbol* target, double share) {
    constexpr double chance_of_passing_on = 0.8;
    if (target == nullptr) return;
    open_.push({caller.chance * chance_of_passing_on * share, target, caller.level + 1});
    callers_[target].push_back(caller.symbol);
  }

  void offer_targets(const Callee& caller, const Instruction& call) {
    if (std::string_view name = call.callee; consume(name, "__SCT__"))
      return offer(caller, target_of_static_call(name), 1);
    if (!call.callee.empty())
      return offer(caller, call.decoded.target ? image_.symbols().function_at(*call.decoded.target) : nullptr, 1);
    FollowedFunction* function = follower_.function_at(image_, caller.symbol->address);
    const std::uint32_t instruction = function != nullptr ? function->flow().instruction_at(call.address) : none;
    if (instruction == none) return;
    // A table's share says little about its use, so it counts for less than it would.
    for (const auto& [target, share] : possible_targets(function->code, instruction))
      offer(caller, target, std::sqrt(share));
  }

  const Symbol* target_of_static_call(std::string_view name) const {
    const std::uint64_t key = kernel_ != nullptr ? kernel_->address_of(fmt::format("__SCK__{}", name)) : 0;
    const std::uint64_t target = key != 0 ? kernel_->word_at(key) : 0;
    const auto placed = target != 0 ? kernel_->workspace().from_runtime({target}) : fail(Error());
    return placed && placed->image == &image_ ? image_.symbols().function_at(placed->address) : nullptr;
  }

  Follower& follower_;
  KernelState* kernel_;
  OpenImage& image_;
  const WantedReturn& wanted_;
  std::priority_queue<Callee> open_;
  std::map<const Symbol*, std::vector<const Symbol*>> callers_;
  std::set<LinkAddress> addresses_;
  std::vector<ErrorSite> sites_;
};

}  // namespace

std::vector<ErrorSite> search_error_sites(Follower& follower, KernelState* kernel, FollowedFunction& root,
                                          const WantedReturn& wanted, unsigned depth, std::size_t most_sites) {
  return ErrorSiteSearch(follower, kernel, root.image(), wanted).run(*root.entry.position.symbol, depth, most_sites);
}

}  // namespace probeline
