#include "why/drop_answers.h"

#include "causes/firewall_rules.h"
#include "resolve/points.h"
#include "waits/waiting_threads.h"
#include "why/function_run.h"

namespace probeline {

// A command only says for how long, since most packets are dropped in an interrupt.
Result<void> DropAnswers::attach(Tracer& tracer) {
  const TraceScope& scope = tracer.scope();
  const bool names_tasks = scope.pid != 0 || !scope.comm.empty() || !scope.cgroup.empty();
  tracer.keep_hits_of_all_tasks();
  return packets_.attach(tracer, calls_.condition, names_tasks ? std::optional(threads_in(scope)) : std::nullopt);
}

const DropAnswers::Site& DropAnswers::site_at(RuntimeAddress location) {
  const auto [known, is_new] = sites_.try_emplace(location);
  Site& site = known->second;
  const auto placed = is_new ? kernel_.workspace().from_runtime(location - 1) : fail(Error());
  const auto position = placed.and_then([](const ImageAddress& one) { return one.image->locate(one.address); });
  if (!position) return site;
  site.line = {decision_of(*placed->image, site_in_own_file(*position))};
  FollowedFunction* function = follower_.function_holding(*placed->image, *position);
  if (function == nullptr || !function->check() || depth_ == 0) return site;
  const std::vector<Instruction>& instructions = function->flow().instructions;
  const auto call = std::ranges::find_if(instructions, [&](const Instruction& one) {
    return one.is_call() && one.address + one.decoded.size == placed->address + 1;
  });
  if (call == instructions.end()) return site;
  site.function = function;
  site.instruction = static_cast<std::uint32_t>(call - instructions.begin());
  if (function->has_probes() || !function->marks.empty()) return site;
  // Marks cannot be added later, so all the calls that may drop get one now.
  for (std::uint32_t index = 0; index < instructions.size(); ++index) {
    if (index == site.instruction ||
        (instructions[index].is_call() && !call->callee.empty() && instructions[index].callee == call->callee)) {
      function->marks[index] = constant(1);
      function->wanted_instructions[index];
    }
  }
  wanted.push_back({function, Subject::Question::event});
  return site;
}

void DropAnswers::deliver_without_log(DroppedPacket packet) {
  const Site& site = site_at(packet.location);
  Call& call = packet.call;
  call.path = site.line;
  if (site.function != nullptr && !site.function->had_probes_at(packet.task.time_ns) && !site.function->marks.empty())
    call.unfollowed = site.function->name();
  call.caveats.emplace_back(site.line.empty() ? "It is not known where it was freed."
                                              : "It was freed there. The way to that line was not seen.");
  on_drop_({std::move(call)});
}

void DropAnswers::take(const Record& record) {
  constexpr std::size_t most_waiting = 1024;
  auto packet = packets_.decode(record);
  if (!packet) return;
  const Site& site = site_at(packet->location);
  if (site.function == nullptr || !site.function->is_root || !site.function->had_probes_at(packet->task.time_ns))
    return deliver_without_log(std::move(*packet));
  awaiting_logs_.push_back(std::move(*packet));
  if (awaiting_logs_.size() > most_waiting) catch_up(awaiting_logs_.front().task.time_ns + 1);
}

std::vector<std::uint64_t> DropAnswers::memory_read_before(const CallLog& log, std::size_t position) const {
  const FunctionRun run(follower_, log, log.root(), std::nullopt);
  std::vector<std::uint64_t> addresses;
  for (const PathValues::Access& access : run.values().accesses()) {
    const auto address =
        access.position < position && !run.path().has_gaps() ? run.values().address_of(access) : std::nullopt;
    if (address) addresses.push_back(*address);
  }
  return addresses;
}

// The function's log comes as it returns, after the records of what it has dropped.
void DropAnswers::take(CallLog log) {
  const Invocation& root = log.root();
  for (std::size_t position = 0; position < root.path.instructions.size(); ++position) {
    const std::uint32_t instruction = root.path.instructions[position];
    if (!root.function->marks.contains(instruction)) continue;
    const auto packet = std::ranges::find_if(awaiting_logs_, [&](const DroppedPacket& one) {
      const Site& site = sites_.at(one.location);
      return site.function == root.function && site.instruction == instruction && one.task.tid == log.task.tid &&
             one.task.cpu == log.task.cpu && one.task.time_ns >= log.task.time_ns;
    });
    if (packet == awaiting_logs_.end()) continue;
    Finding finding = follow_shared_call(follower_, log, position, depth_);
    Call call = std::move(packet->call);
    awaiting_logs_.erase(packet);
    if (root.function->image().name == firewall_module)
      add_firewall_rule(call, kernel_, root.function->image(), log.events.front().registers(),
                        memory_read_before(log, position));
    finding.call.returned = {};
    put_above(finding.call, std::move(call));
    on_drop_(std::move(finding));
  }
}

void DropAnswers::catch_up(std::uint64_t time_ns) {
  for (; !awaiting_logs_.empty() && awaiting_logs_.front().task.time_ns < time_ns; awaiting_logs_.pop_front())
    deliver_without_log(std::move(awaiting_logs_.front()));
}

std::vector<std::string> DropAnswers::gaps() const {
  if (packets_.without_reason() == 0) return {};
  return {compose("The kernel freed {} without a reason, which need not be drops.",
                  counted(packets_.without_reason(), "packet"))};
}

}  // namespace probeline
