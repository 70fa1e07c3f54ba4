#include "bpf/site_program.h"

#include <map>

#include "bpf/objects.h"
#include "btf/types.h"

namespace probeline::bpf {

namespace {

std::optional<std::uint64_t> read_thread_pointer_offset() {
  const auto types = BtfTypes::of_running_kernel();
  const auto thread = types ? (*types)->structure("task_struct").member("thread") : std::nullopt;
  const auto pointer = thread ? thread->type.member(host_arch().thread_pointer_member) : std::nullopt;
  return thread && pointer ? std::optional((thread->bit_offset + pointer->bit_offset) / 8) : std::nullopt;
}

/// Read once, so that a program is built with the offset that its check saw.
std::optional<std::uint64_t> thread_pointer_offset() {
  static const std::optional<std::uint64_t> offset = read_thread_pointer_offset();
  return offset;
}

}  // namespace

SiteProgram::SiteProgram(bool is_user, const Image* image, LinkAddress address, Placer placer)
    : is_user_(is_user), image_(image), address_(address), placer_(std::move(placer)) {
  move(context, r1);
}

Result<void> SiteProgram::check(const Expression& expression, int depth) const {
  constexpr std::uint64_t heaviest = 2048;
  constexpr int most_waiting_operands = 16;
  if (!expression) return {};
  if (depth > most_waiting_operands || expression->weight > heaviest)
    return fail(ErrorKind::unsupported, "it takes too long a computation");
  if (expression->operation == Operation::image_address && !moves_with_site(*expression->image))
    TRY(placer_(*expression->image, {expression->number}));
  if (context_ == Context::system_call &&
      (registers_in(expression) & ~(1U << host_arch().argument_registers.front())) != 0)
    return fail(ErrorKind::unsupported, "it is in a register, and a system call has only its arguments");
  if (expression->operation == Operation::thread_pointer && !thread_pointer_offset())
    return fail(ErrorKind::unsupported, "it is in thread-local storage, and finding that takes a kernel with BTF");
  TRY(check(expression->left, depth));
  return check(expression->right, depth + 1);
}

/// A program has not touched most of its pages, string literals among them. Only a helper that may sleep reads those
/// in.
void SiteProgram::read_with_paging(bpf_func_id helper) {
  constexpr std::array arguments{r1, r2, r3};
  const StackSlot kept = reserve(8 * arguments.size());
  const StackSlot unused = reserve(1);
  const auto slot = [&](Register argument) { return kept + std::int64_t{8} * (argument - r1); };
  const Label done = label();
  may_sleep = true;
  for (const Register argument : arguments) store(frame, slot(argument), argument);
  call(helper);
  jump_if(BPF_JSGE, r0, 0, done);
  for (const bool is_last_byte : {false, true}) {
    load(r3, frame, slot(r3));
    if (is_last_byte) {
      load(r2, frame, slot(r2));
      compute(BPF_ADD, r3, r2);
      compute_with(BPF_SUB, r3, 1);
    }
    point(r1, frame, unused);
    set(r2, 1);
    call(BPF_FUNC_copy_from_user);
  }
  for (const Register argument : arguments) load(argument, frame, slot(argument));
  call(helper);
  place(done);
}

/// Takes the helper's arguments in r1 to r3.
void SiteProgram::read_memory(bpf_func_id from_kernel, bpf_func_id from_user, Label on_fault) {
  const Label in_user_memory = label();
  const Label done = label();
  if (!is_user_) {
    move(r0, r3);
    compute_with(BPF_LSH, r0, static_cast<std::int32_t>(63 - host_arch().kernel_half_bit));
    jump_if(BPF_JSGE, r0, 0, in_user_memory);
    call(from_kernel);
    jump(done);
  }
  place(in_user_memory);
  (is_user_ && pages_in_ && can_uprobes_sleep()) ? read_with_paging(from_user) : call(from_user);
  place(done);
  jump_if(BPF_JSLT, r0, 0, on_fault);
}

void SiteProgram::load_from_r0(std::uint64_t size, Label on_fault) {
  const StackSlot loaded = reserve(8);
  store_number(frame, loaded, 0);
  move(r3, r0);
  point(r1, frame, loaded);
  set(r2, size);
  read_memory(BPF_FUNC_probe_read_kernel, BPF_FUNC_probe_read_user, on_fault);
  load(r0, frame, loaded);
}

void SiteProgram::read_text(Register base, std::int64_t offset, std::uint32_t capacity, Label on_fault) {
  move(r3, r0);
  point(r1, base, offset);
  set(r2, capacity);
  read_memory(BPF_FUNC_probe_read_kernel_str, BPF_FUNC_probe_read_user_str, on_fault);
}

void SiteProgram::read_counted(Register base, std::int64_t offset, bool is_string, Label on_fault) {
  move(r3, r0);
  point(r1, base, offset);
  if (!is_string) return read_memory(BPF_FUNC_probe_read_kernel, BPF_FUNC_probe_read_user, on_fault);
  compute_with(BPF_ADD, r2, 1);
  read_memory(BPF_FUNC_probe_read_kernel_str, BPF_FUNC_probe_read_user_str, on_fault);
}

void SiteProgram::load_int_from_r0(Label on_fault) {
  load_from_r0(4, on_fault);
  extend_int(r0);
}

void SiteProgram::copy_registers(std::int64_t offset, std::uint32_t size) {
  // A breakpoint's context only seems to hold the registers: the verifier rewrites each load from it.
  if (context_ == Context::breakpoint) return copy(record, offset, context, 0, size);
  point(r1, record, offset);
  set(r2, size);
  context_ == Context::probe ? move(r3, context) : load(r3, context, 0);
  call(BPF_FUNC_probe_read_kernel);
}

void SiteProgram::evaluate_register(std::uint64_t number) {
  const Arch& arch = host_arch();
  const bool has_returned = context_ == Context::after_system_call;
  const std::int64_t tracepoint_argument = has_returned && number == arch.return_register ? 8 : 0;
  load(r0, context, context_ >= Context::system_call ? tracepoint_argument : arch.saved_registers[number]);
  if (number == arch.stack_pointer && (is_on_return_instruction_ || has_returned))
    compute_with(BPF_ADD, r0, static_cast<std::int32_t>(arch.pushed_by_call()));
}

// The instruction pointer is the site's address, or a few bytes past it, and images move by whole pages. So this needs
// no kallsyms, and holds in every process.
void SiteProgram::evaluate_address(const Node& node) {
  constexpr std::int32_t page_mask = -4096;
  if (!moves_with_site(*node.image))
    return set(r0, placer_(*node.image, {node.number}).value_or(RuntimeAddress{}).value);
  load(r0, context, host_arch().saved_instruction_pointer);
  set(r1, address_.value);
  compute(BPF_SUB, r0, r1);
  compute_with(BPF_AND, r0, page_mask);
  set(r1, node.number);
  compute(BPF_ADD, r0, r1);
}

void SiteProgram::store_call_key(std::int64_t slot, bool is_of_process) {
  store(frame, slot + 8, r0);
  call(is_of_process ? BPF_FUNC_get_current_pid_tgid : BPF_FUNC_get_current_task);
  if (is_of_process) compute_with(BPF_RSH, r0, 32);
  store(frame, slot, r0);
}

/// The frame's address is in r0. A coroutine may go on in another thread of its process.
void SiteProgram::emit_entry_key(const StackSlot& key) {
  store_call_key(key, is_user_);
  store_number(frame, key + 16, static_cast<std::int32_t>(function_));
}

void SiteProgram::keep_entry_values() {
  const Arch& arch = host_arch();
  const StackSlot key = reserve(entry_key_size);
  const StackSlot values = reserve(8 * arch.argument_registers.size());
  for (std::int64_t offset = 0; const unsigned number : arch.argument_registers) {
    load(r0, context, arch.saved_registers[number]);
    store(frame, values + std::exchange(offset, offset + 8), r0);
  }
  load(r0, context, arch.saved_registers[arch.stack_pointer]);
  compute_with(BPF_ADD, r0, static_cast<std::int32_t>(arch.pushed_by_call()));
  emit_entry_key(key);
  point(r3, frame, values);
  set(r4, BPF_ANY);
  call_on_map(BPF_FUNC_map_update_elem, entry_map_(), key);
}

void SiteProgram::evaluate_at_entry(const Node& node, Label on_fault) {
  const auto registers = host_arch().argument_registers;
  takes_entry_values_ = true;
  evaluate(node.left, on_fault);
  const StackSlot key = reserve(entry_key_size);
  emit_entry_key(key);
  call_on_map(BPF_FUNC_map_lookup_elem, entry_map_(), key);
  jump_if(BPF_JEQ, r0, 0, on_fault);
  load(r0, r0, 8 * (std::ranges::find(registers, node.number) - registers.begin()));
}

/// It is 0 until the loader has set up the thread's storage.
void SiteProgram::evaluate_thread_pointer(Label on_fault) {
  call(BPF_FUNC_get_current_task);
  read_kernel(r0, static_cast<std::int64_t>(thread_pointer_offset().value_or(0)));
  jump_if(BPF_JEQ, r0, 0, on_fault);
}

/// `r0 = r0 OPERATION r1`
void SiteProgram::apply(Operation operation) {
  static const std::map<Operation, std::uint8_t> codes{{Operation::add, BPF_ADD},
                                                       {Operation::subtract, BPF_SUB},
                                                       {Operation::multiply, BPF_MUL},
                                                       {Operation::divide, BPF_DIV},
                                                       {Operation::remainder, BPF_MOD},
                                                       {Operation::bit_and, BPF_AND},
                                                       {Operation::bit_or, BPF_OR},
                                                       {Operation::bit_xor, BPF_XOR},
                                                       {Operation::shift_left, BPF_LSH},
                                                       {Operation::shift_right, BPF_RSH},
                                                       {Operation::shift_right_signed, BPF_ARSH}};
  const Label done = label();
  if (operation == Operation::equal || operation == Operation::less) {
    move(r2, r0);
    set(r0, 1);
    jump_if_register(operation == Operation::equal ? BPF_JEQ : BPF_JSLT, r2, r1, done);
    set(r0, 0);
  } else {
    compute(codes.at(operation), r0, r1);
  }
  place(done);
}

void SiteProgram::evaluate(const Expression& expression, Label on_fault) {
  const Node& node = *expression;
  switch (node.operation) {
    case Operation::constant:
      return set(r0, node.number);
    case Operation::read_register:
      return evaluate_register(node.number);
    case Operation::image_address:
      return evaluate_address(node);
    case Operation::tracepoint_argument:
      return load(r0, context, static_cast<std::int64_t>(node.number) * 8);
    case Operation::flags:
      return load(r0, context, host_arch().saved_flags);
    case Operation::current_task:
      return call(BPF_FUNC_get_current_task);
    case Operation::current_cpu:
      return call(BPF_FUNC_get_smp_processor_id);
    case Operation::thread_pointer:
      return evaluate_thread_pointer(on_fault);
    case Operation::at_entry:
      return evaluate_at_entry(node, on_fault);
    case Operation::load:
      evaluate(node.left, on_fault);
      return load_from_r0(node.number, on_fault);
    default:
      evaluate(node.left, on_fault);
      if (const auto number = constant_in(node.right)) {
        set(r1, *number);
      } else {
        const StackSlot left = reserve(8);
        store(frame, left, r0);
        evaluate(node.right, on_fault);
        move(r1, r0);
        load(r0, frame, left);
      }
      // BPF would make up a result.
      if (node.operation == Operation::divide || node.operation == Operation::remainder)
        jump_if(BPF_JEQ, r1, 0, on_fault);
      return apply(node.operation);
  }
}

void SiteProgram::evaluate_resident(const Expression& expression, Label on_fault) {
  pages_in_ = false;
  evaluate(expression, on_fault);
  pages_in_ = true;
}

namespace {

Expression return_address(std::uint64_t stack_offset) {
  const Arch& arch = host_arch();
  if (!arch.link_register) return probeline::load(plus(read_register(arch.stack_pointer), stack_offset), 8);
  // Without a signature, the upper bits are all ones in the kernel, and zeros in a program.
  const Expression link = read_register(*arch.link_register);
  const Expression upper_bits =
      combine(Operation::shift_left, extract(link, arch.kernel_half_bit, 1, true), constant(arch.user_address_bits));
  return combine(Operation::bit_or, extract(link, 0, arch.user_address_bits, false), upper_bits);
}

}  // namespace

Expression return_address_at_entry() { return return_address(0); }
Expression return_address_after_return() { return return_address(-host_arch().pushed_by_call()); }

}  // namespace probeline::bpf
