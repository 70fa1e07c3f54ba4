#include "waits/shares.h"

#include <algorithm>
#include <numeric>

namespace probeline {
namespace {

using Kind = Wait::Kind;
using Periods = std::vector<Period>;

constexpr std::size_t longest_chain = 8;

std::uint64_t total_of(const Periods& periods) {
  return std::transform_reduce(periods.begin(), periods.end(), std::uint64_t{0}, std::plus<>(),
                               std::mem_fn(&Period::duration_ns));
}

/// Visits the part of each entry that lies in the periods.
template <class Entry>
void for_each_within(const std::deque<Entry>& entries, const Periods& periods, auto visit) {
  for (const Period& period : periods) {
    for (auto entry = std::ranges::upper_bound(entries, period.start_ns, {}, &Period::end_ns);
         entry != entries.end() && entry->start_ns < period.end_ns; ++entry)
      visit(*entry, Period{std::max(entry->start_ns, period.start_ns), std::min(entry->end_ns, period.end_ns)});
  }
}

std::vector<const CpuSample*> samples_within(const std::deque<std::shared_ptr<const CpuSample>>& samples,
                                             const Periods& periods) {
  std::vector<const CpuSample*> found;
  const auto time_of = [](const auto& sample) { return sample->task.task.time_ns; };
  for (const Period& period : periods) {
    for (auto sample = std::ranges::lower_bound(samples, period.start_ns, {}, time_of);
         sample != samples.end() && time_of(*sample) < period.end_ns; ++sample)
      found.push_back(sample->get());
  }
  return found;
}

/// The shares of one task.
class Divider {
 public:
  /// `chain` has the tasks that wait for this one, and then this one.
  Divider(const Schedule& schedule, const FunctionNames& name_of, std::vector<int> chain, std::uint64_t least_ns)
      : schedule_(schedule), name_of_(name_of), chain_(std::move(chain)), least_ns_(least_ns) {}

  std::vector<Share> divide(const Periods& periods) {
    for_each_within(schedule_.sleeps.of(chain_.back()), periods,
                    [this](const Sleep& sleep, Period part) { add_sleep(sleep, part); });
    for_each_within(schedule_.delays.of(chain_.back()), periods, [this](const Delay& delay, Period part) {
      add({.kind = delay.throttled_group != 0 ? Kind::throttled : Kind::run_queue, .delay = &delay}, part);
    });
    std::uint64_t rest = total_of(periods);
    for (auto& [share, parts] : groups_) {
      share.duration_ns = std::min(total_of(parts), rest);
      rest -= share.duration_ns;
      share.kind == Kind::run_queue ? add_rivals(share, parts) : add_with_party(share, parts);
    }
    add_running(periods, rest);

    std::erase_if(shares_, [this](const Share& share) { return share.duration_ns < least_ns_; });
    std::ranges::stable_sort(shares_, std::greater<>(), &Share::duration_ns);
    rest = total_of(periods);
    for (const Share& share : shares_) rest -= share.duration_ns;
    if (rest != 0) shares_.push_back({Kind::other, rest});
    return std::move(shares_);
  }

 private:
  void add(Share share, Period part) {
    const auto key_of = [](const Share& one) {
      return std::tuple(one.kind, one.holds, one.party != nullptr ? one.party->key : 0,
                        one.delay != nullptr ? one.delay->cpu : 0, std::string_view(one.remark));
    };
    auto group = std::ranges::find_if(groups_, [&](const auto& known) {
      return key_of(known.first) == key_of(share) &&
             (share.sleep == nullptr || known.first.sleep->stack == share.sleep->stack);
    });
    if (group == groups_.end()) group = groups_.emplace(group, std::move(share), Periods());
    group->second.push_back(part);
  }

  /// The last time within a period that a task got a lock which it had waited for.
  const Sleep* wait_for_same_lock(int task, const Waking& waking, Period period) const {
    const Sleep* last = nullptr;
    for_each_within(schedule_.sleeps.of(task), {period}, [&](const Sleep& sleep, Period /*part*/) {
      const bool is_same =
          sleep.lock != 0 ? sleep.lock == waking.lock->first : waking_of(sleep, name_of_).lock == waking.lock;
      if (is_same) last = &sleep;
    });
    return last;
  }

  /// A worker that was idle only passes on what an interrupt has brought it, and whatever it did before is unrelated.
  const Sleep* idle_time_of_worker(int task, Period period) const {
    const Sleep* last = nullptr;
    for_each_within(schedule_.sleeps.of(task), {period}, [&](const Sleep& sleep, Period /*part*/) {
      if (!sleep.stack.empty() && name_of_(sleep.stack.front()) == "worker_thread") last = &sleep;
    });
    return last != nullptr && waking_of(*last, name_of_).kind != Kind::task ? last : nullptr;
  }

  // The waker of a lock's waiter may have been in the same queue for most of the time. That part is its own waker's.
  void add_sleep(const Sleep& own, Period part) {
    bool is_of_lock = false;
    for (const Sleep* sleep = &own;;) {
      const Waking waking = waking_of(*sleep, name_of_);
      if (is_of_lock && (waking.kind != Kind::task || sleep->waker.key == own.sleeper))
        return add({.remark = "It is not known who had the lock then.", .sleep = &own}, part);
      if (waking.kind != Kind::task) return add({.kind = waking.kind, .remark = waking.remark, .sleep = &own}, part);
      // Its own wait in the queue may be among those that are missing.
      is_of_lock = waking.lock && part.start_ns >= schedule_.whole_since_ns;
      const Period before{part.start_ns, sleep->end_ns};
      const Sleep* earlier = is_of_lock ? wait_for_same_lock(sleep->waker.key, waking, before)
                                        : idle_time_of_worker(sleep->waker.key, before);
      if (earlier != nullptr && earlier->end_ns >= sleep->end_ns) earlier = nullptr;
      const std::uint64_t turn =
          std::clamp(earlier != nullptr ? earlier->end_ns : sleep->waker.start_ns, part.start_ns, part.end_ns);
      if (turn != part.end_ns)
        add({.kind = Kind::task, .remark = waking.remark, .sleep = &own, .party = &sleep->waker, .holds = is_of_lock},
            {turn, part.end_ns});
      part.end_ns = turn;
      if (part.duration_ns() == 0) return;
      if (earlier == nullptr) return add({.remark = "The task that woke it did not exist yet.", .sleep = &own}, part);
      sleep = earlier;
    }
  }

  void add_with_party(Share share, const Periods& parts) {
    if (share.party != nullptr && share.duration_ns >= least_ns_ && chain_.size() < longest_chain &&
        std::ranges::count(chain_, share.party->key) == 0) {
      std::vector<int> chain = chain_;
      chain.push_back(share.party->key);
      share.shares = Divider(schedule_, name_of_, std::move(chain), least_ns_).divide(parts);
    }
    shares_.push_back(std::move(share));
  }

  /// Each task that ran on the CPU gets as much as its samples stand for. One sample proves too little.
  void add_rivals(Share share, const Periods& parts) {
    const std::vector<const CpuSample*> all =
        samples_within(schedule_.samples_by_cpu.of(static_cast<int>(share.delay->cpu)), parts);
    std::map<int, std::vector<const CpuSample*>> by_task;
    for (const CpuSample* sample : all) by_task[sample->task.key].push_back(sample);
    const std::uint64_t each =
        std::min(schedule_.sample_period_ns, share.duration_ns / std::max<std::size_t>(all.size(), 1));
    for (const auto& [task, samples] : by_task) {
      const std::uint64_t part = each * samples.size();
      if (task == chain_.back() || samples.size() < 2 || part < least_ns_) continue;
      shares_.push_back({.kind = Kind::run_queue,
                         .duration_ns = part,
                         .delay = share.delay,
                         .party = &samples.front()->task,
                         .holds = true,
                         .shares = {{.kind = Kind::running, .duration_ns = part, .samples = samples}}});
      share.duration_ns -= part;
    }
    shares_.push_back(std::move(share));
  }

  /// What no long wait has taken is the task's own work only as far as the samples show it.
  void add_running(const Periods& periods, std::uint64_t rest) {
    std::vector<const CpuSample*> samples = samples_within(schedule_.samples_by_task.of(chain_.back()), periods);
    const std::uint64_t duration = std::min(rest, samples.size() * schedule_.sample_period_ns);
    shares_.push_back({.kind = Kind::running, .duration_ns = duration, .samples = std::move(samples)});
  }

  const Schedule& schedule_;
  const FunctionNames& name_of_;
  std::vector<int> chain_;
  std::uint64_t least_ns_;
  std::vector<std::pair<Share, Periods>> groups_;
  std::vector<Share> shares_;
};

}  // namespace

std::vector<Share> shares_of(const Schedule& schedule, const FunctionNames& name_of, int task, Period period) {
  constexpr std::uint64_t most_shares = 25;
  const std::uint64_t least_ns = std::max(schedule.shortest_sleep_ns, period.duration_ns() / most_shares);
  return Divider(schedule, name_of, {task}, least_ns).divide({period});
}

}  // namespace probeline
