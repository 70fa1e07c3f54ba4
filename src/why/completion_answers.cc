#include "why/completion_answers.h"

#include "base/bits.h"
#include "btf/parameters.h"

namespace probeline {

Result<void> CompletionAnswers::attach(Tracer& tracer) {
  using namespace bpf;
  const Capture::Root request{"io_kiocb", leaf(Operation::tracepoint_argument, 1)};
  const auto prototypes = TRY(kernel_.image().btf())->types().prototypes("__traceiter_io_uring_complete");
  // The first parameter is the iterator's own. The result is one of the others or, from Linux 6.13 on, in the last.
  if (prototypes.empty() || prototypes.front().parameters.size() < 4 || prototypes.front().parameters[2].first != "req")
    return {};
  const Expression error =
      prototypes.front().parameters[3].second.is_pointer()
          ? member_value(kernel_.types, {"io_uring_cqe", leaf(Operation::tracepoint_argument, 2)}, "res")
          : leaf(Operation::tracepoint_argument, 3);
  request_.add_number("error", error);
  request_.add_number("request", request.pointer);
  request_.add("operation", request, "opcode");
  request_.add("user_data", request, "cqe.user_data");

  SiteProgram program(false);
  const Label done = program.label();
  // A request that goes on posts its completions without itself.
  program.evaluate(request.pointer, done);
  program.jump_if(BPF_JEQ, r0, 0, done);
  program.evaluate(extract(error, 0, 32, true), done);
  program.jump_if(BPF_JSGE, r0, 0, done);
  tracer.emit_reserve(program, sizeof(RecordHeader) + request_.size(), done);
  emit_header(program, site);
  request_.emit(program, sizeof(RecordHeader));
  Tracer::emit_submit(program);
  program.place(done);
  program.leave();
  attachment_ = TRY(attach_to_tracepoint("io_uring_complete", tracer.filtered(program)));
  return {};
}

// Most operations store a callee's result in the request, with no branch that would show it.
void CompletionAnswers::watch_stores_of_result(FollowedFunction& function) const {
  const auto offset = kernel_.types.offset_of("io_kiocb", "cqe.res");
  const auto stores_it = [&](const MicroOperation& operation) {
    return operation.opcode == Opcode::store && offset == static_cast<std::uint64_t>(operation.displacement);
  };
  for (std::uint32_t index = 0; index < function.flow().instructions.size(); ++index) {
    if (std::ranges::any_of(function.flow().instructions[index].operations, stores_it))
      function.wanted_instructions[index];
  }
}

std::string CompletionAnswers::want_functions_of(std::uint64_t operation) {
  KernelObject table = kernel_.variable("io_issue_defs", "io_issue_def");
  if (!table) table = kernel_.variable("io_op_defs", "io_op_def");
  if (operation >= kernel_.types.enumerator("IORING_OP_LAST").value_or(0) || depth_ == 0) return "";
  std::string unprobed;
  for (const char* member : {"prep", "issue"}) {
    const auto entry = kernel_.workspace().from_runtime({table.element(operation)[member].number()});
    FollowedFunction* function = entry ? follower_.function_at(*entry->image, entry->address) : nullptr;
    if (function == nullptr || !function->check() || function->has_probes()) continue;
    if (offered_.insert(function).second) {
      watch_stores_of_result(*function);
      wanted.push_back({function, Subject::Question::event});
    }
    unprobed = function->name();
  }
  return unprobed;
}

void CompletionAnswers::take(CallLog log) {
  constexpr std::size_t most_logs = 1024;
  const std::vector<std::uint64_t> registers = log.events.front().registers();
  if (logs_.size() == most_logs) logs_.clear();
  if (!registers.empty()) logs_.insert_or_assign(registers.at(host_arch().argument_registers.front()), std::move(log));
}

void CompletionAnswers::take(const Record& record) {
  const Capture::Values request = request_.decode(record.bytes.subspan(sizeof(RecordHeader)));
  const CallOutcome outcome{
      .system_call = std::string(completion), .task = record.task, .result = sign_extend(request.number("error"), 32)};
  const Value error = show_error(static_cast<std::uint64_t>(outcome.result));
  Value operation = number_detail("opcode", static_cast<std::int64_t>(request.number("operation")));
  if (const auto btf = kernel_.image().btf()) {
    for (const auto& [name, number] : (*btf)->types().structure("io_uring_op").enumerators()) {
      if (number == operation.number) operation.readable = name;
    }
  }
  Call call{
      .function = outcome.system_call,
      .task = record.task,
      .arguments = {operation, number_detail("user_data", static_cast<std::int64_t>(request.number("user_data")))},
      .returned = error,
      .system_call = outcome.system_call,
      .knows_off_cpu = false};
  const auto log = logs_.extract(request.number("request"));
  if (auto finding = log ? follow_error_within(follower_, log.mapped(), error, depth_) : std::nullopt) {
    put_above(finding->call, std::move(call));
    return on_failure_(outcome, std::move(*finding));
  }
  call.unfollowed = want_functions_of(operation.number);
  if (call.unfollowed.empty()) call.caveats.emplace_back("The error was not seen in the functions of its operation.");
  on_failure_(outcome, {std::move(call)});
}

}  // namespace probeline
