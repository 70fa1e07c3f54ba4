#include "waits/wait_chains.h"

#include "base/report.h"
#include "base/text.h"
#include "causes/event_notes.h"
#include "objects/holders.h"
#include "resolve/frames.h"

namespace probeline {
namespace {

std::vector<Party> parties_in(const std::vector<Wait>& waits) {
  std::vector<Party> parties;
  for (const Wait& wait : waits) {
    if (!wait.party) continue;
    Party& party = parties.emplace_back(*wait.party);
    party.parties = parties_in(wait.waits);
  }
  return parties;
}

}  // namespace

std::unique_ptr<WaitChains> WaitChains::attach(KernelState& kernel, Tracer& tracer, std::uint64_t slow_ns) {
  auto chains = std::make_unique<WaitChains>(kernel, tracer, slow_ns);
  const Result<void> attached = chains->watch_.attach();
  if (attached) return chains;
  note(kernel.workspace().options(), "It is not seen who a call waits for. {}", attached.error());
  return nullptr;
}

Party WaitChains::party_of(const SeenTask& seen) {
  const KernelObject cgroup = kernel_.object("cgroup", seen.cgroup);
  return {.task = Task{seen.task.pid, seen.task.tid, seen.task.comm},
          .own_pid = seen.own_pid,
          .cgroup = cgroup["kn.id"].number() == seen.cgroup_id ? name_of_cgroup(cgroup) : ""};
}

// An address means something only while the task runs the same program.
std::optional<ImageAddress> WaitChains::in_program(const CpuSample& sample) {
  const SeenTask& seen = sample.task;
  const KernelObject task = kernel_.object("task_struct", seen.address);
  if (seen.task.pid == 0 || task["start_time"].number() != seen.start_ns ||
      task["self_exec_id"].number() != seen.programs || !can_ask_proc_about(task))
    return std::nullopt;
  if (!mappings_.contains(seen.key))
    mappings_[seen.key] = read_mappings(seen.task.pid).value_or(std::vector<Mapping>());
  for (const Mapping& mapping : mappings_[seen.key]) {
    if (sample.in_program < mapping.image.start || sample.in_program >= mapping.image.end) continue;
    if (const auto image = kernel_.workspace().open(seen.task.pid, mapping, Download::no))
      return ImageAddress{*image, mapping.to_link(sample.in_program)};
  }
  return std::nullopt;
}

/// That is the line with most samples, in the function with most.
std::vector<Frame> WaitChains::commonest_line(const std::vector<const CpuSample*>& samples) {
  std::map<std::string, std::map<std::uint32_t, std::vector<const CpuSample*>>> by_line;
  std::map<std::string, std::size_t> by_function;
  const auto frames_at = [&](const CpuSample& sample) {
    const auto place = sample.stack.empty() ? in_program(sample)
                                            : kernel_.workspace()
                                                  .from_runtime(sample.stack.front())
                                                  .map([](ImageAddress one) { return std::optional(one); })
                                                  .value_or(std::nullopt);
    const auto position = place ? place->image->locate(place->address) : fail(Error());
    return position ? frames_of(*position) : std::vector<Frame>(1);
  };
  for (const CpuSample* sample : samples) {
    const Frame frame = frames_at(*sample).front();
    ++by_function[frame.function];
    by_line[frame.function][frame.line].push_back(sample);
  }
  if (samples.empty()) return {};
  const std::string& function =
      std::ranges::max_element(by_function, {}, [](const auto& one) { return one.second; })->first;
  if (function.empty()) return {};
  const CpuSample& sample = *std::ranges::max_element(by_line[function], {}, [](const auto& one) {
                               return one.second.size();
                             })->second.front();
  std::vector<Frame> frames = frames_at(sample);
  if (sample.stack.empty()) return frames;
  const std::vector<ImageAddress> callers =
      calls_on_stack(kernel_.workspace(), {sample.stack.begin() + 1, sample.stack.end()});
  std::ranges::copy(frames_of_calls(callers), std::back_inserter(frames));
  return frames;
}

/// A group is also stopped by the quota of any above it.
std::string WaitChains::quotas_over(std::uint64_t group) {
  constexpr unsigned deepest_cgroup = 64;
  std::vector<std::string> names;
  KernelObject next = kernel_.object("task_group", group);
  for (unsigned depth = 0; next && depth < deepest_cgroup; ++depth, next = next["parent"]) {
    const bool has_throttled = next["cfs_bandwidth.nr_throttled"].number() != 0;
    if (has_throttled && next["cfs_bandwidth.quota"].number() != UINT64_MAX)
      names.push_back(name_of_cgroup(next["css.cgroup"]));
  }
  return join(names, " or ");
}

Wait WaitChains::wait_of(const Share& share) {
  Wait wait{.kind = share.kind, .duration_ns = share.duration_ns, .remark = share.remark};
  if (share.sleep != nullptr) {
    WaitPlace place = places_.at(calls_on_stack(kernel_.workspace(), share.sleep->stack));
    wait.frames = std::move(place.frames);
    wait.access = std::move(place.access);
  }
  if (share.kind == Wait::Kind::running) wait.frames = commonest_line(share.samples);
  if (share.kind == Wait::Kind::throttled) wait.cgroup = quotas_over(share.delay->throttled_group);
  if (share.kind == Wait::Kind::run_queue) wait.access = fmt::format("CPU {}", share.delay->cpu);
  for (const Share& inner : share.shares) wait.waits.push_back(wait_of(inner));
  if (share.party == nullptr) return wait;
  Party& party = wait.party.emplace(party_of(*share.party));
  party.role = share.holds ? Party::Role::holds : Party::Role::woke;
  party.object = wait.access;
  party.how = share.kind == Wait::Kind::run_queue ? "ran there" : share.holds ? "held the lock" : "woke it";
  if (!wait.waits.empty()) party.frames = wait.waits.front().frames;
  return wait;
}

void WaitChains::explain(Call& call) {
  const int task = watch_.key_of(call.task.tid);
  if (task == 0 || !call.duration_ns || call.pending) return;
  kernel_.forget();
  mappings_.clear();
  const FunctionNames name_of = [this](RuntimeAddress address) {
    const auto placed = kernel_.workspace().from_runtime(address - 1);
    const Symbol* symbol = placed ? placed->image->symbols().function_at(placed->address) : nullptr;
    return symbol != nullptr ? placed->image->symbols().name(*symbol) : std::string_view();
  };
  for (const Share& share :
       shares_of(watch_.schedule(), name_of, task, {call.task.time_ns, call.task.time_ns + *call.duration_ns}))
    call.waits.push_back(wait_of(share));
  call.parties = parties_in(call.waits);
  if (call.task.time_ns < watch_.schedule().whole_since_ns)
    call.remarks.emplace_back("There were too many waits to keep them all, so some of these may be missing.");
}

}  // namespace probeline
