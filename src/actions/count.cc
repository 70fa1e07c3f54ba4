#include <bit>
#include <map>

#include "actions/trace.h"
#include "base/bits.h"
#include "spec/spec.h"

namespace probeline {
namespace {

/// An argument, or something that every hit has.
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

/// Gives the name that the key has in each hit, after adding it to the specs that do not record it yet.
Result<std::string> record_key(const std::string& key, std::vector<Request>& requests) {
  const Argument wanted = TRY(parse_argument(key == "retval" ? "$retval" : key));
  const auto name_of = [](const Argument& argument) {
    return argument.name.empty() ? default_name(argument) : argument.name;
  };
  std::string name = name_of(wanted);
  const bool is_built_in =
      key == "comm" || key == "pid" || key == "tid" || key == "cpu" || key == "event" || key == "point";
  for (Request& request : requests) {
    const std::vector<Argument> arguments = TRY(parse_spec(request.spec)).arguments;
    const auto own = std::ranges::find_if(arguments, [&](const Argument& argument) {
      return name_of(argument) == key || argument.text == wanted.text ||
             (argument.expression == wanted.expression && wanted.type.empty());
    });
    if (own != arguments.end() && (requests.size() == 1 || name_of(*own) == name))
      name = name_of(*own);
    else if (!is_built_in)
      request.spec +=
          fmt::format(" {}", wanted.name.empty() && is_identifier(name) ? name + "=" + wanted.text : wanted.text);
  }
  return name;
}

class Tally {
 public:
  explicit Tally(const Grouping& grouping) : grouping_(grouping) {}

  void add(const Hit& hit, std::uint64_t count) {
    std::vector<Value> keys;
    for (const std::string& key : grouping_.keys) keys.push_back(key_of(hit, key));
    Sums& sums = groups_[identity_of(keys, hit.stack)];
    if (sums.group.count == 0) sums.group = {std::move(keys), hit.stack, hit.stack_problem};
    sums.group.count += count;
    if (grouping_.measure.empty()) return;

    const Value value = key_of(hit, grouping_.measure);
    if (value.kind > Value::Kind::boolean && !value.text.starts_with("0x") && value.text != "NULL") {
      unmeasured_ += count;
    } else if (value.kind == Value::Kind::signed_integer && static_cast<std::int64_t>(value.number) < 0) {
      sums.group.negative += count;
    } else {
      sums.by_bits[static_cast<unsigned>(std::bit_width(value.number))] += count;
    }
  }

  HitCounts finish(const TraceSummary& summary) {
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

 private:
  struct Sums {
    HitGroup group;
    std::map<unsigned, std::uint64_t> by_bits;
  };

  /// Stacks go by what they say: the same one is at other addresses in each process.
  static std::vector<std::string> identity_of(const std::vector<Value>& keys, const std::vector<StackFrame>& stack) {
    std::vector<std::string> identity;
    std::ranges::transform(keys, std::back_inserter(identity), &Value::text);
    for (const StackFrame& one : stack) {
      const Frame& frame = one.frame;
      identity.push_back(fmt::format("{} {}:{} {} {} {:x}", frame.function, frame.file, frame.line, one.image,
                                     one.dynamic, frame.function.empty() ? one.address.value : 0));
    }
    return identity;
  }

  const Grouping& grouping_;
  std::map<std::vector<std::string>, Sums> groups_;
  std::uint64_t unmeasured_ = 0;
};

}  // namespace

Result<HitCounts> count_hits(Session& session, const std::vector<Request>& requests, const TraceScope& scope,
                             const Grouping& grouping, const TraceOptions& options, const ProbeOptions& probe_options) {
  std::vector<Request> recording = requests;
  Grouping named;
  for (const std::string& key : grouping.keys) named.keys.push_back(TRY(record_key(key, recording)));
  if (!grouping.measure.empty()) named.measure = TRY(record_key(grouping.measure, recording));

  Tally tally(named);
  return tally.finish(TRY(run_probes(workspace_of(session), recording, scope, options, probe_options, &named,
                                     [&](const Hit& hit, std::uint64_t count) { tally.add(hit, count); })));
}

}  // namespace probeline
