#include "trace/tally.h"

#include <bit>

#include "base/bits.h"
#include "base/result.h"

namespace probeline {
namespace {

/// Stacks go by what they say: the same one is at other addresses in each process.
std::vector<std::string> identity_of(const std::vector<Value>& keys, const std::vector<StackFrame>& stack) {
  std::vector<std::string> identity;
  std::ranges::transform(keys, std::back_inserter(identity), &Value::text);
  for (const StackFrame& one : stack) {
    const Frame& frame = one.frame;
    identity.push_back(fmt::format("{} {}:{} {} {} {:x}", frame.function, frame.file, frame.line, one.image,
                                   one.dynamic, frame.function.empty() ? one.address.value : one.offset));
  }
  return identity;
}

}  // namespace

bool is_key_of_task(std::string_view key) { return key == "comm" || key == "pid" || key == "tid" || key == "cpu"; }
bool is_key_of_every_hit(std::string_view key) { return is_key_of_task(key) || key == "event" || key == "point"; }

Value key_of(const Hit& hit, const std::string& name) {
  const auto argument = std::ranges::find(hit.arguments, name, &Value::name);
  if (argument != hit.arguments.end()) return *argument;
  if (name == "comm" || name == "event" || name == "point") {
    const std::string text = name == "comm" ? hit.task.comm : name == "event" ? hit.event : to_string(hit.point);
    return {name, Value::Kind::string, text, 0, text};
  }
  const auto number = static_cast<std::uint64_t>(name == "pid"   ? hit.task.pid
                                                 : name == "tid" ? hit.task.tid
                                                                 : static_cast<int>(hit.task.cpu));
  return {name, Value::Kind::unsigned_integer, std::to_string(number), number};
}

void Tally::add(const Hit& hit, std::uint64_t count) {
  std::vector<Value> keys;
  for (const std::string& key : grouping_.keys) keys.push_back(key_of(hit, key));
  Sums& sums = groups_[identity_of(keys, hit.stack)];
  if (sums.group.count == 0) sums.group = {std::move(keys), hit.stack, hit.stack_problem};
  sums.group.count += count;
  if (grouping_.measure.empty()) return;

  const Value value = key_of(hit, grouping_.measure);
  if (value.kind > Value::Kind::boolean && !value.is_number) {
    unmeasured_ += count;
  } else if (value.kind == Value::Kind::signed_integer && static_cast<std::int64_t>(value.number) < 0) {
    sums.group.negative += count;
  } else {
    sums.by_bits[static_cast<unsigned>(std::bit_width(value.number))] += count;
  }
}

HitCounts Tally::finish(const TraceSummary& summary) {
  HitCounts counts{summary, {}, grouping_.measure, unmeasured_};
  for (auto& [identity, sums] : groups_) {
    HitGroup& group = counts.groups.emplace_back(std::move(sums.group));
    if (sums.by_bits.empty()) continue;
    for (unsigned bits = group.negative != 0 ? 0 : sums.by_bits.begin()->first; bits <= sums.by_bits.rbegin()->first;
         ++bits)
      group.histogram.push_back({std::bit_floor(low_mask(bits)), low_mask(bits), sums.by_bits[bits]});
  }
  std::ranges::stable_sort(counts.groups, std::greater(), &HitGroup::count);
  return counts;
}

}  // namespace probeline
