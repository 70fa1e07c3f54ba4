#include "why/time_chain.h"

#include <algorithm>

#include "why/decision_probes.h"
#include "why/explainer.h"

namespace probeline {
namespace {

struct Span {
  std::uint64_t duration_ns = 0;
  std::uint64_t off_cpu_ns = 0;

  Span& operator+=(const Span& other) {
    duration_ns += other.duration_ns;
    off_cpu_ns += other.off_cpu_ns;
    return *this;
  }
};

struct WeighedStack {
  std::vector<RuntimeAddress> instructions;  ///< Outermost first.
  Span time;
};

class TimeFinder {
 public:
  TimeFinder(Workspace& workspace, Follower& follower, const CallLog& log, unsigned depth)
      : workspace_(workspace), follower_(follower), log_(log), depth_(depth) {}

  void add(const Invocation& invocation, Span whole, const std::optional<Value>& returned) {
    // By instruction: the positions at which it ran. A span between two events is its call's, if it has one.
    std::map<std::uint32_t, std::pair<Span, std::vector<std::size_t>>> instructions;
    const Path& path = invocation.path;
    for (std::size_t sighting = 0; sighting < path.sighted_at.size(); ++sighting) {
      std::size_t position = path.sighted_at[sighting];
      const std::size_t end =
          sighting + 1 < path.sighted_at.size() ? path.sighted_at[sighting + 1] : path.instructions.size();
      for (std::size_t later = position; later < end; ++later) {
        if (path.instructions[later] != none &&
            (invocation.instruction_at(later).is_call() || invocation.instruction_at(later).is_tail_call))
          position = later;
      }
      instructions[path.instructions[position]].first += span_around(invocation, position);
      instructions[path.instructions[position]].second.push_back(position);
    }
    const auto& [time, positions] = std::ranges::max_element(instructions, {}, [](const auto& instruction) {
                                      return instruction.second.first.duration_ns;
                                    })->second;
    const std::size_t longest = *std::ranges::max_element(
        positions, {}, [&](std::size_t position) { return span_around(invocation, position).duration_ns; });
    const Instruction& instruction = invocation.instruction_at(longest);
    const bool is_call = instruction.is_call() || instruction.is_tail_call;
    Call& call =
        calls_.emplace_back(explain_origin(log_, FunctionRun(follower_, log_, invocation, std::nullopt),
                                           {is_call ? Origin::Kind::call : Origin::Kind::computed, {longest}}));
    std::tie(call.duration_ns, call.off_cpu_ns, call.returned) =
        std::tuple(whole.duration_ns, whole.off_cpu_ns, returned.value_or(Value()));
    if (!holds_most(time, whole) || calls_.size() > depth_) return;

    FollowedFunction* callee = is_call ? follower_.callee_in(log_, invocation, longest) : nullptr;
    if (invocation.function->image().is_in_kernel()) return add_stacks(stacks_below(invocation, positions));
    if (const Invocation* inner = callee != nullptr ? log_.started_by(invocation, longest, callee) : nullptr) {
      if (positions.size() > 1)
        call.caveats.push_back(fmt::format("That line ran {} times. The longest is followed.", positions.size()));
      return add(*inner, span_around(invocation, longest), std::nullopt);
    }
    if (callee != nullptr && callee->can_be_callee() && callee->entry.scope != none) wanted_.push_back(callee);
  }

  Finding finish() {
    Finding finding{std::move(calls_.front()), std::move(wanted_)};
    if (!finding.wanted.empty()) finding.call.unfollowed = finding.wanted.front()->name();
    finding.call.chain.assign(std::move_iterator(calls_.begin() + 1), std::move_iterator(calls_.end()));
    return finding;
  }

  Span between(std::size_t first, std::size_t last) const {
    const EventHeader& start = log_.events[first].header;
    const EventHeader& end = log_.events[last].header;
    return {end.time_ns - start.time_ns, end.off_cpu_ns - start.off_cpu_ns};
  }

 private:
  bool holds_most(const Span& part, const Span& whole) {
    if (part.duration_ns * 2 >= whole.duration_ns) return true;
    calls_.back().caveats.push_back(
        fmt::format("The time is spread out: that line has {}% of it.", part.duration_ns * 100 / whole.duration_ns));
    return false;
  }

  Span span_around(const Invocation& invocation, std::size_t position) const {
    const auto [first, last] = log_.events_around(invocation, position);
    return between(first, last);
  }

  /// Without the frames of the invocation and its callers. The samples of a span share its time on the CPU.
  std::vector<WeighedStack> stacks_below(const Invocation& invocation,
                                         const std::vector<std::size_t>& positions) const {
    std::vector<WeighedStack> stacks;
    const auto is_sample = [](const Event& event) { return event.header.site == Journal::sample; };
    for (const std::size_t position : positions) {
      const auto [first, last] = log_.events_around(invocation, position);
      const Span span = between(first, last);
      const auto samples = static_cast<std::uint64_t>(
          std::ranges::count_if(std::span(log_.events).subspan(first, last - first), is_sample));
      for (std::size_t index = first + 1; index < last; ++index) {
        const Event& event = log_.events[index];
        if (event.site->function != nullptr || event.header.value > event.bytes.size()) continue;
        const std::uint64_t slept = between(index, index + 1).off_cpu_ns;
        WeighedStack stack{.time = is_sample(event) ? Span{(span.duration_ns - span.off_cpu_ns) / samples}
                                                    : Span{slept, slept}};
        const std::vector<RuntimeAddress> addresses = follower_.stack_in(event);
        bool reaches_invocation = false;
        for (std::size_t count = 0; count < addresses.size() && !reaches_invocation; ++count) {
          const std::uint64_t address = addresses[count].value;
          reaches_invocation = address == log_.entry_of(invocation).header.value;
          if (!reaches_invocation)
            stack.instructions.push_back({count == 0 && is_sample(event) ? address : address - 1});
        }

        if (!reaches_invocation) continue;
        if (const Instruction& instruction = invocation.instruction_at(position);
            !instruction.is_tail_call && !stack.instructions.empty()) {
          // The invocation's own frame shows how far KASLR moved the kernel, which spares reading kallsyms.
          const std::uint64_t slide = stack.instructions.back().value + 1 - instruction.end().value;
          if (invocation.function->image().kind == Image::Kind::kernel && instruction.is_call() && slide % 0x10000 == 0)
            workspace_.set_kernel_slide(slide);
          stack.instructions.pop_back();
        }
        std::ranges::reverse(stack.instructions);
        stacks.push_back(std::move(stack));
      }
    }
    return stacks;
  }

  /// The scheduler and the locks are how a line waits, not where.
  static bool only_waits(const OpenImage& image, LinkAddress address) {
    const auto start = image.symbols().address_of("__sched_text_start");
    const auto end = image.symbols().address_of("__sched_text_end");
    return start && end && Range{*start, *end}.holds(address);
  }

  void add_stacks(std::vector<WeighedStack> stacks) {
    for (std::size_t level = 0; calls_.size() <= depth_; ++level) {
      std::erase_if(stacks, [&](const WeighedStack& stack) { return stack.instructions.size() <= level; });
      std::map<RuntimeAddress, Span> by_instruction;
      Span whole;
      for (const WeighedStack& stack : stacks) {
        by_instruction[stack.instructions[level]] += stack.time;
        whole += stack.time;
      }
      if (whole.duration_ns * 2 < *calls_.back().duration_ns || stacks.empty()) return;
      const auto [decoded, time] =
          *std::ranges::max_element(by_instruction, {}, [](const auto& one) { return one.second.duration_ns; });
      const auto placed = workspace_.from_runtime(decoded);
      const auto position = placed.and_then([](const auto& place) { return place.image->locate(place.address); });
      if (!position) return void(calls_.back().caveats.push_back(position.error().cause));
      calls_.back().cause = Call::Cause::callee;
      if (level != 0) calls_.back().callee = position->function_name(position->real);
      if (only_waits(*placed->image, placed->address) && time.off_cpu_ns * 2 > time.duration_ns) return;

      calls_.push_back({.function = position->function_name(position->real),
                        .task = log_.task,
                        .path = {decision_of(*placed->image, site_in_own_file(*position))},
                        .cause = Call::Cause::computed,
                        .duration_ns = whole.duration_ns,
                        .off_cpu_ns = whole.off_cpu_ns});
      if (!holds_most(time, whole)) return;
      std::erase_if(stacks,
                    [&, decoded = decoded](const WeighedStack& stack) { return stack.instructions[level] != decoded; });
    }
  }

  Workspace& workspace_;
  Follower& follower_;
  const CallLog& log_;
  unsigned depth_;
  std::vector<Call> calls_;
  std::vector<FollowedFunction*> wanted_;
};

}  // namespace

void plan_time_probes(const Follower& follower, FollowedFunction& function) {
  plan_decisions(follower, function);
  for (const Instruction& instruction : function.flow().instructions) {
    if (instruction.is_call() && instruction.callee != "__fentry__" && !instruction.next.empty())
      function.wanted_instructions[instruction.next.front()];
  }
}

Finding follow_time(Workspace& workspace, Follower& follower, const CallLog& log, unsigned depth) {
  TimeFinder finder(workspace, follower, log, depth);
  finder.add(log.root(), finder.between(0, log.events.size() - 1),
             log.root().function->show_result(log.events.back().header.value));
  return finder.finish();
}

}  // namespace probeline
