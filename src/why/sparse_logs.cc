#include "why/sparse_logs.h"

#include "base/report.h"
#include "code/sure_results.h"
#include "why/c_arithmetic.h"
#include "why/function_run.h"

namespace probeline {
namespace {

using SeenFrames = std::vector<SparseCall::Frame>;

/// The frames that tail calls have taken off the stack on the way from one function to another, outermost first. It
/// gives nothing unless there is just one such way. An indirect jump counts only if no direct one fits.
std::optional<SeenFrames> tail_calls_to(Follower& follower, FollowedFunction& from, const FollowedFunction& to,
                                        unsigned most_jumps = 4) {
  if (&from == &to) return SeenFrames();
  std::map<FollowedFunction*, SparseCall::Frame> jumps;
  for (std::uint32_t index = 0; most_jumps != 0 && index < from.flow().instructions.size(); ++index) {
    if (!from.flow().instructions[index].is_tail_call) continue;
    jumps.try_emplace(follower.direct_callee(from, index), SparseCall::Frame{&from})
        .first->second.instructions.push_back(index);
  }
  std::vector<SeenFrames> ways;
  for (const auto& [callee, jump] : jumps) {
    auto rest = callee != nullptr ? tail_calls_to(follower, *callee, to, most_jumps - 1) : std::nullopt;
    if (!rest) continue;
    rest->insert(rest->begin(), jump);
    if (callee == &to) return rest;
    ways.push_back(std::move(*rest));
  }
  if (ways.empty() && jumps.contains(nullptr)) ways.push_back({jumps.at(nullptr)});
  return ways.size() == 1 ? std::optional(ways.front()) : std::nullopt;
}

std::optional<SparseCall::Frame> frame_at(Follower& follower, OpenImage& image, LinkAddress address) {
  const auto position = image.locate(address);
  FollowedFunction* function = position ? follower.function_holding(image, *position) : nullptr;
  for (std::uint32_t index = 0; function != nullptr && index < function->flow().instructions.size(); ++index) {
    const Instruction& instruction = function->flow().instructions[index];
    if (instruction.address <= address && address < instruction.end()) return SparseCall::Frame{function, {index}};
  }
  return std::nullopt;
}

bool dispatches_system_calls(const FollowedFunction& function) {
  return is_one_of(symbol_stem(function.entry.position.symbol_name),
                   "do_syscall_64 x64_sys_call invoke_syscall el0_svc_common do_el0_svc");
}

/// It is empty unless calls lead all the way from the root to the site.
SeenFrames frames_of(Workspace& workspace, Follower& follower, FollowedFunction& root, const ErrorSiteWatch::Hit& hit) {
  const auto site = frame_at(follower, root.image(), hit.address);
  if (!site) return {};
  SeenFrames frames{*site};
  for (auto address = hit.stack.begin(); frames.front().function != &root; ++address) {
    const auto placed = address != hit.stack.end() ? workspace.from_runtime(*address - 1) : fail(Error());
    const auto caller = placed ? frame_at(follower, *placed->image, placed->address) : std::nullopt;
    if (!caller || !caller->function->flow().instructions[caller->instructions.front()].is_call()) return {};
    const bool is_outermost = dispatches_system_calls(*caller->function);
    FollowedFunction* callee =
        is_outermost ? &root : follower.direct_callee(*caller->function, caller->instructions.front());
    const auto skipped = callee != nullptr ? tail_calls_to(follower, *callee, *frames.front().function) : SeenFrames();
    if (!skipped) return {};
    frames.insert(frames.begin(), skipped->begin(), skipped->end());
    if (!is_outermost) frames.insert(frames.begin(), *caller);
  }
  return frames;
}

/// Gives each call its callee's result, as far as that is sure, and returns the root's.
KnownBits pass_result_up(const SparseCall& call, SeenFrames& frames, const Observation& registers) {
  KnownBits result;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const CodeContext code = context_of(*frame->function);
    const std::set<std::uint32_t> avoided = call.unreached_in(*frame->function);
    frame->callees_result = result;
    result = frame == frames.rbegin()
                 ? sure_result(code, frame->instructions.front(), state_with(code, registers, call.result), avoided)
                 : sure_result_after(code, frame->instructions.front(), result, avoided);
  }
  return result;
}

}  // namespace

std::optional<CallLog> sparse_log_of(Workspace& workspace, Follower& follower, FollowedFunction& root,
                                     const CallOutcome& outcome, ErrorSiteWatch::Evidence evidence) {
  constexpr std::size_t most_tried = 4;
  const auto result = static_cast<std::uint64_t>(outcome.result);
  CallLog log{outcome.task};
  SparseCall& call = log.sparse.emplace(SparseCall{&root, result, outcome.arguments, outcome.saved_registers,
                                                   outcome.argument_words, std::move(evidence.unreached)});
  // Code that cleans up after the failure may fail too, so the last hit need not be the one that counts.
  for (const ErrorSiteWatch::Hit& hit : std::span(evidence.hits).first(std::min(evidence.hits.size(), most_tried))) {
    SeenFrames frames = frames_of(workspace, follower, root, hit);
    const KnownBits passed_up = pass_result_up(call, frames, hit.registers);
    for (const SparseCall::Frame& frame : frames)
      detail(workspace.options(), "On the way to an error site: {}+{:#x}{}", frame.function->entry.position.symbol_name,
             frame.function->flow().instructions[frame.instructions.front()].address - frame.function->entry.address(),
             frame.callees_result.number(32)
                 ? fmt::format(", whose callee is sure to give {}", sign_extend(frame.callees_result.value, 32))
                 : "");
    if (passed_up.contradicts(KnownBits::of(result, low_mask(32)))) return std::nullopt;
    if (frames.empty() || (!call.frames.empty() && !passed_up.number(32))) continue;
    call.frames = std::move(frames);
    call.registers = hit.registers;
    call.flags = hit.flags;
    call.was_site_hit_once = hit.previous_ns < outcome.part_start_ns;
    if (passed_up.number(32)) break;
  }
  return log;
}

}  // namespace probeline
