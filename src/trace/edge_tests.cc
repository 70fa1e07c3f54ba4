#include "trace/edge_tests.h"

#include "bpf/objects.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_open_calls = 16384;
constexpr std::size_t key_size = 24;

/// The stack pointer is the same before a call and after it. A coroutine may come back in another thread.
void emit_key(SiteProgram& program, const StackSlot& key, std::size_t test) {
  program.call(program.is_user() ? BPF_FUNC_get_current_pid_tgid : BPF_FUNC_get_current_task);
  if (program.is_user()) program.compute_with(BPF_RSH, r0, 32);
  program.store(frame, key, r0);
  program.load(r0, context, host_arch().saved_registers[host_arch().stack_pointer]);
  program.store(frame, key + 8, r0);
  program.store_number(frame, key + 16, static_cast<std::int32_t>(test));
}

}  // namespace

Result<void> EdgeTests::emit_test(SiteProgram& program, OpenImage& image, const Passage& passage, Label otherwise) {
  if (!passage.call) {
    program.evaluate_resident(passage.guard, otherwise);
    program.jump_if(BPF_JEQ, r0, 0, otherwise);
    return {};
  }
  // A call that never returns leaves its note behind, until the room is needed.
  if (!notes_) notes_ = TRY(create_map(BPF_MAP_TYPE_LRU_HASH, key_size, 8, most_open_calls));
  const StackSlot key = program.reserve(key_size);
  emit_key(program, key, calls_.size());
  calls_.push_back({&image, *passage.call});
  program.call_on_map(BPF_FUNC_map_delete_elem, notes_.get(), key);
  program.jump_if(BPF_JNE, r0, 0, otherwise);
  return {};
}

Result<std::vector<SiteProbe>> EdgeTests::probes_at_calls(Workspace& workspace) const {
  std::vector<SiteProbe> probes;
  for (const auto& [image, call] : calls_) {
    SiteProgram program = program_at(workspace, *image, call);
    {
      const StackSlot key = program.reserve(key_size);
      emit_key(program, key, probes.size());
      program.point(r3, frame, key);
      program.set(r4, BPF_ANY);
      program.call_on_map(BPF_FUNC_map_update_elem, notes_.get(), key);
    }
    program.leave();
    probes.push_back({TRY(hook_at(*image, TRY(image->locate(call)))), std::move(program)});
  }
  return probes;
}

}  // namespace probeline
