#include "follow/call_clock.h"

#include "follow/call_outcome.h"
#include "follow/system_calls.h"
#include "trace/task_ids.h"

namespace probeline {
namespace {

// Any other word is a time.
constexpr std::int32_t never_seen = 0, in_ledger = 1, between_calls = CallClock::was_not_entered, in_other_call = 3;

}  // namespace

Result<CallClock> CallClock::for_slow_calls(std::uint64_t slow_ns) {
  CallClock clock;
  clock.slow_ns_ = slow_ns;
  clock.words_ = TRY(create_array_by_thread(8));
  return clock;
}

Result<CallClock> CallClock::for_failures(const std::string& system_call, const WantedReturn& errors) {
  CallClock clock = TRY(for_slow_calls(0));
  clock.system_call_ = system_call;
  clock.errors_ = errors;
  return clock;
}

// Asking the task whether it is a 32-bit one would cost more than all the rest, so that is left to the ledger.
void CallClock::emit_start_of_named_call(bpf::Assembler& program, bpf::Label done) const {
  using namespace bpf;
  constexpr std::int64_t number_in_context = 8;
  const SystemCallRules& rules = *host_arch().kernel.system_calls;
  const Label is_native = program.label(), may_be_compat = program.label();
  program.load(r0, context, number_in_context, BPF_W);
  program.compute_with(BPF_AND, r0, ~rules.ignored_number_bits);
  for (const std::int32_t number : host_system_calls().numbers_of(system_call_, false))
    program.jump_if(BPF_JEQ, r0, number, is_native);
  for (const std::int32_t number : host_system_calls().numbers_of(system_call_, true))
    program.jump_if(BPF_JEQ, r0, number, may_be_compat);
  for (const Multiplexer& multiplexer : rules.multiplexers)
    program.jump_if(BPF_JEQ, r0, multiplexer.number, may_be_compat);
  program.store_number(saved, 0, in_other_call);
  program.jump(done);
  for (const bool is_odd : {false, true}) {
    program.place(is_odd ? may_be_compat : is_native);
    program.call(BPF_FUNC_ktime_get_ns);
    is_odd ? program.compute_with(BPF_OR, r0, 1) : program.compute_with(BPF_AND, r0, ~1);
    program.store(saved, 0, r0);
    program.jump(done);
  }
}

void CallClock::emit_find_word(bpf::Assembler& program, bpf::Label otherwise) const {
  using namespace bpf;
  const StackSlot key = program.reserve(8);
  program.call(BPF_FUNC_get_current_pid_tgid);
  program.store(frame, key, r0, BPF_W);
  program.call_on_map(BPF_FUNC_map_lookup_elem, words_.get(), key);
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
}

void CallClock::emit_start(bpf::Assembler& program, bpf::Label done) const {
  using namespace bpf;
  const Label is_for_ledger = program.label();
  emit_find_word(program, is_for_ledger);
  program.move(saved, r0);
  program.load(r0, saved, 0);
  program.jump_if(BPF_JEQ, r0, in_ledger, is_for_ledger);
  if (errors_) {
    emit_start_of_named_call(program, done);
  } else {
    program.call(BPF_FUNC_ktime_get_ns);
    program.store(saved, 0, r0);
    program.jump(done);
  }
  program.place(is_for_ledger);
}

void CallClock::emit_end(bpf::Assembler& program, std::int64_t result, bpf::Label done) const {
  using namespace bpf;
  const Label has_no_start = program.label(), is_timed = program.label(), is_for_ledger = program.label();
  emit_find_word(program, has_no_start);
  program.load(saved, r0, 0);
  program.jump_if(BPF_JEQ, saved, in_ledger, has_no_start);
  program.store_number(r0, 0, between_calls);
  program.jump_if(BPF_JEQ, saved, never_seen, has_no_start);
  program.jump_if(BPF_JEQ, saved, in_other_call, done);
  // A seccomp filter has denied it, which takes no time.
  if (!errors_) program.jump_if(BPF_JEQ, saved, between_calls, done);
  program.load(r0, context, result);
  program.jump_if(BPF_JSGE, r0, 0, errors_ ? done : is_timed);
  for (const std::int32_t code : results_of_interruptions) program.jump_if(BPF_JEQ, r0, code, is_for_ledger);
  program.place(is_timed);
  if (errors_) {
    errors_->is_any_error ? program.jump_if(BPF_JSLT, r0, 0, is_for_ledger)
                          : program.jump_if(BPF_JEQ, r0, static_cast<std::int32_t>(errors_->value), is_for_ledger);
  } else {
    program.call(BPF_FUNC_ktime_get_ns);
    program.compute(BPF_SUB, r0, saved);
    program.set(r1, slow_ns_);
    program.jump_if_register(BPF_JGT, r0, r1, is_for_ledger);
  }
  program.jump(done);
  program.place(has_no_start);
  program.set(saved, 0);
  program.place(is_for_ledger);
}

void CallClock::emit_set(bpf::Assembler& program, std::int32_t word) const {
  const bpf::Label done = program.label();
  emit_find_word(program, done);
  program.store_number(bpf::r0, 0, word);
  program.place(done);
}

void CallClock::emit_hand_over(bpf::Assembler& program) const { emit_set(program, in_ledger); }
void CallClock::emit_forget_task(bpf::Assembler& program) const { emit_set(program, never_seen); }

void CallClock::emit_jump_if_clocked(bpf::Assembler& program, bpf::Label to) const {
  const bpf::Label has_no_word = program.label();
  emit_find_word(program, has_no_word);
  program.load(bpf::r0, bpf::r0, 0);
  program.jump_if(BPF_JGT, bpf::r0, in_other_call, to);
  program.place(has_no_word);
}

std::optional<std::uint64_t> CallClock::start_of_call(int tid) const {
  std::uint64_t word = 0;
  return bpf::read_entry(words_, &tid, &word) && word > in_other_call ? std::optional(word) : std::nullopt;
}

}  // namespace probeline
