#include <algorithm>
#include <bit>
#include <map>

#include "base/text.h"
#include "cli/live.h"
#include "cli/stacks.h"
#include "spec/spec.h"

namespace probeline::cli {
namespace {

/// What `--count-by` or `--hist` names: an argument, or something that every hit has.
Value key_of(const Hit& hit, const std::string& name) {
  const auto argument = std::ranges::find(hit.arguments, name, &Value::name);
  if (argument != hit.arguments.end()) return *argument;
  if (name == "comm" || name == "event")
    return {name, Value::Kind::string, name == "comm" ? hit.task.comm : hit.event, 0,
            name == "comm" ? hit.task.comm : hit.event};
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
  const bool is_built_in = key == "comm" || key == "pid" || key == "tid" || key == "cpu" || key == "event";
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
  Tally(const Context& context, std::vector<std::string> keys, std::string measure)
      : context_(context), keys_(std::move(keys)), measure_(std::move(measure)) {}

  void add(const Hit& hit) {
    std::vector<Value> values;
    for (const std::string& key : keys_) values.push_back(key_of(hit, key));
    const bool is_folded = context_.command.format == Format::folded;
    Group& group =
        groups_[is_folded ? folded_stack(hit.task.comm, hit.stack)
                          : join(value_texts(values), " ") + (hit.stack.empty() ? "" : "\n" + stack_json(hit.stack))];
    if (group.count++ == 0) std::tie(group.values, group.stack) = std::pair(std::move(values), hit.stack);
    if (measure_.empty()) return;
    const Value value = key_of(hit, measure_);
    const bool is_negative = value.kind == Value::Kind::signed_integer && static_cast<std::int64_t>(value.number) < 0;
    if (value.kind > Value::Kind::boolean && !value.text.starts_with("0x") && value.text != "NULL")
      return static_cast<void>(++not_numbers_);
    ++group.buckets[is_negative ? -1 : static_cast<int>(std::bit_width(value.number))];
  }

  void print() const {
    std::vector<std::pair<std::string_view, const Group*>> order;
    for (const auto& [key, group] : groups_) order.emplace_back(key, &group);
    std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.second->count; });
    for (const auto& [key, group] : order) {
      if (context_.command.format == Format::folded) {
        context_.console.print(fmt::format("{} {}", key, group->count));
      } else {
        context_.is_json() ? print_json(*group) : print_text(*group);
      }
    }
    if (not_numbers_ != 0)
      context_.console.say(fmt::format("{} was no integer in {}, which the histogram leaves out.", measure_,
                                       counted(not_numbers_, "hit")));
  }

 private:
  struct Group {
    std::vector<Value> values;
    std::vector<StackFrame> stack;
    std::uint64_t count = 0;
    std::map<int, std::uint64_t> buckets;  ///< By the bits that the value takes; -1 for negative ones.
  };

  static std::uint64_t lowest(int bits) { return bits == 0 ? 0 : std::uint64_t{1} << (bits - 1); }
  static std::uint64_t highest(int bits) { return bits == 0 ? 0 : lowest(bits) * 2 - 1; }

  void print_json(const Group& group) const {
    JsonObject object;
    object.raw("args", to_json(group.values)).number("count", group.count);
    if (!group.stack.empty()) object.raw("stack", stack_json(group.stack));
    std::vector<std::string> buckets;
    for (const auto& [bits, count] : group.buckets) {
      buckets.push_back((bits < 0 ? JsonObject().raw("low", "null").raw("high", "-1")
                                  : JsonObject().number("low", lowest(bits)).number("high", highest(bits)))
                            .number("count", count)
                            .finish());
    }
    if (!measure_.empty()) object.text("of", measure_).raw("histogram", "[" + join(buckets, ",") + "]");
    context_.console.write(object.line());
  }

  void print_text(const Group& group) const {
    context_.console.print(
        fmt::format("{:9}  {}", group.count, keys_.empty() ? measure_ : join(value_texts(group.values), " ")));
    print_stack(context_.console, group.stack, "");
    if (group.buckets.empty()) return;
    std::vector<std::pair<std::string, std::uint64_t>> rows;
    for (int bits = group.buckets.begin()->first; bits <= group.buckets.rbegin()->first; ++bits) {
      const std::string label = bits < 0   ? "< 0"
                                : bits < 2 ? std::to_string(bits)
                                           : fmt::format("{}..{}", lowest(bits), highest(bits));
      rows.emplace_back(label, group.buckets.contains(bits) ? group.buckets.at(bits) : 0);
    }
    print_histogram(context_.console, rows);
  }

  const Context& context_;
  std::vector<std::string> keys_;
  std::string measure_;
  std::map<std::string, Group> groups_;
  std::uint64_t not_numbers_ = 0;
};

void print_hit(const Context& context, const Hit& hit) {
  if (context.is_json()) {
    JsonObject object;
    add_task(object.text("event", hit.event), hit.task).raw("args", to_json(hit.arguments));
    if (context.command.stack)
      object.raw("stack", stack_json(hit.stack)).text_or_null("stack_error", hit.stack_problem);
    return context.console.write(object.line());
  }
  std::string line = fmt::format("{:>22} [{:03}] {}.{:06}: {}", task_text(hit.task), hit.task.cpu,
                                 hit.task.time_ns / 1'000'000'000, hit.task.time_ns % 1'000'000'000 / 1000, hit.event);
  for (const Value& value : hit.arguments) line.append(" ").append(value.name).append("=").append(value.text);
  context.console.print(line);
  print_stack(context.console, hit.stack, hit.stack_problem);
}

}  // namespace

Result<void> run_trace(const Context& context) {
  const Command& command = context.command;
  std::vector<Request> requests = command.requests;
  std::vector<std::string> keys;
  for (const std::string& list : command.count_by) {
    for (const std::string_view key : split(list, ", ")) keys.push_back(TRY(record_key(std::string(key), requests)));
  }
  Tally tally(context, keys, command.hist.empty() ? "" : TRY(record_key(command.hist, requests)));
  const bool is_folded = command.format == Format::folded;
  const bool sums_up = is_folded || !keys.empty() || !command.hist.empty();
  TraceOptions options{command.conditions.size() == 1 ? command.conditions.front()
                       : command.conditions.empty()   ? ""
                                                      : "(" + join(command.conditions, ") && (") + ")"};
  if (command.stack || is_folded) options.stack = {.privacy = command.privacy};
  const auto on_hit = [&](const Hit& hit) { sums_up ? tally.add(hit) : print_hit(context, hit); };
  const TraceSummary summary = TRY(trace(context.session, requests, scope_of(context), on_hit, options, command.probe));
  tally.print();
  report_end(context, summary, "hit");
  return {};
}

}  // namespace probeline::cli
