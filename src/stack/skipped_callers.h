// A kernel that unwinds by frame pointers skips the caller of a function that has no frame record: a leaf, or any
// function in its prologue or epilogue. The return address is then still in the link register, or near the top of the
// stack.
#pragma once

#include <array>
#include <map>

#include "bpf/site_program.h"
#include "session/workspace.h"

namespace probeline {

/// The words from the stack pointer on or, where there is a link register, that alone.
using StackTop = std::array<std::uint64_t, 8>;

/// Copies it to `record + offset`, in a program whose context has the registers.
void emit_stack_top(bpf::SiteProgram& program, std::int64_t offset);

class SkippedCallers {
 public:
  explicit SkippedCallers(Workspace& workspace) : workspace_(&workspace) {}

  /// Whether the kernel skips the caller of the function that is about to run the instruction that holds an address.
  bool is_skipped_at(RuntimeAddress address) { return word_at(address).has_value(); }
  /// Adds that caller to a stack that starts at that instruction. False if it is skipped and `top` lacks it too.
  bool restore(std::vector<RuntimeAddress>& stack, RuntimeAddress address, const StackTop& top);

 private:
  /// The return address's place in a `StackTop`, if the kernel skips it.
  std::optional<std::size_t> word_at(RuntimeAddress address);
  bool is_return_trampoline(RuntimeAddress address);

  Workspace* workspace_;
  std::map<RuntimeAddress, std::optional<std::size_t>> words_;
};

}  // namespace probeline
