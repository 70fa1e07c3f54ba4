#include "record/records.h"

#include "base/cursor.h"

namespace probeline {
namespace {

// These are the members that each structure had when it was first recorded.
auto members_of(Frame& x) { return std::tie(x.function, x.file, x.line, x.inlined); }
auto members_of(Point& x) {
  return std::tie(x.kind, x.function, x.file, x.line, x.line_offset, x.symbol, x.offset, x.is_return);
}
auto members_of(Value& x) { return std::tie(x.name, x.kind, x.text, x.number, x.bytes, x.is_number, x.readable); }
auto members_of(Task& x) { return std::tie(x.pid, x.tid, x.comm, x.cpu, x.time_ns); }
auto members_of(StackFrame& x) {
  return std::tie(x.kind, x.frame, x.address, x.image, x.category, x.dynamic, x.offset, x.size, x.is_return_address);
}
auto members_of(Hit& x) {
  return std::tie(x.event, x.task, x.arguments, x.stack, x.stack_problem, x.point, x.address, x.shares_event);
}
auto members_of(TraceSummary& x) { return std::tie(x.hits, x.lost, x.missed, x.exit_status, x.blind_spots); }
auto members_of(Bucket& x) { return std::tie(x.low, x.high, x.count); }
auto members_of(HitGroup& x) { return std::tie(x.keys, x.stack, x.stack_problem, x.count, x.negative, x.histogram); }
auto members_of(HitCounts& x) { return std::tie(x.summary, x.groups, x.measure, x.unmeasured); }
auto members_of(FailedCalls& x) { return std::tie(x.system_call, x.returned, x.count); }
auto members_of(Decision& x) { return std::tie(x.point, x.frames, x.source, x.variables, x.operand, x.compared); }
auto members_of(Call& x) {
  return std::tie(x.function, x.task, x.arguments, x.returned, x.path, x.cause, x.callee, x.candidates, x.caveats,
                  x.path_number, x.chain, x.unfollowed, x.callee_refuses_probes, x.system_call, x.message,
                  x.duration_ns, x.off_cpu_ns, x.stack, x.stack_problem);
}
auto members_of(LineRun& x) {
  return std::tie(x.frame, x.point, x.source, x.depth, x.duration_ns, x.off_cpu_ns, x.variables, x.results);
}
auto members_of(SteppedCall& x) {
  return std::tie(x.function, x.task, x.arguments, x.returned, x.duration_ns, x.off_cpu_ns, x.steps, x.caveats);
}
auto members_of(TimedCall& x) { return std::tie(x.task, x.arguments, x.returned, x.duration_ns); }
auto members_of(Timing& x) {
  return std::tie(x.summary, x.min_ns, x.median_ns, x.p99_ns, x.max_ns, x.total_ns, x.histogram, x.unpaired_starts,
                  x.unpaired_ends, x.probe_cost_ns, x.range, x.keys, x.slowest);
}
auto members_of(Timings& x) { return std::tie(x.summary, x.timings); }
auto members_of(CoveredLine& x) { return std::tie(x.line, x.source, x.has_code, x.count); }
auto members_of(CoveredFunction& x) { return std::tie(x.function, x.file, x.lines); }
auto members_of(Coverage& x) { return std::tie(x.summary, x.functions); }
auto members_of(RecordedStart& x) { return std::tie(x.description, x.release, x.kernel_build_id, x.had_source); }
auto members_of(RecordedImage& x) { return std::tie(x.kind, x.name, x.build_id, x.text_start, x.had_lines); }
auto members_of(RecordedPlace& x) { return std::tie(x.image, x.address, x.symbol, x.offset); }
auto members_of(RecordedAddress& x) { return std::tie(x.address, x.place); }
auto members_of(RecordedFunction& x) { return std::tie(x.entry, x.is_root, x.attached_ns, x.probes); }
auto members_of(RecordedEvent::Target& x) { return std::tie(x.call, x.callee); }
auto members_of(RecordedEvent& x) {
  return std::tie(x.kind, x.function, x.probe, x.branches, x.is_marked, x.follows_gap, x.has_result, x.frame, x.value,
                  x.time_ns, x.off_cpu_ns, x.words, x.arguments, x.compared, x.variables, x.target);
}
auto members_of(RecordedLog& x) { return std::tie(x.question, x.depth, x.is_whole, x.events); }
auto members_of(RecordedHit& x) { return std::tie(x.hit, x.site); }
auto members_of(RecordedCall& x) { return std::tie(x.call, x.log); }
auto members_of(RecordedSteps& x) { return std::tie(x.call, x.log); }
auto members_of(Party& x) {
  return std::tie(x.role, x.object, x.task, x.own_pid, x.cgroup, x.how, x.frames, x.parties);
}
auto members_of(Denial& x) { return std::tie(x.kind, x.name, x.details); }
auto members_of(Wait& x) {
  return std::tie(x.kind, x.duration_ns, x.remark, x.frames, x.access, x.cgroup, x.party, x.waits);
}
auto members_of(StuckTask& x) {
  return std::tie(x.task, x.system_call, x.arguments, x.waited_ns, x.frames, x.access, x.reason, x.parties, x.deadlock,
                  x.wait_number);
}
auto members_of(StuckTasks& x) { return std::tie(x.tasks, x.other_sleepers); }
auto members_of(CallAccount::Idle& x) { return std::tie(x.system_call, x.count); }
auto members_of(Loss& x) { return std::tie(x.cause, x.count); }
auto members_of(CallAccount& x) { return std::tie(x.pending, x.gaps, x.has_earlier_calls); }
template <class Kind>
auto members_of(Address<Kind>& x) {
  return std::tie(x.value);
}

// The members that a version added follow those of the versions before it.
template <unsigned number>
struct Since {};
auto members_of(auto& /*anything*/, auto /*since*/) { return std::tie(); }
auto members_of(TraceSummary& x, Since<2> /*since*/) { return std::tie(x.losses, x.calls); }
auto members_of(Call& x, Since<2> /*since*/) { return std::tie(x.pending, x.knows_off_cpu, x.remarks); }
auto members_of(CoveredLine& x, Since<2> /*since*/) { return std::tie(x.at_least); }
auto members_of(RecordedCall& x, Since<2> /*since*/) { return std::tie(x.waits_in); }
auto members_of(RecordedFunction& x, Since<3> /*since*/) { return std::tie(x.is_unprobed); }
auto members_of(RecordedLog& x, Since<3> /*since*/) { return std::tie(x.breakpoints); }
auto members_of(Call& x, Since<3> /*since*/) { return std::tie(x.certain, x.made_at, x.because); }
auto members_of(Call& x, Since<4> /*since*/) {
  return std::tie(x.reason, x.parties, x.denied_by, x.signal, x.wall_time_ns, x.waits);
}
auto members_of(CallAccount& x, Since<4> /*since*/) { return std::tie(x.idle); }

void for_each_member(auto& whole, unsigned version, auto visit) {
  const auto visit_each = [&](auto&... member) { (visit(member), ...); };
  std::apply(visit_each, members_of(whole));
  if (version >= 2) std::apply(visit_each, members_of(whole, Since<2>()));
  if (version >= 3) std::apply(visit_each, members_of(whole, Since<3>()));
  if (version >= 4) std::apply(visit_each, members_of(whole, Since<4>()));
}

constexpr auto last_of(Point::Kind /*kind*/) { return Point::Kind::bytes; }
constexpr auto last_of(Value::Kind /*kind*/) { return Value::Kind::unavailable; }
constexpr auto last_of(StackFrame::Kind /*kind*/) { return StackFrame::Kind::label; }
constexpr auto last_of(Call::Cause /*cause*/) { return Call::Cause::unknown; }
constexpr auto last_of(Party::Role /*role*/) { return Party::Role::sent; }
constexpr auto last_of(Wait::Kind /*kind*/) { return Wait::Kind::other; }
constexpr auto last_of(Denial::Kind /*kind*/) { return Denial::Kind::limit; }
constexpr auto last_of(Image::Kind /*kind*/) { return Image::Kind::program; }
constexpr auto last_of(RecordedEvent::Kind /*kind*/) { return RecordedEvent::Kind::breakpoint; }
constexpr auto last_of(RecordedLog::Question /*question*/) { return RecordedLog::Question::steps; }

// What those who print a result rely on.
constexpr unsigned deepest_call = 256;
bool is_sound(const auto& /*anything*/) { return true; }
bool is_sound(const Decision& decision) { return !decision.frames.empty() && decision.compared.size() != 1; }
bool is_sound(const Wait& wait) { return !wait.party || wait.party->task; }
bool is_sound(const LineRun& step) { return step.depth <= deepest_call; }
bool is_sound(const RecordedLog& log) { return log.depth <= deepest_call; }
bool is_sound(const Value& value) {
  return value.kind != Value::Kind::boolean || value.text == "true" || value.text == "false";
}

/// Numbers are LEB128. A text or list starts with its length, and what is optional is a list of at most one.
class Encoder {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      auto number = static_cast<std::uint64_t>(value);
      for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
      bytes += static_cast<char>(number);
    } else {
      for_each_member(const_cast<T&>(value), recording_version, [this](const auto& member) { this->put(member); });
    }
  }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  std::string bytes;
};

class Decoder {
 public:
  Decoder(Bytes bytes, unsigned version) : cursor(bytes), version_(version) {}

  template <class T>
  void get(T& value) {
    constexpr unsigned deepest_structure = 16;
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(number_up_to(static_cast<std::uint64_t>(last_of(value))));
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(cursor.uleb());
    } else {
      if (++depth_ > deepest_structure) cursor.fail();
      for_each_member(value, version_, [this](auto& member) { this->get(member); });
      --depth_;
      if (!is_sound(value)) cursor.fail();
    }
  }
  void get(std::string& text) { text = as_text(cursor.bytes(cursor.uleb())); }
  template <class T>
  void get(std::vector<T>& values) {
    for (std::uint64_t count = cursor.uleb(); count != 0 && !cursor.failed(); --count) get(values.emplace_back());
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (number_up_to(1) != 0) get(value.emplace(T{}));
  }
  template <std::size_t kind = 0>
  void get_record(std::uint64_t wanted, AnyRecord& record) {
    if constexpr (kind < std::variant_size_v<AnyRecord>) {
      wanted == kind ? get(record.emplace<kind>()) : get_record<kind + 1>(wanted, record);
    } else {
      cursor.fail();
    }
  }

  Cursor cursor;

 private:
  std::uint64_t number_up_to(std::uint64_t most) {
    const std::uint64_t number = cursor.uleb();
    if (number > most) cursor.fail();
    return std::min(number, most);
  }

  unsigned version_;
  unsigned depth_ = 0;
};

}  // namespace

std::string encode_record(const AnyRecord& record) {
  Encoder encoder;
  encoder.put(record.index());
  std::visit([&](const auto& value) { encoder.put(value); }, record);
  return std::move(encoder.bytes);
}

std::optional<AnyRecord> decode_record(Bytes bytes, unsigned version) {
  Decoder decoder(bytes, version);
  AnyRecord record;
  decoder.get_record(decoder.cursor.uleb(), record);
  return decoder.cursor.failed() || !decoder.cursor.at_end() ? std::nullopt : std::optional(std::move(record));
}

}  // namespace probeline
