#include "trace/relay.h"

#include "bpf/objects.h"

namespace probeline {

Result<Relay> Relay::create(std::span<const bpf::SiteProbe> probes, const bpf::Batch& batch, Tail tail) {
  Relay relay;
  relay.marks_ = TRY(bpf::create_map(BPF_MAP_TYPE_PERCPU_ARRAY, 4, 8, 1));
  for (const std::size_t index : batch) relay.probes.push_back(probes[index]);
  relay.tail = std::move(tail);
  return relay;
}

void Relay::emit_find_mark(bpf::Assembler& program, bpf::Label otherwise) const {
  const bpf::StackSlot key = program.reserve(8);
  program.store_number(bpf::frame, key, 0);
  program.call_on_map(BPF_FUNC_map_lookup_elem, marks_.get(), key);
  program.jump_if(BPF_JEQ, bpf::r0, 0, otherwise);
}

void Relay::emit_test(bpf::Assembler& program, bpf::Label if_taken) const {
  emit_find_mark(program, if_taken);
  program.load(bpf::r1, bpf::r0, 0);
  program.store_number(bpf::r0, 0, 0);
  program.jump_if(BPF_JNE, bpf::r1, 0, if_taken);
}

void Relay::emit_take(bpf::Assembler& program) const {
  const bpf::Label done = program.label();
  emit_find_mark(program, done);
  program.store_number(bpf::r0, 0, 1);
  program.place(done);
}

}  // namespace probeline
