#include "bpf/batch.h"

#include <algorithm>
#include <set>

#include "base/file.h"

namespace probeline::bpf {
namespace {

constexpr std::uint64_t page_mask = 0xfff;
constexpr std::size_t most_kprobes = 256;  ///< Removing them takes seconds, with no sign of progress.
constexpr std::size_t most_uprobes = 1024;

/// A jump reaches 32767 instructions, and the dispatch takes some. A JIT that is hardened against root too turns each
/// with a constant into three or four. Only the first network namespace shows whether it is.
std::size_t most_instructions() {
  const std::string hardening = read_file("/proc/sys/net/core/bpf_jit_harden").value_or("2");
  return hardening.starts_with('2') ? 7000 : 28000;
}

struct OpenBatch {
  Batch probes;
  std::set<std::uint64_t> keys;
  std::size_t instructions = 0;
};

using Entries = std::span<const std::pair<std::uint64_t, Label>>;

void emit_search(Assembler& program, Entries entries, Label if_none) {
  if (entries.size() <= 4) {
    for (const auto& [key, body] : entries) program.jump_if(BPF_JEQ, r0, static_cast<std::int32_t>(key), body);
    return program.jump(if_none);
  }
  const std::size_t middle = entries.size() / 2;
  const Label is_high = program.label();
  program.jump_if(BPF_JGE, r0, static_cast<std::int32_t>(entries[middle].first), is_high);
  emit_search(program, entries.first(middle), if_none);
  program.place(is_high);
  emit_search(program, entries.subspan(middle), if_none);
}

}  // namespace

std::vector<std::uint64_t> keys_of(const SiteProbe& probe) {
  const Hook& hook = probe.hook;
  if (hook.is_return) return {};
  if (hook.is_user) return {hook.offset & page_mask};
  if (hook.image == nullptr) return {};
  std::uint64_t address = hook.address.value;
  if (hook.image->kind == Image::Kind::module) {
    const auto placed = probe.body.placer() ? probe.body.placer()(*hook.image, hook.address) : fail(Error());
    if (!placed) return {};
    address = placed->value;
  }
  const KernelRules& rules = host_arch().kernel;
  std::vector<std::uint64_t> keys{(address + rules.probe_overshoot) & page_mask};
  if (hook.starts_function && rules.skipped_landing_pad != 0)
    keys.push_back((keys.front() + rules.skipped_landing_pad) & page_mask);
  return keys;
}

std::vector<Batch> group_into_batches(std::span<const SiteProbe> probes) {
  const std::size_t room = most_instructions();
  // To drop one probe, the rest of its batch is attached anew. Of thousands, that should be few.
  const std::size_t most_probes = probes.size() > 1024 ? 32 : SIZE_MAX;
  std::vector<OpenBatch> open;
  for (std::size_t index = 0; index < probes.size(); ++index) {
    const SiteProbe& probe = probes[index];
    const std::vector<std::uint64_t> keys = keys_of(probe);
    auto batch = std::ranges::find_if(open, [&](const OpenBatch& one) {
      const Hook& first = probes[one.probes.front()].hook;
      return !keys.empty() && !one.keys.empty() && first.is_user == probe.hook.is_user &&
             (!first.is_user || first.name == probe.hook.name) &&
             one.probes.size() < std::min(first.is_user ? most_uprobes : most_kprobes, most_probes) &&
             one.instructions + probe.body.size() < room &&
             std::ranges::none_of(keys, [&](std::uint64_t key) { return one.keys.contains(key); });
    });
    if (batch == open.end()) batch = open.emplace(batch);
    batch->probes.push_back(index);
    batch->keys.insert(keys.begin(), keys.end());
    batch->instructions += probe.body.size();
  }
  std::vector<Batch> batches;
  for (OpenBatch& batch : open) batches.push_back(std::move(batch.probes));
  return batches;
}

void emit_dispatch(SiteProgram& program, std::span<const SiteProbe> probes, const Batch& batch, Label if_none) {
  program.move(r1, context);
  if (batch.size() == 1) return program.append(probes[batch.front()].body);

  std::vector<Label> bodies;
  std::vector<std::pair<std::uint64_t, Label>> entries;
  for (const std::size_t index : batch) {
    bodies.push_back(program.label());
    for (const std::uint64_t key : keys_of(probes[index])) entries.emplace_back(key, bodies.back());
  }
  std::ranges::sort(entries, {}, &std::pair<std::uint64_t, Label>::first);
  program.load(r0, context, host_arch().saved_instruction_pointer);
  program.compute_with(BPF_AND, r0, page_mask);
  emit_search(program, entries, if_none);

  const Label end = program.label();
  for (std::size_t place = 0; place < batch.size(); ++place) {
    program.place(bodies[place]);
    program.append(probes[batch[place]].body);
    program.jump(end);
  }
  program.place(end);
}

}  // namespace probeline::bpf
