#include "follow/call_clock.h"

#include "follow/call_outcome.h"
#include "trace/task_ids.h"

namespace probeline {
namespace {

// Any other word is a time.
constexpr std::int32_t never_seen = 0, in_ledger = 1, between_calls = 2;

}  // namespace

Result<CallClock> CallClock::create(std::uint64_t slow_ns) {
  CallClock clock;
  clock.slow_ns_ = slow_ns;
  clock.words_ = TRY(create_array_by_thread(8));
  return clock;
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
  program.call(BPF_FUNC_ktime_get_ns);
  program.store(saved, 0, r0);
  program.jump(done);
  program.place(is_for_ledger);
}

void CallClock::emit_end(bpf::Assembler& program, std::int64_t result, bpf::Label done) const {
  using namespace bpf;
  const Label has_no_start = program.label(), is_for_ledger = program.label();
  emit_find_word(program, has_no_start);
  program.load(saved, r0, 0);
  program.jump_if(BPF_JEQ, saved, in_ledger, has_no_start);
  program.store_number(r0, 0, between_calls);
  program.jump_if(BPF_JEQ, saved, never_seen, has_no_start);
  program.jump_if(BPF_JEQ, saved, between_calls, done);  // A seccomp filter has denied it, which takes no time.
  program.load(r0, context, result);
  for (const std::int32_t code : results_of_interruptions) program.jump_if(BPF_JEQ, r0, code, is_for_ledger);
  program.call(BPF_FUNC_ktime_get_ns);
  program.compute(BPF_SUB, r0, saved);
  program.set(r1, slow_ns_);
  program.jump_if_register(BPF_JGT, r0, r1, is_for_ledger);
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

std::optional<std::uint64_t> CallClock::start_of_call(int tid) const {
  std::uint64_t word = 0;
  return bpf::read_entry(words_, &tid, &word) && word > between_calls ? std::optional(word) : std::nullopt;
}

}  // namespace probeline
