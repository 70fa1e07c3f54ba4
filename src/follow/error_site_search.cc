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
    std::set<const Symbol*> seen;
    for (open_.push({1, &root, 0});
         !open_.empty() && seen.size() < most_functions && sites_.size() < most_sites && !follower_.must_stop();) {
      const Callee callee = open_.top();
      open_.pop();
      if (!seen.insert(callee.symbol).second) continue;
      const FlowGraph flow = FlowGraph::build(image_, image_.refusals().tables(), *callee.symbol, {});
      if (!flow.is_decoded()) continue;
      const ResultSources sources = find_result_sources(flow, *image_.arch);
      add_sites_in(*callee.symbol, flow, sources);
      if (callee.level == depth) continue;
      for (const std::uint32_t call : sources.calls)
        offer_targets(callee, flow.instructions[call]);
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

  // The kernel unwinds from just past the first byte of the instruction, which has to be within it.
  void add_sites_in(const Symbol& function, const FlowGraph& flow, const ResultSources& sources) {
    const CodeContext code{image_, flow,
                           [](const Instruction& call) { return contains(call.callee, "preempt_schedule"); }};
    for (std::uint32_t index : find_error_sites(code, sources, [&](std::int64_t error) { return wanted_.holds_for(error); })) {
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
  }

  void offer(const Callee& caller, const Symbol* target, double share) {
    constexpr double chance_of_passing_on = 0.8;
    if (target != nullptr) open_.push({caller.chance * chance_of_passing_on * share, target, caller.level + 1});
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
  std::set<LinkAddress> addresses_;
  std::vector<ErrorSite> sites_;
};

}  // namespace

std::vector<ErrorSite> search_error_sites(Follower& follower, KernelState* kernel, FollowedFunction& root,
                                          const WantedReturn& wanted, unsigned depth, std::size_t most_sites) {
  return ErrorSiteSearch(follower, kernel, root.image(), wanted).run(*root.entry.position.symbol, depth, most_sites);
}

}  // namespace probeline
