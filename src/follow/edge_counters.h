// Counts edges in the kernel, with one probe for all that an instruction can tell.
#pragma once

#include <map>
#include <set>

#include "follow/wanted_calls.h"
#include "statements/edge_probes.h"
#include "statements/line_counts.h"
#include "trace/edge_tests.h"
#include "trace/tracer.h"

namespace probeline {

class EdgeCounters {
 public:
  /// With a condition or a limit, each call is chosen or not at its entry, and only the chosen ones count.
  EdgeCounters(Workspace& workspace, const std::optional<Condition>& condition, std::uint64_t most_calls)
      : workspace_(workspace), condition_(condition), most_calls_(most_calls) {}

  /// The probes of a function that was not named may be dropped, for what they cost.
  void add(const SourceFunction& function, bool is_named = true);
  /// A probe then goes once it has seen each of its edges. This has to come before `add`.
  void count_only_once() { counts_once_ = true; }
  std::size_t probe_count() const { return sites_.size(); }
  Result<void> attach(Tracer& tracer, bool allow_missing);

  /// Takes the counts as they are now.
  Result<void> read();
  std::uint64_t calls() const { return counts_.empty() ? 0 : counts_.front(); }
  Count count_of(const PlacedEdge& edge) const;
  /// The functions that have lost probes for their cost.
  std::vector<std::string> thinned_functions() const;
  bool has_dropped_entries() const;

 private:
  struct Counter {
    EdgeProbe probe;
    std::uint32_t scope = none;  ///< The copy whose chosen calls it counts in; `none` for all.

    friend auto operator<=>(const Counter&, const Counter&) = default;  // NOLINT(modernize-use-nullptr)
  };
  struct Entry {
    EdgeProbe probe;
    ResolvedSite site;
  };
  struct Site {
    std::vector<Entry> entries;
    std::map<Counter, std::uint32_t> counters;  ///< With their places in `counts_`.
    bool is_blind = false;
    bool is_named = false;
  };
  using Place = std::pair<MappedFunction*, std::uint32_t>;  ///< With an instruction, or with a scope.

  bool chooses_calls() const { return condition_ || most_calls_ != 0; }
  void add_entries(const Instance& instance, bool is_named);
  void add_edges(const RunsWith& statement, bool is_named);
  bool has_seen_all(const Site& site) const;
  void drop_finished_probes(Tracer& tracer);
  std::optional<Counter> counter_for(const PlacedEdge& edge) const;
  Result<bpf::SiteProbe> probe_for(const Place& place, const Site& site);
  Result<void> emit_entry(bpf::SiteProgram& program, MappedFunction& function, const Entry& entry);
  Result<void> emit_passage(bpf::SiteProgram& program, MappedFunction& function, const EdgeProbe& probe,
                            bpf::Label otherwise);
  Result<void> emit_key(bpf::SiteProgram& program, const bpf::StackSlot& key, const Place& copy,
                        std::uint32_t instruction, bpf::Label otherwise) const;

  Workspace& workspace_;
  const std::optional<Condition>& condition_;
  std::uint64_t most_calls_;
  bool counts_once_ = false;
  std::chrono::steady_clock::time_point next_look_;
  std::chrono::milliseconds pause_{200};
  std::map<Place, Site> sites_;
  /// These copies have a probe on each side of a branch, so that a cold side keeps its own when the hot one loses it.
  std::set<Place> unshared_copies_;
  std::set<const void*> dropped_;
  std::map<std::tuple<MappedFunction*, std::uint32_t, Edge>, std::optional<Counter>> counters_by_edge_;
  std::map<Place, std::int32_t> entered_copies_;  ///< Those whose entries are all seen, with a number for each.
  std::uint32_t counter_count_ = 1;               ///< The first is for the calls.
  std::vector<std::uint64_t> counts_;
  Descriptor map_, chosen_;
  EdgeTests edge_tests_;
};

}  // namespace probeline
