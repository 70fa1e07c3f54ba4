// What tells one call from every other that is under way: its task, and its frame's address (the CFA). Recursion and
// interrupts have other frames, and neither changes when a task moves to another CPU.
#pragma once

#include "resolve/resolver.h"
#include "trace/site_program.h"

namespace probeline {

inline constexpr std::size_t call_key_size = 16;

Result<Expression> frame_address_at(Resolver& resolver, const Position& position);
/// Once a function has returned, the stack pointer is what its CFA was.
inline Expression frame_address_at_return() { return read_register(host_arch().stack_pointer); }
Expression frame_address_at_entry();

void emit_call_key(bpf::SiteProgram& program, const Expression& frame_address, bpf::Mark on_fault);
/// With the key on the stack. An update takes its value in r3 and its flags in r4. The result is in r0.
void emit_map_call(bpf::Assembler& program, bpf_func_id operation, int map);

}  // namespace probeline
