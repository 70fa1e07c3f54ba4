// Conditions, evaluated in the kernel.
#pragma once

#include <functional>

#include "spec/condition.h"
#include "trace/reading_program.h"

namespace probeline {

/// What a name in a condition means at the site.
using TermReader = std::function<Result<Reading>(const Argument&)>;

/// Falls through if the condition holds. A comparison with memory that cannot be read does not hold.
Result<void> emit_condition(bpf::SiteProgram& program, const Condition& condition, const TermReader& read,
                            bpf::Label otherwise);

/// Falls through if `r0 RELATION r1`.
void emit_relation(bpf::Assembler& program, Relation relation, bool is_signed, bpf::Label otherwise);
/// Falls through if the task has this name, as far as the kernel keeps one.
void emit_comm_test(bpf::Assembler& program, std::string_view comm, bpf::Label otherwise);

}  // namespace probeline
