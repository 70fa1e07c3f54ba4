// The BPF programs of a trace's sites: filter, test the condition, then record or count.
#pragma once

#include <map>

#include "spec/condition.h"
#include "trace/edge_tests.h"
#include "trace/entry_values.h"
#include "trace/hit_counter.h"
#include "trace/plan.h"

namespace probeline {

struct ProgramWriter {
  Workspace& workspace;
  const Tracer& tracer;
  EdgeTests& edges;
  EntryValues& entries;
  const std::optional<Condition>& condition;
  const std::optional<StackFeatures>& stack;
  const Grouping* grouping;
  const std::optional<HitCounter>& counter;

  Result<bpf::SiteProgram> write(TracedSite& traced, std::uint32_t number) const;
  /// Emits the condition and all that follows it.
  Result<void> emit_hit(bpf::SiteProgram& program, TracedSite& traced, std::uint32_t number, bpf::Label done) const;
};

/// The key is the number of the site.
using Programs = std::map<std::uint32_t, bpf::SiteProgram>;

Result<Programs> write_programs(const ProgramWriter& writer, std::vector<TracedSite>& traced, bool allow_missing);

}  // namespace probeline
