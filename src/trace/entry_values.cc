#include "trace/entry_values.h"

#include "bpf/objects.h"
#include "trace/hooks.h"

namespace probeline {

// Nothing is removed at a return, which would take a third probe: a later call in the same place overwrites the entry.
int EntryValues::map() {
  constexpr std::size_t most_calls = 16384;
  if (!map_)
    map_ = bpf::create_map(BPF_MAP_TYPE_LRU_HASH, bpf::SiteProgram::entry_key_size,
                           8 * host_arch().argument_registers.size(), most_calls);
  return map_ ? map_->get() : -1;
}

/// A `.cold` part has a symbol of its own, but no entry.
Position EntryValues::entry_of(OpenImage& image, const Position& position) {
  const bool is_cold = position.real != none && is_cold_symbol(image.symbols().name(*position.symbol));
  const Symbol* whole = is_cold ? image.symbols().function_at(position.unit->scopes[position.real].entry) : nullptr;
  return image.locate_in(position.unit, (whole != nullptr ? whole : position.symbol)->address).value_or(position);
}

void EntryValues::offer(bpf::SiteProgram& program, OpenImage& image, const Position& position) {
  if (!functions_.contains(position.symbol))
    functions_.emplace(position.symbol, Function{&image, entry_of(image, position), count_of(functions_)});
  program.share_entry_values([this] { return map(); }, functions_.at(position.symbol).number);
}

Result<void> EntryValues::note_use(const bpf::SiteProgram& program, const Position& position) {
  if (!program.takes_entry_values()) return {};
  if (!map_) return fail(map_.error());
  functions_.at(position.symbol).is_used = true;
  return {};
}

Result<std::vector<bpf::SiteProbe>> EntryValues::probes(Workspace& workspace) const {
  std::vector<bpf::SiteProbe> probes;
  for (const auto& [symbol, function] : functions_) {
    if (!function.is_used) continue;
    bpf::SiteProgram program = program_at(workspace, *function.image, function.entry.address);
    program.share_entry_values([this] { return map_->get(); }, function.number);
    program.keep_entry_values();
    program.leave();
    probes.push_back({TRY(hook_at(*function.image, function.entry)), std::move(program)});
  }
  return probes;
}

}  // namespace probeline
