// The stacks in a hit's record: the kernel's return addresses, and a copy of the user stack to unwind later.
#pragma once

#include "bpf/site_program.h"
#include "probeline/stack.h"
#include "stack/skipped_callers.h"
#include "stack/snapshot.h"

namespace probeline {

class StackRecord {
 public:
  /// Takes its place from `size` on.
  StackRecord(const StackFeatures& features, bool is_user_probe, std::uint32_t& size);

  /// The context of a tracepoint has no registers.
  void emit(bpf::SiteProgram& program, bool has_registers = true) const;
  std::vector<RuntimeAddress> kernel_addresses(Bytes record) const;
  /// Nothing without a kernel stack, or without registers.
  std::optional<StackTop> kernel_top(Bytes record) const;
  /// Nothing for a kernel thread. It refers to the record's bytes.
  std::optional<Snapshot> user_snapshot(Bytes record) const;

 private:
  void emit_user(bpf::SiteProgram& program) const;

  std::optional<std::uint32_t> kernel_, user_;
};

}  // namespace probeline
