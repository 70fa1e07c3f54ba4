#include "follow/breakpoints.h"

#include "base/report.h"

namespace probeline {
namespace {

constexpr std::size_t most_threads_with_breakpoints = 64;

bool can_take_breakpoint(const FollowedFunction& function, std::uint32_t instruction) {
  const Instruction& at = function.flow().instructions[instruction];
  const RefusalCheck& refusals = function.image().refusals();
  // Code that was patched at boot may have no instruction that starts at this address.
  return at.is_valid && refusals.at(at.address) == Refusal::notrace && !refusals.is_patched(at.address) &&
         call_key_at(function.code, instruction);
}

}  // namespace

void BreakpointWatch::ask(Breakpoints wanted, const CallLog& log) {
  const FollowedFunction& function = *wanted.first;
  std::vector<std::uint32_t>& instructions = wanted.second;
  const std::size_t most = function.image().arch->kernel.breakpoints;
  std::erase_if(instructions, [&](std::uint32_t one) { return !can_take_breakpoint(function, one); });
  instructions.resize(std::min(instructions.size(), most));
  sort_unique(instructions);
  if (has_failed_ || instructions.empty() || function.is_inlined_entry()) return;

  if (current_ && current_->first == &function && std::ranges::includes(current_->second, instructions)) {
    const bool was_out_of_reach = !log.breakpoints && !is_on_every_cpu_ && log.task.time_ns >= since_ns_;
    if (was_out_of_reach && !request_) request_ = {*current_, log.task.tid, true};
    return;
  }
  if (tried_.contains(wanted)) return;
  // Other calls may still need those that are set or asked for, so they stay if there is room.
  if (const auto other = request_ ? request_->breakpoints : current_; other && other->first == &function) {
    std::vector<std::uint32_t> both;
    std::ranges::set_union(instructions, other->second, std::back_inserter(both));
    if (both.size() <= most && !tried_.contains({wanted.first, both})) instructions = std::move(both);
  }
  request_ = {std::move(wanted), log.task.tid, false};
}

void BreakpointWatch::release() {
  attachments_.clear();
  threads_.clear();
  since_ns_ = UINT64_MAX;
  if (current_) current_->first->breakpoints.clear();
}

Result<void> BreakpointWatch::attach(const bpf::Confinement& confinement) {
  auto& [function, instructions] = *current_;
  for (const std::uint32_t instruction : instructions) {
    const LinkAddress linked = function->flow().instructions[instruction].address;
    const RuntimeAddress address = TRY(workspace_.to_runtime(function->image(), linked));
    const bpf::SiteProgram program = TRY(write_(*function, instruction));
    std::ranges::move(TRY(bpf::attach_to_breakpoint(address, program, confinement)), std::back_inserter(attachments_));
  }
  function->breakpoints = instructions;
  threads_.insert(confinement.thread);
  since_ns_ = monotonic_ns();
  return {};
}

void BreakpointWatch::replace(const bpf::Confinement& confinement) {
  release();
  if (request_) current_ = std::exchange(request_, std::nullopt)->breakpoints;
  tried_.insert(*current_);
  is_on_every_cpu_ = confinement.thread == 0;
  const auto attached = attach(confinement);
  if (attached) {
    return detail(workspace_.options(), "Setting {} in {}, {}", counted(current_->second.size(), "breakpoint"),
                  current_->first->name(), is_on_every_cpu_ ? "on every CPU" : "for the traced tasks");
  }
  // The thread has ended, and nothing tells which one will make the next call.
  if (attached.error().code == ESRCH && !is_on_every_cpu_) return replace({});
  release();
  has_failed_ = true;
  const std::string name = std::exchange(current_, std::nullopt)->first->name();
  if (attached.error().code == ENOSPC)
    return warn(workspace_.options(), "{} gets no hardware breakpoints: a debugger or another tool has them.", name);
  warn(workspace_.options(), "{} gets no hardware breakpoints. {}", name, attached.error());
}

void BreakpointWatch::renew(const TraceScope& scope) {
  if (!request_) return;
  const int thread = scope.pid != 0 || !scope.command.empty() ? request_->thread : 0;
  if (!request_->is_repeated) return replace({thread});
  const bool can_add = thread != 0 && !threads_.contains(thread) && threads_.size() < most_threads_with_breakpoints;
  can_add&& attach({thread}) ? request_.reset() : replace({});
}

void BreakpointWatch::renew_in_command(int pid) {
  if (!request_ && !current_) return;
  const bool needs_every_cpu = request_ ? request_->is_repeated : is_on_every_cpu_;
  replace(needs_every_cpu ? bpf::Confinement() : bpf::Confinement{pid, true});
}

// The kernel takes a task's breakpoints away when it runs a set-user-ID program. So unless they are on every CPU, only
// a hit proves that the task had them.
void BreakpointWatch::label(CallLog& log) const {
  const auto is_hit = [](const Event& event) { return event.site->is_breakpoint; };
  const bool were_in_force = log.task.time_ns >= since_ns_ && std::ranges::none_of(log.events, &Event::follows_gap) &&
                             (is_on_every_cpu_ || std::ranges::any_of(log.events, is_hit));
  if (were_in_force) log.breakpoints = current_;
}

}  // namespace probeline
