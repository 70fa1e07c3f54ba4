// The sites of a line by the statement map, which knows lines that the line table has no row for.
#pragma once

#include <map>

#include "resolve/selection.h"
#include "resolve/sites.h"
#include "statements/edge_probes.h"
#include "statements/line_edges.h"

namespace probeline {

/// What the probes at some sites will be able to do.
enum class Prober {
  rows_only,  ///< As perf does.
  plain,      ///< Fire each time that an instruction runs, as those of tracefs do.
  testing,    ///< Also tell the edge, as BPF can.
};

/// A site for an edge of a statement.
ResolvedSite site_on_edge(const Instance& instance, std::uint32_t statement, Edge edge, const EdgeProbe& probe);

/// As `resolve_sites`. A plain prober keeps to the line table wherever that has the line. A testing one takes the map's
/// word for each copy that it is sure of, since a row may have been hoisted, or shared with another statement.
Result<Sites> resolve_statement_sites(OpenImage& image, const Spec& spec, const SiteFilter& filter, Prober prober);

/// For each line of one copy of a function, the simplest prober that takes it. Empty without the
/// source.
std::map<std::uint32_t, Prober> probers_by_line(const Instance& instance);

}  // namespace probeline
