// Keeps the events of each call that is under way in the kernel, with those of its callees. Only a call that turns out
// to be wanted leaves the kernel, unless it is so long that its journal has to go in parts.
#pragma once

#include <algorithm>
#include <map>

#include "follow/exit_watch.h"
#include "follow/wanted_calls.h"
#include "stack/skipped_callers.h"

namespace probeline {

/// Each event starts with this.
struct EventHeader {
  std::uint32_t site;
  std::uint16_t branches;  ///< At a conditional branch, 1 if it is taken.
  std::uint16_t is_marked;
  std::uint64_t frame;       ///< The CFA.
  std::uint64_t value;       ///< The site says what this is.
  std::uint64_t time_ns;     ///< This and the next are set only if the journal is timed.
  std::uint64_t off_cpu_ns;  ///< It counts from the start of the call, or of an outer one.
};

/// What a site adds to the journal.
struct EventLayout {
  std::uint32_t site = 0;
  Expression value;
  Expression branches;
  Expression marks;  ///< Where this is not zero, the event marks its call as wanted.
  std::vector<Reading> readings;
  std::uint32_t registers_at = 0;  ///< The offset of a copy of the saved registers, or 0 for none.
  std::uint32_t size = sizeof(EventHeader);
  std::optional<Reading> output;  ///< A root's exit reads the argument that the call has filled.
};

/// The size of that copy of the registers.
inline std::uint32_t size_of_registers(const Arch& arch) { return std::ranges::max(arch.saved_registers) + 8U; }

class Journal {
 public:
  static constexpr std::uint32_t largest_event = 2048;

  /// The sites of the events that hold a stack: its size in bytes is their value, and its addresses follow.
  enum StackSite : std::uint32_t { sleep, sample, stack_site_count };
  static constexpr std::uint32_t stack_top_at = sizeof(EventHeader) + 8 * 48;  ///< A sample ends with its `StackTop`.
  static constexpr std::uint32_t stack_event_size = stack_top_at + sizeof(StackTop);

  struct Features {
    bool has_callees = false;
    bool has_registers = false;
    bool is_timed = false;
    /// Unless 0, a task's kernel stack is an event whenever it leaves the CPU, and this often while it runs.
    std::uint64_t sample_period_ns = 0;
    /// The ledger reports the calls, so a journal that is lost costs only a path. It leaves room for the ledger.
    bool has_ledger = false;
  };
  static Result<std::unique_ptr<Journal>> create(Tracer& tracer, Features features);
  const CallTable& calls() const { return calls_; }
  /// Forgets all calls, before another run of a command.
  Result<void> clear() const;

  /// Starts the journal of a call that was just entered into `calls`, with its key at that place on the stack.
  void emit_begin(bpf::SiteProgram& program, std::int64_t key) const;
  // Each of these finds a journal, or jumps.
  void emit_find(bpf::SiteProgram& program, const CallKey& key, bpf::Label otherwise) const;
  /// A callee's events go into the journal of the task's innermost call.
  void emit_find_for_task(bpf::Assembler& program, bpf::Label otherwise) const;

  /// Adds an event to the journal that was found. `emit_flush` has to follow.
  void emit_event(bpf::SiteProgram& program, const EventLayout& layout, const Expression& frame_address,
                  bpf::Label otherwise) const;
  /// Copies the output's place from a root's entry, whose event may have left the kernel before the output is read.
  static void emit_keep_output(bpf::Assembler& program, const EventLayout& entry);
  void emit_flush(bpf::Assembler& program) const;
  static void emit_mark_test(bpf::Assembler& program, bpf::Label otherwise);

  /// Adds the last event, and sends the journal if `emit_test` falls through. That may use every register.
  void emit_end(bpf::SiteProgram& program, const Exit& exit, const EventLayout& layout,
                const std::function<void(bpf::Label otherwise)>& emit_test, bpf::Label done) const;

  /// One message of the ring buffer.
  struct Part {
    enum class Kind : std::uint32_t { more_follows, last, unwanted };

    explicit Part(const Record& record);
    Kind kind;
    std::uint32_t number;
    Bytes events;
  };

 private:
  Journal(Tracer& tracer, Features features, CallTable calls)
      : tracer_(tracer), features_(features), calls_(std::move(calls)) {}
  Result<void> watch_scheduler();
  Result<void> start_sampling();
  void emit_stack(bpf::SiteProgram& program, StackSite site) const;
  void emit_room(bpf::Assembler& program, std::uint32_t size, bpf::Label otherwise) const;
  void emit_send(bpf::Assembler& program, Part::Kind kind) const;
  void emit_leave_task(bpf::Assembler& program) const;

  Tracer& tracer_;
  Features features_;
  CallTable calls_;
  Descriptor tasks_;  ///< It exists only with callees or times.
  std::vector<bpf::Attachment> helpers_;
};

}  // namespace probeline
