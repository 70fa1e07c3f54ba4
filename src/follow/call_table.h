// The calls that are under way, in a map. A call is known by its owner and its frame's address (the CFA): recursion and
// interrupts have other frames, and neither changes when a task moves to another CPU.
#pragma once

#include "resolve/open_image.h"
#include "statements/mapped_function.h"
#include "trace/tracer.h"

namespace probeline {

struct CallKey {
  enum class Owner {
    task,
    process,    ///< A coroutine may go on in another thread, on the same stack.
    goroutine,  ///< Its stack moves as it grows, so the frame is counted from the top.
  };
  Owner owner = Owner::task;
  Expression frame_address;
};

CallKey::Owner owner_of_calls(const Image& image, const Symbol& function);
CallKey call_key_at_entry(CallKey::Owner owner);
/// Once a function has returned, the stack pointer is what its CFA was.
inline CallKey call_key_at_return(CallKey::Owner owner) { return {owner, read_register(host_arch().stack_pointer)}; }
Result<CallKey> call_key_at(OpenImage& image, const Position& position);
/// Without call frame information, this one finds the frame from the instructions.
Result<CallKey> call_key_at(const MappedFunction& function, std::uint32_t instruction);

/// Writes the key into `CallTable::key_size` bytes of the stack.
void emit_call_key(bpf::SiteProgram& program, const CallKey& key, std::int64_t slot, bpf::Label on_fault);

/// One of the probes that see the calls of a function end.
struct Exit {
  bpf::Hook hook;
  CallKey::Owner owner = CallKey::Owner::task;
  bool is_on_return_instruction = false;
  /// It is in a tail callee or in a caller, where other calls than the function's end too.
  bool is_shared = false;
  std::optional<std::uint32_t> instruction;  ///< It is set for the function's own return instruction.
  std::uint64_t attached_ns = 0;             ///< If later than the entry. Older calls may have ended unseen.
};

class CallTable {
 public:
  /// Each call gets `payload_size` bytes, which start as zeros.
  static Result<CallTable> create(const Tracer& tracer, std::uint32_t payload_size, std::size_t capacity,
                                  LossCause if_full = LossCause::too_many_calls);

  // These point `record` at the call's payload, or jump, and give the place of its key on the stack. One that finds no
  // room is counted as lost.
  std::int64_t emit_enter(bpf::SiteProgram& program, const CallKey& key, bool has_shared_exits,
                          bpf::Label otherwise) const;
  std::int64_t emit_find(bpf::SiteProgram& program, const CallKey& key, bpf::Label otherwise) const;
  std::int64_t emit_find_ending(bpf::SiteProgram& program, const Exit& exit, bpf::Label otherwise) const;

  /// Finds the call whose key is on the stack already.
  void emit_lookup(bpf::Assembler& program, std::int64_t key, bpf::Label otherwise) const;
  static constexpr std::int64_t key_size = 16;

  /// These are about the call that was found last.
  static void emit_entry_time(bpf::Assembler& program, bpf::Register into);
  void emit_forget(bpf::Assembler& program, std::int64_t key) const;

  /// The calls that were entered and never forgotten.
  Result<std::uint64_t> unfinished() const;
  /// The unfinished calls whose frame a later call has taken. The rest are still in the table.
  Result<std::uint64_t> replaced() const;
  void each_payload(const std::function<void(Bytes)>& visit) const;
  Result<void> clear() const;

 private:
  CallTable(const Tracer& tracer, std::size_t value_size) : tracer_(&tracer), value_size_(value_size) {}
  void emit_insert(bpf::Assembler& program, std::int64_t key, std::uint64_t flags) const;

  const Tracer* tracer_;
  std::size_t value_size_;
  LossCause if_full_ = LossCause::too_many_calls;
  Descriptor calls_, blank_, replaced_;
};

}  // namespace probeline
