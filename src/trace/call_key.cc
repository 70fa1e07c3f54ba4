#include "trace/call_key.h"

#include "resolve/machine_state.h"

namespace probeline {

Expression frame_address_at_entry() { return plus(frame_address_at_return(), &host_arch() == &x86_64 ? 8 : 0); }

Result<Expression> frame_address_at(Resolver& resolver, const Position& position) {
  if (position.is_at_entry()) return frame_address_at_entry();
  auto address = MachineState(resolver, position, nullptr).call_frame_address();
  if (!address)
    return fail(ENODATA, "No call frame information covers {}, so its calls cannot be told apart.",
                position.symbol_name);
  return address;
}

void emit_call_key(bpf::SiteProgram& program, const Expression& frame_address, bpf::Mark on_fault) {
  using namespace bpf;
  program.evaluate(frame_address, on_fault);
  program.store(frame, stack::key + 8, r0);
  program.call(BPF_FUNC_get_current_task);
  program.store(frame, stack::key, r0);
}

void emit_map_call(bpf::Assembler& program, bpf_func_id operation, int map) {
  using namespace bpf;
  program.set_map(r1, map);
  program.point(r2, frame, stack::key);
  program.call(operation);
}

}  // namespace probeline
