#include "follow/edge_counters.h"

#include "base/report.h"
#include "bpf/objects.h"
#include "follow/call_table.h"
#include "statements/statement_sites.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_chosen_calls = 16384;
constexpr std::size_t key_size = 24;

}  // namespace

void EdgeCounters::add_entries(const Instance& instance, bool is_named) {
  MappedFunction& function = *instance.code;
  const StatementMap* map = function.map_of(instance.scope);
  std::vector<Entry> entries;
  bool is_whole = map == nullptr || map->edges[SourceGraph::header].doubtful.empty();
  if (instance.scope == function.entry().real && !function.entry().is_in_piece &&
      !function.flow().instructions.empty()) {
    entries.push_back(
        {{0}, {function.entry(), instance.scope, function.unit().function_of(instance.scope).declaration, 0, true}});
  } else if (map != nullptr) {
    for (const Edge edge : map->edges[SourceGraph::header].sure) {
      const auto probe = nearest_probe(function, edge);
      if (probe) entries.push_back({*probe, site_on_edge(instance, SourceGraph::header, edge, *probe)});
      is_whole = is_whole && probe;
    }
  }
  if (is_whole && !entries.empty()) entered_copies_.emplace(Place{&function, instance.scope}, entered_copies_.size());
  if (!is_whole && chooses_calls()) return;
  for (Entry& entry : entries) {
    Site& site = sites_[{&function, entry.probe.instruction}];
    site.is_named |= is_named;
    site.entries.push_back(std::move(entry));
  }
}

std::optional<EdgeCounters::Counter> EdgeCounters::counter_for(const PlacedEdge& edge) const {
  const auto [function, scope] = edge.instance;
  if (chooses_calls() && !entered_copies_.contains({function, scope})) return std::nullopt;
  // A shared probe may come before the entry of an inlined copy, or after that of its next call.
  const bool may_share =
      (!chooses_calls() || scope == function->entry().real) && !unshared_copies_.contains({function, scope});
  const auto probe = may_share ? shared_probe(*function, edge.edge) : nearest_probe(*function, edge.edge);
  return probe ? std::optional(Counter{*probe, chooses_calls() ? scope : none}) : std::nullopt;
}

void EdgeCounters::add(const SourceFunction& function, bool is_named) {
  for (const Instance& instance : function.instances) {
    if (counts_once_ || !is_named) unshared_copies_.emplace(instance.code, instance.scope);
    add_entries(instance, is_named);
  }
  for (const Copy& copy : function.copies) {
    for (const RunsWith& statement : copy.statements) add_edges(statement, is_named);
    if (copy.call) add_edges(copy.call->runs, is_named);
  }
  for (const auto& [line, rows] : function.rows) add_edges(rows, is_named);
}

void EdgeCounters::add_edges(const RunsWith& statement, bool is_named) {
  for (const std::vector<PlacedEdge>* edges : {&statement.sure, &statement.doubtful}) {
    for (const PlacedEdge& edge : *edges) {
      const auto counter =
          counters_by_edge_.try_emplace({edge.instance.code, edge.instance.scope, edge.edge}, counter_for(edge))
              .first->second;
      if (!counter) continue;
      Site& site = sites_[{edge.instance.code, counter->probe.instruction}];
      site.is_named |= is_named;
      if (site.counters.emplace(*counter, counter_count_).second) ++counter_count_;
    }
  }
}

Result<void> EdgeCounters::emit_passage(SiteProgram& program, MappedFunction& function, const EdgeProbe& probe,
                                        Label otherwise) {
  const auto passage = passage_of(function, probe);
  return passage ? edge_tests_.emit_test(program, function.image(), *passage, otherwise) : Result<void>();
}

Result<void> EdgeCounters::emit_key(SiteProgram& program, const StackSlot& key, const Place& copy,
                                    std::uint32_t instruction, Label otherwise) const {
  emit_call_key(program, TRY(call_key_at(copy.first->image(), copy.first->position_of(instruction))), key, otherwise);
  program.store_number(frame, key + CallTable::key_size, entered_copies_.at(copy));
  return {};
}

// No return is watched. A call that is not chosen takes the mark of an earlier one in its frame away.
Result<void> EdgeCounters::emit_entry(SiteProgram& program, MappedFunction& function, const Entry& entry) {
  const Label done = program.label();
  TRY(emit_passage(program, function, entry.probe, done));
  if (chooses_calls()) {
    const StackSlot key = program.reserve(key_size);
    TRY(emit_key(program, key, {&function, entry.site.scope}, entry.probe.instruction, done));
    program.call_on_map(BPF_FUNC_map_delete_elem, chosen_.get(), key);
    TRY(emit_condition_at(program, TRY(bare_site(function.image(), entry.site)), condition_, done));
    program.set_map_value(r1, map_.get());
    program.load(r0, r1, 0);
    program.set(r1, most_calls_ - 1);
    program.jump_if_register(BPF_JGT, r0, r1, done);
    program.point(r3, frame, key);
    program.set(r4, BPF_ANY);
    program.call_on_map(BPF_FUNC_map_update_elem, chosen_.get(), key);
  }
  program.set_map_value(r1, map_.get());
  program.increment(r1, 0);
  program.place(done);
  return {};
}

Result<SiteProbe> EdgeCounters::probe_for(const Place& place, const Site& site) {
  MappedFunction& function = *place.first;
  const Position position = function.position_of(place.second);
  SiteProgram program = program_at(workspace_, function.image(), position.address);
  for (const Entry& entry : site.entries) TRY(emit_entry(program, function, entry));
  for (const auto& [counter, number] : site.counters) {
    const Label done = program.label();
    TRY(emit_passage(program, function, counter.probe, done));
    if (counter.scope != none) {
      const StackSlot key = program.reserve(key_size);
      TRY(emit_key(program, key, {&function, counter.scope}, place.second, done));
      program.call_on_map(BPF_FUNC_map_lookup_elem, chosen_.get(), key);
      program.jump_if(BPF_JEQ, r0, 0, done);
    }
    program.set_map_value(r1, map_.get(), number * 8);
    program.increment(r1, 0);
    program.place(done);
  }
  program.leave();
  // Without its entry, no call would be chosen any more, and its lines would seem not to run.
  const bool must_stay = (site.is_named && !counts_once_) || (chooses_calls() && !site.entries.empty());
  return SiteProbe{TRY(hook_at(function.image(), position)), std::move(program), must_stay ? nullptr : &site};
}

Result<void> EdgeCounters::attach(Tracer& tracer, bool allow_missing) {
  map_ = TRY(create_variable(std::size_t{counter_count_} * 8));
  if (chooses_calls()) chosen_ = TRY(create_map(BPF_MAP_TYPE_LRU_HASH, key_size, 8, most_chosen_calls));
  std::vector<SiteProbe> probes;
  std::vector<Site*> owners;
  for (auto& [place, site] : sites_) {
    auto probe = probe_for(place, site);
    if (probe) {
      probes.push_back(std::move(*probe));
      owners.push_back(&site);
      continue;
    }
    Error why = probe.error();
    const bool is_missing = why.kind == ErrorKind::no_data || why.kind == ErrorKind::not_found;
    if (is_missing && entered_copies_.size() > 1 && !allow_missing)
      add_advice(why, Advice{"Leave such copies out with", Control::allow_missing});
    if (!is_missing || !allow_missing) return fail(why);
    warn(workspace_.options(), "{} That copy is left out.", why);
    site.is_blind = true;
  }
  if (chooses_calls()) {
    tracer.when_stopped([this, &tracer] {
      for (const auto& [copy, number] : entered_copies_) {
        if (copy.first->image().is_in_kernel()) tracer.check_following(copy.first->entry().symbol_name);
      }
      return Result<void>();
    });
  }
  tracer.when_dropping([this](const void* owner) { dropped_.insert(owner); });
  if (counts_once_) tracer.while_running([this, &tracer] { drop_finished_probes(tracer); });
  TRY(tracer.attach(TRY(edge_tests_.probes_at_calls(workspace_))));
  for (const auto& [index, why] : TRY(tracer.attach_what_is_taken(probes)).refusals) {
    detail(workspace_.options(), "{}", why);
    owners[index]->is_blind = true;
  }
  return {};
}

Result<void> EdgeCounters::read() {
  counts_.resize(counter_count_);
  return read_variable(map_, counts_.data());
}

bool EdgeCounters::has_seen_all(const Site& site) const {
  return std::ranges::all_of(site.counters, [&](const auto& counter) { return counts_[counter.second] != 0; });
}

// Uprobes go only with all that share their program, which would cost the lines that have not run yet. For kprobes,
// those others are attached anew each time, so that is done less and less often.
void EdgeCounters::drop_finished_probes(Tracer& tracer) {
  if (std::chrono::steady_clock::now() < next_look_ || !read()) return;
  std::vector<const void*> finished;
  for (const auto& [place, site] : sites_) {
    const bool chooses = chooses_calls() && !site.entries.empty();
    const bool has_fired = has_seen_all(site) && (!site.counters.empty() || calls() != 0);
    if (has_fired && !chooses && !site.is_blind && !dropped_.contains(&site) && place.first->image().is_in_kernel())
      finished.push_back(&site);
  }
  tracer.drop(finished);
  if (!finished.empty()) pause_ *= 2;
  next_look_ = std::chrono::steady_clock::now() + pause_;
}

Count EdgeCounters::count_of(const PlacedEdge& edge) const {
  const auto known = counters_by_edge_.find({edge.instance.code, edge.instance.scope, edge.edge});
  if (known == counters_by_edge_.end() || !known->second) return {};
  const Site& site = sites_.at({edge.instance.code, known->second->probe.instruction});
  const std::uint64_t seen = site.is_blind ? 0 : counts_[site.counters.at(*known->second)];
  return site.is_blind || dropped_.contains(&site) ? Count{.at_least = seen} : Count::exactly(seen);
}

std::vector<std::string> EdgeCounters::thinned_functions() const {
  std::vector<std::string> names;
  for (const auto& [place, site] : sites_) {
    if (dropped_.contains(&site) && (!counts_once_ || !has_seen_all(site)))
      names.push_back(place.first->entry().symbol_name);
  }
  sort_unique(names);
  return names;
}

bool EdgeCounters::has_dropped_entries() const {
  return std::ranges::any_of(
      sites_, [&](const auto& one) { return !one.second.entries.empty() && dropped_.contains(&one.second); });
}

}  // namespace probeline
