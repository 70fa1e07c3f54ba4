#include "follow/ledger.h"

#include "base/cursor.h"
#include "trace/hooks.h"
#include "trace/task_ids.h"

namespace probeline {
namespace {

using namespace bpf;
using Start = CallOutcome::Start;
using End = CallOutcome::End;

constexpr std::string_view system_call_group = "raw_syscalls";
constexpr std::int64_t result_in_record = 16;  // This is where the perf event of sys_exit has it.
constexpr std::size_t most_ledger_calls = 16384;
constexpr std::size_t most_suspended_calls = 4096;
constexpr std::size_t most_seen_tasks = 32768;

/// The value of both tables, and the start of each record. The call's arguments may follow in a record.
struct LedgerEntry {
  RecordHeader header;
  std::int64_t number;
  std::uint64_t is_compat;
  Start start;
  End end;
  std::int64_t result;
  std::uint64_t stack_pointer, return_address;  ///< The program's.
  std::uint64_t part_start_ns, end_ns;
  std::uint64_t restarts;
  std::uint64_t is_filtered_out;
  std::uint64_t has_arguments;
};

/// This follows the entry, in the record of a call that has its arguments.
struct ArgumentWords {
  std::uint64_t saved_registers;
  std::array<std::uint64_t, 6> words;
};

const SystemCallRules& rules() { return *host_arch().kernel.system_calls; }
Expression saved_word(std::uint64_t offset, std::uint64_t size) {
  return load(plus(leaf(Operation::tracepoint_argument, 0), offset), size);
}
Expression saved_stack_pointer() { return saved_word(host_arch().saved_registers[host_arch().stack_pointer], 8); }
Expression saved_return_address() { return saved_word(host_arch().saved_instruction_pointer, 8); }
Expression saved_number() { return extract(saved_word(rules().saved_number, 4), 0, 32, true); }
Expression exit_result() { return leaf(Operation::tracepoint_argument, 1); }
Expression thread_flag(ThreadFlag flag) {
  return extract(load(plus(current_task(), flag.offset), 4), flag.bit, 1, false);
}

}  // namespace

/// Writes one program. That works on a copy of the task's entry, on its stack.
class Ledger::Writer {
 public:
  /// With a `group`, the tracepoint is one whose program may be put on its perf event.
  Writer(Ledger& ledger, const char* tracepoint, std::string_view group = {})
      : ledger_(ledger),
        wanted_(ledger.plan_.wanted),
        tracepoint_(tracepoint),
        event_(group.empty() ? std::nullopt : unpreemptible_event(fmt::format("{}/{}", group, tracepoint))) {
    program_.set_context(SiteProgram::Context::system_call);
    ledger.tracer_.emit_switch_test(program_, done_);
    if (ledger.clock_ && group == system_call_group) emit_clock();
    program_.call(BPF_FUNC_get_current_task);
    program_.store(frame, key_, r0);
    if (event_ && group == system_call_group) emit_raw_arguments();
  }

  Result<void> attach() {
    program_.place(done_);
    program_.leave(1);
    ledger_.tracer_.keep(
        TRY(event_ ? attach_to_event(*event_, program_) : attach_to_tracepoint(tracepoint_, program_)));
    return {};
  }

  void lay_out_arguments() {
    ledger_.record_size_ = sizeof(LedgerEntry) + sizeof(ArgumentWords);
    if (ledger_.plan_.entry != nullptr) ledger_.arguments_ = ledger_.plan_.entry->arguments;
    for (Reading& argument : ledger_.arguments_)
      lay_out_within(Journal::largest_event, argument, program_, ledger_.record_size_);
    if (ledger_.plan_.task_state != nullptr) ledger_.record_size_ += ledger_.plan_.task_state->size();
  }

  Result<void> write_enter() {
    const Label is_new = program_.label();
    const Label is_no_restart = program_.label();
    emit_fetch(ledger_.calls_, is_new);
    jump_unless(offsetof(LedgerEntry, end), End::interrupted, is_no_restart);
    jump_if(offsetof(LedgerEntry, result), -EINTR, is_no_restart);
    program_.evaluate(saved_stack_pointer(), is_no_restart);
    get(r1, offsetof(LedgerEntry, stack_pointer));
    program_.jump_if_register(BPF_JNE, r0, r1, is_no_restart);
    set(offsetof(LedgerEntry, end), End::pending);
    set_to_now(offsetof(LedgerEntry, part_start_ns));
    get(r0, offsetof(LedgerEntry, restarts));
    program_.compute_with(BPF_ADD, r0, 1);
    put(offsetof(LedgerEntry, restarts), r0);
    emit_keep();
    program_.jump(done_);

    program_.place(is_no_restart);
    emit_settle_earlier_call();
    program_.place(is_new);
    TRY(emit_new_entry(false));
    emit_keep();
    return {};
  }

  Result<void> write_exit() {
    const Label has_no_entry = program_.label();
    const Label has_entry = program_.label();
    const Label is_sigreturn = program_.label();
    if (ledger_.clock_) {
      const Label is_not_clocked = program_.label();
      TRY(emit_clocked_entry(is_not_clocked));
      program_.jump(has_entry);
      program_.place(is_not_clocked);
    }
    emit_fetch(ledger_.calls_, has_no_entry);
    jump_if(offsetof(LedgerEntry, end), End::pending, has_entry);
    emit_settle_earlier_call();
    program_.place(has_no_entry);
    program_.evaluate(saved_number(), done_);
    program_.jump_if(BPF_JEQ, r0, -1, is_sigreturn);
    TRY(emit_new_entry(true));

    program_.place(has_entry);
    emit_delete(ledger_.calls_);
    jump_unless(offsetof(LedgerEntry, is_filtered_out), 0, done_);
    emit_end();
    program_.jump(done_);

    program_.place(is_sigreturn);
    emit_resume();
    return {};
  }

  /// The third argument is the signal's `sigaction`, which starts with the handler. SIG_DFL is 0 and SIG_IGN 1.
  void write_signal() {
    emit_fetch(ledger_.calls_, done_);
    jump_unless(offsetof(LedgerEntry, end), End::interrupted, done_);
    program_.evaluate(load(leaf(Operation::tracepoint_argument, 2), 8), done_);
    program_.jump_if(BPF_JLE, r0, 1, done_);
    get(r0, offsetof(LedgerEntry, stack_pointer));
    program_.store(frame, key_ + 8, r0);
    emit_update(ledger_.suspended_, entry_);
    emit_delete(ledger_.calls_);
  }

  void write_task_exit() {
    if (ledger_.clock_) ledger_.clock_->emit_forget_task(program_);
    if (ledger_.seen_) emit_delete(ledger_.seen_);
    emit_fetch(ledger_.calls_, done_);
    emit_delete(ledger_.calls_);
    jump_unless(offsetof(LedgerEntry, end), End::interrupted, done_);
    set(offsetof(LedgerEntry, end), End::killed);
    emit_send(false);
  }

 private:
  void emit_clock() {
    if (tracepoint_ == std::string_view("sys_enter")) return ledger_.clock_->emit_start(program_, done_);
    ledger_.clock_->emit_end(program_, event_ ? result_in_record : 8, done_);
    program_.store(frame, clocked_start_, saved);
  }

  /// Goes on with a new entry for a call that only the clock has seen begin.
  Result<void> emit_clocked_entry(Label otherwise) {
    program_.load(r0, frame, clocked_start_);
    program_.jump_if(BPF_JLE, r0, CallClock::was_not_entered, otherwise);
    program_.evaluate(saved_number(), done_);
    program_.jump_if(BPF_JEQ, r0, -1, done_);
    TRY(emit_new_entry(false));
    program_.load(r0, frame, clocked_start_);
    put(offsetof(RecordHeader, time_ns), r0);
    put(offsetof(LedgerEntry, part_start_ns), r0);
    return {};
  }

  /// Makes the context that of the raw tracepoint: the saved registers and, for sys_exit, the result.
  void emit_raw_arguments() {
    const std::int64_t arguments = program_.reserve_for_good(16);
    program_.load(r0, context, result_in_record);
    program_.store(frame, arguments + 8, r0);
    program_.call(BPF_FUNC_get_current_task_btf);
    program_.move(r1, r0);
    program_.call(BPF_FUNC_task_pt_regs);
    // The verifier allows no arithmetic on that pointer, but does on a copy.
    program_.store(frame, arguments, r0);
    program_.read_kernel(frame, arguments);
    program_.store(frame, arguments, r0);
    program_.point(context, frame, arguments);
  }

  // Each of these takes the offset of a member of the entry.
  void get(Register into, std::int64_t member) { program_.load(into, frame, entry_ + member); }
  void put(std::int64_t member, Register from) { program_.store(frame, entry_ + member, from); }
  void set(std::int64_t member, auto value) {
    program_.store_number(frame, entry_ + member, static_cast<std::int32_t>(value));
  }
  void set_to_now(std::int64_t member) {
    program_.call(BPF_FUNC_ktime_get_ns);
    put(member, r0);
  }
  void jump_if(std::int64_t member, auto value, Label to) {
    get(r0, member);
    program_.jump_if(BPF_JEQ, r0, static_cast<std::int32_t>(value), to);
  }
  void jump_unless(std::int64_t member, auto value, Label to) {
    get(r0, member);
    program_.jump_if(BPF_JNE, r0, static_cast<std::int32_t>(value), to);
  }

  void emit_fetch(const Descriptor& table, Label otherwise) {
    program_.call_on_map(BPF_FUNC_map_lookup_elem, table.get(), key_);
    program_.jump_if(BPF_JEQ, r0, 0, otherwise);
    program_.copy(frame, entry_, r0, 0, sizeof(LedgerEntry));
  }
  void emit_update(const Descriptor& table, std::int64_t value) {
    program_.point(r3, frame, value);
    program_.set(r4, BPF_ANY);
    program_.call_on_map(BPF_FUNC_map_update_elem, table.get(), key_);
  }
  void emit_delete(const Descriptor& table) { program_.call_on_map(BPF_FUNC_map_delete_elem, table.get(), key_); }
  void emit_count(std::uint32_t member_of_shortfall) {
    program_.set_map_value(r1, ledger_.shortfall_.get(), member_of_shortfall);
    program_.increment(r1, 0);
  }

  void emit_keep() {
    const Label has_room = program_.label();
    emit_update(ledger_.calls_, entry_);
    program_.jump_if(BPF_JEQ, r0, 0, has_room);
    emit_count(offsetof(Shortfall, without_room));
    program_.place(has_room);
  }

  void emit_argument_words() {
    std::vector words{leaf(Operation::tracepoint_argument, 0)};
    for (const auto offset : rules().native.saved_arguments) words.push_back(saved_word(offset, 8));
    for (std::int64_t place = sizeof(LedgerEntry); const Expression& word : words) {
      const Label is_read = program_.label();
      program_.evaluate(word, is_read);
      program_.place(is_read);
      program_.store(record, std::exchange(place, place + 8), r0);
    }
  }

  void emit_send(bool has_arguments) {
    const Label is_complete = program_.label();
    const Label is_lost = program_.label();
    ledger_.tracer_.emit_reserve(program_, has_arguments ? ledger_.record_size_ : sizeof(LedgerEntry), is_lost);
    program_.copy(record, 0, frame, entry_, sizeof(LedgerEntry));
    if (has_arguments) {
      if (const Capture* state = ledger_.plan_.task_state) state->emit(program_, ledger_.record_size_ - state->size());
      jump_unless(offsetof(LedgerEntry, is_compat), 0, is_complete);
      program_.store_number(record, offsetof(LedgerEntry, has_arguments), 1);
      emit_argument_words();
      for (const Reading& argument : ledger_.arguments_) {
        emit_reading(program_, argument);
        // A length in memory has been overwritten by now, and with it the size of the buffer.
        if (is_output(argument) && !argument.extent.is_length_in_memory)
          emit_output_reading(program_, argument, exit_result());
      }
    }
    program_.place(is_complete);
    Tracer::emit_submit(program_);
    program_.place(is_lost);
  }

  /// The task is in another call now. EINTR with no handler, as after SIGSTOP, has reached the program by then.
  void emit_settle_earlier_call() {
    const Label was_interrupted = program_.label();
    const Label settled = program_.label();
    emit_delete(ledger_.calls_);
    jump_if(offsetof(LedgerEntry, end), End::interrupted, was_interrupted);
    ledger_.tracer_.emit_loss(program_, LossCause::unseen_end);
    program_.jump(settled);
    program_.place(was_interrupted);
    jump_unless(offsetof(LedgerEntry, result), -EINTR, settled);
    set(offsetof(LedgerEntry, end), End::returned);
    emit_send(false);
    program_.place(settled);
  }

  /// Goes on only for a task in the scope, and sets the entry's `start` to `before_trace` unless it was seen before.
  void emit_scope_test() {
    const auto emit_note_task = [&] {
      const Label was_seen = program_.label();
      program_.call_on_map(BPF_FUNC_map_lookup_elem, ledger_.seen_.get(), key_);
      program_.jump_if(BPF_JNE, r0, 0, was_seen);
      emit_update(ledger_.seen_, program_.tid_slot());
      program_.jump_if(BPF_JNE, r0, 0, was_seen);
      set(offsetof(LedgerEntry, start), Start::before_trace);
      program_.place(was_seen);
    };
    const Label is_outside = program_.label();
    const Label is_inside = program_.label();
    for (std::int64_t word = 0; word < std::int64_t{sizeof(LedgerEntry)}; word += 8) set(word, 0);
    ledger_.tracer_.emit_scope_test(program_, is_outside);
    if (ledger_.seen_) emit_note_task();
    program_.jump(is_inside);
    program_.place(is_outside);
    // A task can get the name or the cgroup that is traced in the middle of a call.
    const TraceScope& scope = ledger_.tracer_.scope();
    if (ledger_.seen_ && (!scope.comm.empty() || !scope.cgroup.empty())) emit_note_task();
    program_.jump(done_);
    program_.place(is_inside);
  }

  void jump_if_named(std::initializer_list<std::string_view> names, Label to) {
    for (const bool is_compat : {false, true}) {
      const Label is_other_abi = program_.label();
      jump_unless(offsetof(LedgerEntry, is_compat), is_compat, is_other_abi);
      for (const std::string_view name : names) {
        for (const std::int32_t number : host_system_calls().numbers_of(name, is_compat))
          jump_if(offsetof(LedgerEntry, number), number, to);
      }
      program_.place(is_other_abi);
    }
  }

  /// Goes on only for the calls that are watched.
  void emit_identify() {
    const Label is_known = program_.label();
    const Label is_watched = program_.label();
    program_.evaluate(thread_flag(rules().is_compat), done_);
    put(offsetof(LedgerEntry, is_compat), r0);
    program_.evaluate(saved_number(), done_);
    put(offsetof(LedgerEntry, number), r0);
    program_.jump_if(BPF_JSLT, r0, 0, is_known);
    program_.compute_with(BPF_AND, r0, ~rules().ignored_number_bits);
    put(offsetof(LedgerEntry, number), r0);
    jump_if(offsetof(LedgerEntry, is_compat), 0, is_known);
    for (const Multiplexer& multiplexer : rules().multiplexers) {
      const Label is_other = program_.label();
      jump_unless(offsetof(LedgerEntry, number), multiplexer.number, is_other);
      program_.evaluate(saved_word(rules().compat.saved_arguments.front(), 1), done_);
      program_.compute_with(BPF_ADD, r0, multiplexer.first_operation);
      put(offsetof(LedgerEntry, number), r0);
      program_.place(is_other);
    }
    program_.place(is_known);
    // What these return is a register of the code that the signal interrupted.
    jump_if_named({"rt_sigreturn", "sigreturn"}, done_);
    if (ledger_.plan_.system_call.empty()) return;
    jump_if_named({ledger_.plan_.system_call}, is_watched);
    program_.jump(done_);
    program_.place(is_watched);
  }

  /// Finds out why the start of a call that ends is not in the table.
  void emit_explain_missing_start() {
    const Label is_own_call = program_.label();
    const Label has_filter = program_.label();
    const Label is_unknown = program_.label();
    const Label was_seen = program_.label();
    const Label explained = program_.label();
    // A new task returns from its parent's call, and a command comes into the scope during its exec.
    program_.evaluate(exit_result(), done_);
    program_.jump_if(BPF_JNE, r0, 0, is_own_call);
    jump_if_named({"fork", "vfork", "clone", "clone3", "execve", "execveat"}, done_);
    program_.place(is_own_call);
    program_.evaluate(thread_flag(rules().has_seccomp), is_unknown);
    program_.jump_if(BPF_JNE, r0, 0, has_filter);
    jump_if(offsetof(LedgerEntry, start), Start::before_trace, explained);
    program_.place(is_unknown);
    set(offsetof(LedgerEntry, start), Start::unknown);
    program_.jump(explained);

    program_.place(has_filter);
    jump_unless(offsetof(LedgerEntry, start), Start::before_trace, was_seen);
    set(offsetof(LedgerEntry, start), Start::before_trace_or_denied);
    program_.jump(explained);
    program_.place(was_seen);
    set(offsetof(LedgerEntry, start), Start::unknown);
    program_.set_map_value(r1, ledger_.shortfall_.get(), offsetof(Shortfall, without_room));
    program_.load(r0, r1, 0);
    program_.jump_if(BPF_JNE, r0, 0, explained);
    set(offsetof(LedgerEntry, start), Start::denied);
    program_.place(explained);
  }

  Result<void> emit_condition() {
    const FollowedFunction* function = ledger_.plan_.entry;
    const Label is_native = program_.label();
    const Label is_filtered_out = program_.label();
    const Label tested = program_.label();
    jump_if(offsetof(LedgerEntry, is_compat), 0, is_native);
    emit_count(offsetof(Shortfall, untested));
    program_.jump(is_filtered_out);
    program_.place(is_native);
    const TracedSite traced{.image = &function->image(), .site = function->entry, .readings = function->arguments};
    TRY(emit_condition_at(program_, traced, wanted_.condition, is_filtered_out));
    program_.jump(tested);
    program_.place(is_filtered_out);
    set(offsetof(LedgerEntry, is_filtered_out), 1);
    program_.place(tested);
    return {};
  }

  /// A call from the frame of a suspended one shows that the handler has jumped away. What this call returns must not
  /// be taken for that one's result.
  void emit_drop_abandoned_call() {
    const Label has_none = program_.label();
    program_.evaluate(saved_stack_pointer(), done_);
    put(offsetof(LedgerEntry, stack_pointer), r0);
    program_.store(frame, key_ + 8, r0);
    program_.call_on_map(BPF_FUNC_map_lookup_elem, ledger_.suspended_.get(), key_);
    program_.jump_if(BPF_JEQ, r0, 0, has_none);
    emit_delete(ledger_.suspended_);
    program_.place(has_none);
  }

  Result<void> emit_new_entry(bool is_at_exit) {
    emit_scope_test();
    if (ledger_.clock_ && is_at_exit) {
      const Label is_new_task = program_.label();
      program_.load(r0, frame, clocked_start_);
      program_.jump_if(BPF_JNE, r0, CallClock::was_not_entered, is_new_task);
      set(offsetof(LedgerEntry, start), Start::seen);
      program_.place(is_new_task);
    }
    emit_drop_abandoned_call();
    emit_identify();
    is_at_exit ? emit_explain_missing_start() : set(offsetof(LedgerEntry, start), Start::seen);
    program_.point(record, frame, entry_);
    emit_header(program_, site);
    get(r0, offsetof(RecordHeader, time_ns));
    put(offsetof(LedgerEntry, part_start_ns), r0);
    program_.evaluate(saved_return_address(), done_);
    put(offsetof(LedgerEntry, return_address), r0);
    return wanted_.condition ? emit_condition() : Result<void>();
  }

  void emit_wanted_test(Label otherwise) {
    if (wanted_.returns) emit_return_test(program_, *plan_cast(exit_result(), "s64"), *wanted_.returns, otherwise);
    if (!wanted_.slower_than_ns) return;
    const Label may_be_slow = program_.label();
    jump_unless(offsetof(LedgerEntry, start), Start::seen, may_be_slow);
    get(r0, offsetof(LedgerEntry, end_ns));
    get(r1, offsetof(RecordHeader, time_ns));
    program_.compute(BPF_SUB, r0, r1);
    program_.set(r1, *wanted_.slower_than_ns);
    program_.jump_if_register(BPF_JLE, r0, r1, otherwise);
    program_.place(may_be_slow);
  }

  void emit_end() {
    const Label is_interrupted = program_.label();
    const Label has_returned = program_.label();
    const Label send = program_.label();
    set_to_now(offsetof(LedgerEntry, end_ns));
    program_.evaluate(exit_result(), done_);
    put(offsetof(LedgerEntry, result), r0);
    for (const std::int32_t result : results_of_interruptions) {
      // One who asks for a restart code by its name gets it as it is.
      const bool is_asked_for = result != -EINTR && wanted_.returns && wanted_.returns->is_exactly(result);
      if (!is_asked_for) program_.jump_if(BPF_JEQ, r0, result, is_interrupted);
    }
    jump_unless(offsetof(LedgerEntry, restarts), 0, has_returned);
    emit_wanted_test(done_);
    program_.place(has_returned);
    set(offsetof(LedgerEntry, end), End::returned);
    program_.jump(send);
    program_.place(is_interrupted);
    set(offsetof(LedgerEntry, end), End::interrupted);
    if (ledger_.clock_) ledger_.clock_->emit_hand_over(program_);
    emit_keep();
    program_.place(send);
    emit_send(true);
  }

  /// A handler has returned, and the registers are those that the interrupted code goes on with.
  void emit_resume() {
    constexpr std::int32_t longest_instruction = 4;
    const Label has_returned = program_.label();
    program_.evaluate(saved_stack_pointer(), done_);
    program_.store(frame, key_ + 8, r0);
    emit_fetch(ledger_.suspended_, done_);
    emit_delete(ledger_.suspended_);
    program_.evaluate(saved_return_address(), done_);
    get(r1, offsetof(LedgerEntry, return_address));
    program_.compute(BPF_SUB, r1, r0);
    program_.jump_if(BPF_JEQ, r1, 0, has_returned);
    // For a restart, the program is set back to the instruction of the call.
    program_.jump_if(BPF_JGT, r1, longest_instruction, done_);
    jump_if(offsetof(LedgerEntry, result), -EINTR, done_);
    emit_keep();
    program_.jump(done_);
    program_.place(has_returned);
    program_.evaluate(extract(exit_result(), 0, 32, true), done_);
    program_.jump_if(BPF_JNE, r0, -EINTR, done_);
    set(offsetof(LedgerEntry, result), -EINTR);
    set(offsetof(LedgerEntry, end), End::returned);
    emit_send(false);
  }

  Ledger& ledger_;
  const WantedCalls& wanted_;
  const char* tracepoint_;
  std::optional<std::uint64_t> event_;
  SiteProgram program_{false, nullptr, {}, placer_of(ledger_.workspace_)};
  Label done_ = program_.label();
  std::int64_t key_ = program_.reserve_for_good(16);  ///< The task and, for the suspended calls, a stack pointer.
  std::int64_t clocked_start_ = program_.reserve_for_good(8);
  std::int64_t entry_ = program_.reserve_for_good(sizeof(LedgerEntry));
};

void emit_system_call_test(SiteProgram& program, std::string_view name, Label otherwise) {
  const Label is_it = program.label();
  program.evaluate(saved_number(), otherwise);
  for (const std::int32_t number : host_system_calls().numbers_of(name, false))
    program.jump_if(BPF_JEQ, r0, number, is_it);
  program.jump(otherwise);
  program.place(is_it);
  program.evaluate(thread_flag(rules().is_compat), otherwise);
  program.jump_if(BPF_JNE, r0, 0, otherwise);
}

Result<std::unique_ptr<Ledger>> Ledger::attach(Workspace& workspace, Tracer& tracer, Plan plan) {
  std::unique_ptr<Ledger> ledger(new Ledger(workspace, tracer, std::move(plan)));
  ledger->calls_ = TRY(create_map(BPF_MAP_TYPE_HASH, 8, sizeof(LedgerEntry), most_ledger_calls));
  // A handler that exits or jumps away leaves its entry behind.
  ledger->suspended_ = TRY(create_map(BPF_MAP_TYPE_LRU_HASH, 16, sizeof(LedgerEntry), most_suspended_calls));
  if (tracer.scope().command.empty()) ledger->seen_ = TRY(create_map(BPF_MAP_TYPE_HASH, 8, 4, most_seen_tasks));
  ledger->shortfall_ = TRY(create_variable(sizeof(Shortfall)));
  // At the end, /proc has to tell which of the clock's calls are in the scope. It does not know a command's
  // descendants.
  const Plan& own = ledger->plan_;
  const bool has_clock = tracer.scope().command.empty() && is_in_first_pid_namespace();
  if (has_clock && own.wanted.slower_than_ns && own.system_call.empty())
    ledger->clock_ = TRY(CallClock::for_slow_calls(*own.wanted.slower_than_ns));
  if (has_clock && !own.system_call.empty() && own.wanted.wants_only_errors() && !own.wanted.condition)
    ledger->clock_ = TRY(CallClock::for_failures(own.system_call, *own.wanted.returns));

  Writer at_enter(*ledger, "sys_enter", system_call_group);
  Writer at_exit(*ledger, "sys_exit", system_call_group);
  Writer at_signal(*ledger, "signal_deliver");  // The kernel holds a spinlock there.
  Writer at_task_exit(*ledger, "sched_process_exit", "sched");
  at_exit.lay_out_arguments();
  TRY(at_enter.write_enter());
  TRY(at_exit.write_exit());
  at_signal.write_signal();
  at_task_exit.write_task_exit();
  for (Writer* writer : {&at_enter, &at_exit, &at_signal, &at_task_exit}) TRY(writer->attach());
  return ledger;
}

void Ledger::emit_call_test(SiteProgram& program, Label otherwise) const {
  const Label is_watched = program.label();
  if (clock_) clock_->emit_jump_if_clocked(program, is_watched);
  program.call_for_task(BPF_FUNC_map_lookup_elem, calls_.get());
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
  program.place(is_watched);
}

CallOutcome Ledger::decode(Bytes record, Arguments arguments) {
  const auto entry = Cursor(record).read<LedgerEntry>();
  CallOutcome outcome{
      .system_call = host_system_calls().name_of(static_cast<std::int32_t>(entry.number), entry.is_compat != 0),
      .task = task_of(record),
      .is_compat = entry.is_compat != 0,
      .start = entry.start,
      .end = entry.end,
      .result = entry.result,
      .part_start_ns = entry.part_start_ns,
      .end_ns = entry.end_ns,
      .restarts = entry.restarts};
  if (outcome.start == Start::before_trace) outcome.task.time_ns = tracer_.started_ns();
  // A start that the kernel skipped looks the same.
  if (outcome.start == Start::denied && !has_misses_ && outcome.end_ns >= misses_read_ns_) {
    misses_read_ns_ = monotonic_ns();
    has_misses_ = tracer_.tracepoint_misses() != 0;
  }
  if (outcome.start == Start::denied && has_misses_) outcome.start = Start::unknown;
  if (arguments == Arguments::no) return outcome;
  if (plan_.task_state != nullptr && record.size() >= record_size_)
    outcome.task_state = plan_.task_state->decode(record.subspan(record_size_ - plan_.task_state->size()));
  if (entry.has_arguments == 0) return outcome;
  const auto words = Cursor(record, sizeof(LedgerEntry)).read<ArgumentWords>();
  outcome.saved_registers = words.saved_registers;
  outcome.argument_words.assign(words.words.begin(), words.words.end());
  for (const Reading& argument : arguments_) outcome.arguments.push_back(decode_value(argument, record));
  return outcome;
}

std::vector<CallOutcome> Ledger::open_calls() {
  std::vector<CallOutcome> calls;
  for (const auto& [task, entry] : entries_of<std::uint64_t, LedgerEntry>(calls_)) {
    if (entry.is_filtered_out == 0)
      calls.push_back(decode({reinterpret_cast<const std::uint8_t*>(&entry), sizeof entry}));
  }
  return calls;
}

std::set<int> Ledger::threads_seen() const {
  std::set<int> threads;
  for (const auto& [task, thread] : entries_of<std::uint64_t, std::int32_t>(seen_)) threads.insert(thread);
  return threads;
}

Result<Ledger::Shortfall> Ledger::shortfall() const {
  Shortfall counts;
  TRY(read_variable(shortfall_, &counts));
  return counts;
}

Result<void> Ledger::clear() const {
  clear_map(calls_, 8);
  clear_map(suspended_, 16);
  const Shortfall nothing;
  return write_variable(shortfall_, &nothing);
}

}  // namespace probeline
