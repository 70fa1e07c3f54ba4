#include <algorithm>
#include <span>

#include "base/errno_names.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/html.h"
#include "cli/print_waits.h"
#include "cli/why.h"
#include "spec/spec.h"

namespace probeline::cli {
namespace {

const Call& deepest_of(const Call& call) { return call.chain.empty() ? call : call.chain.back(); }

bool is_drop(const Call& call) { return call.system_call == "drop"; }

/// `10.0.0.1:53 > 10.0.0.2:4711`, or nothing.
std::string flow_of(const Call& call) {
  const auto source = std::ranges::find(call.arguments, "source", &Value::name);
  const auto destination = std::ranges::find(call.arguments, "destination", &Value::name);
  const bool has_both = is_drop(call) && source != call.arguments.end() && destination != call.arguments.end();
  return has_both ? source->text + " > " + destination->text : "";
}

std::string decision_text(const Decision& decision) {
  const std::string values = join(value_texts(decision.variables), ", ");
  const Frame& outermost = decision.frames.back();
  const std::string host =
      decision.frames.size() == 1 ? "" : fmt::format(" (inlined at {}:{})", base_name(outermost.file), outermost.line);
  return fmt::format("{}{}{}{}{}", to_string(decision.point), host, decision.source.empty() ? "" : "   ",
                     decision.source, values.empty() ? "" : "   [" + values + "]");
}

std::string heading_of(const Call& call) {
  if (!call.signal.empty()) return "was killed by " + call.signal;
  if (call.system_call == "netlink")
    return fmt::format("netlink request = {}{}", call.returned.text,
                       call.message.empty() ? "" : fmt::format(" ({})", call.message));
  const std::string& name = call.system_call.empty() ? call.function : call.system_call;
  const bool was_only_sampled =
      (call.duration_ns || call.pending) && call.arguments.empty() && call.system_call.empty();
  const bool lacks_arguments = call.arguments.empty() && (call.pending || call.path.empty());
  const std::string text = was_only_sampled ? name
                           : lacks_arguments
                               ? fmt::format("{}(...){}", name, returned_by(call) ? " = " + call.returned.shown() : "")
                               : call_text(name, call.arguments, returned_by(call));
  if (!call.duration_ns) return text;
  if (call.pending) return fmt::format("{}   pending after {}", text, duration_text(*call.duration_ns));
  return text + "   " + time_text(*call.duration_ns, call.knows_off_cpu ? call.off_cpu_ns : 0);
}

void print_decision(Console& console, const Decision& decision, bool decides) {
  console.print(fmt::format("{} {}", decides ? ">" : " ", decision_text(decision)),
                decides ? Colour::green : Colour::dim);
  if (decides && !decision.operand.empty()) console.print("  It was decided by: " + decision.operand);
  const auto is_shown = [&](const Value& side) {
    return side.text == "0" || std::ranges::count(decision.variables, side.text, &Value::text) != 0;
  };
  if (decides && !std::ranges::all_of(decision.compared, is_shown))
    console.print(fmt::format("  It compared {} with {}.", decision.compared[0].text, decision.compared[1].text));
}

void print_path(Console& console, const Call& call, std::size_t most_lines, bool is_answer) {
  const std::size_t hidden = call.path.size() - std::min(call.path.size(), most_lines);
  if (hidden != 0)
    console.print(fmt::format("  ({} before these; --long shows all)", counted(hidden, "decision")), Colour::dim);
  const bool has_deciding_line = is_answer && call.cause != Call::Cause::unknown && call.candidates.size() < 2;
  for (const Decision& decision : std::span(call.path).subspan(hidden))
    print_decision(console, decision, has_deciding_line && &decision == &call.path.back());
}

/// The conditions that the value rests on, and then the statement that made it.
void print_proof(Console& console, const Call& call, bool shows_path) {
  if (shows_path) print_path(console, call, SIZE_MAX, true);
  for (const Decision& condition : call.because) {
    const bool is_in_path = std::ranges::count(call.path, condition.frames, &Decision::frames) != 0;
    if (!shows_path || !is_in_path) print_decision(console, condition, condition.frames == call.path.back().frames);
  }
  if (call.because.empty() && !shows_path) print_decision(console, *call.made_at, true);
  if (call.made_at->frames != call.path.back().frames) console.print("= " + decision_text(*call.made_at));
}

void print_cause(const Context& context, const Call& top) {
  Console& console = context.console;
  const Call& call = deepest_of(top);
  const std::string_view what = top.duration_ns ? "The time went to" : "The value came from";
  const std::string& next = !top.unfollowed.empty() ? top.unfollowed : call.callee;
  if (call.cause == Call::Cause::callee && next.empty())
    console.print(fmt::format("  {} the indirect call on that line.", what));
  if (call.cause == Call::Cause::callee && !next.empty()) console.print(fmt::format("  {} {}.", what, next));
  if (call.cause == Call::Cause::computed && top.pending) console.print("  It waits on that line.");
  if (call.cause == Call::Cause::computed && !top.duration_ns)
    console.print("  The value was loaded or computed on that line.");
  if (call.cause == Call::Cause::no_branch)
    console.print(fmt::format("  The value was chosen without a branch (a conditional move), by {}",
                              call.candidates.size() > 1 ? "one of these:" : "that line."));
  for (const Call* one = &top; one != &call; one = one == &top ? top.chain.data() : one + 1) {
    for (const std::string& caveat : one->caveats)
      console.print(fmt::format("  In {}: {}", one->function, caveat), Colour::red);
  }
  for (const std::string& caveat : call.caveats) console.print("  " + caveat, Colour::red);
  for (const Decision& candidate :
       std::span(call.candidates).first(call.candidates.size() > 1 || call.path.empty() ? call.candidates.size() : 0))
    console.print("  ? " + decision_text(candidate));

  const Command& command = context.command;
  if (!top.unfollowed.empty() && !command.depth && !command.rerun)
    console.print(fmt::format("  {} had no probes yet. The next such call goes deeper{}.", top.unfollowed,
                              command.scope.command.empty() ? "" : ", and so does --rerun"));
  if (call.cause == Call::Cause::callee && !next.empty() && !call.callee_refuses_probes &&
      (!top.duration_ns || !top.unfollowed.empty()))
    console.print("  Follow it with: " + command_for(command, quote_function(next), call.returned));
}

void print_call(const Context& context, const Call& call) {
  Console& console = context.console;
  const bool shows_all = context.command.long_list;
  console.print(is_drop(call) ? heading_of(call) : fmt::format("{}  {}", task_text(call.task), heading_of(call)));
  if (!call.reason.empty()) console.print("  " + call.reason, Colour::green);
  call.waits.empty() ? print_parties(console, call.parties, shows_all) : print_waits(console, call.waits, shows_all);
  for (const std::string& remark : call.remarks) console.print("  " + remark);
  if (shows_all || (call.duration_ns && !call.pending)) {
    for (const Call* one = &call; one != &deepest_of(call);) {
      if (shows_all) print_path(console, *one, SIZE_MAX, false);
      one = one == &call ? call.chain.data() : one + 1;
      console.print("  " + heading_of(*one));
    }
  } else if (!call.chain.empty()) {
    std::vector<std::string> names;
    for (const Call& callee : call.chain)
      names.push_back(&callee == &call.chain.back() ? heading_of(callee) : callee.function);
    console.print("  " + join(names, " > "));
  }
  const std::size_t most_lines = shows_all ? SIZE_MAX : call.duration_ns ? 1 : call.chain.empty() ? 24 : 4;
  if (const Call* maker = proving_links(call).front(); maker != &deepest_of(call)) {
    for (const Decision& condition : maker->because) print_decision(console, condition, false);
    console.print("= " + decision_text(*maker->made_at));
    console.print(fmt::format("  That was settled in {}:", deepest_of(call).function));
  }
  if (deepest_of(call).certain) {
    print_proof(console, deepest_of(call), shows_all);
  } else {
    print_path(console, deepest_of(call), most_lines, true);
  }
  print_cause(context, call);
  print_stack(console, call.stack, call.stack_problem);
}

/// On the other stream in JSON, where each line is a call.
void show_finding(const Context& context, const std::string& line) {
  context.is_json() ? context.console.say(line) : context.console.print(line);
}

void list_failures(const Context& context, const std::vector<FailedCalls>& failures) {
  if (!failures.empty()) show_finding(context, "What failed, the latest last:");
  for (const FailedCalls& failure : failures)
    show_finding(context, fmt::format("{:9}  {} = {}", failure.count,
                                      failure.system_call.empty() ? "an unknown system call" : failure.system_call,
                                      failure.returned.text));
}

/// Which calls were looked for: "call of read" and "failed".
std::pair<std::string, std::string> question_of(const Command& command) {
  if (command.requests.empty())
    return {"system call", command.slower_than ? "took that long without waiting by design" : "failed"};
  const std::string& subject = command.requests.front().spec;
  if (asks_for_drops(command)) return {"packet", "was dropped"};
  if (command.slower_than) return {"call of " + subject, "took that long"};
  if (!command.returns.empty()) return {"call of " + subject, "returned that"};
  const auto spec = parse_spec(subject);
  if (spec && spec->place.kind == Place::Kind::line) return {"call", "came to " + subject};
  return {"call of " + subject, "failed"};
}

/// That nothing matched is a claim, which needs an account without gaps.
std::string absence_text(const Command& command, const std::optional<CallAccount>& account) {
  const auto [calls, event] = question_of(command);
  if (!account) return fmt::format("The recording has no {} that {}.", calls, event);
  if (!account->gaps.empty())
    return fmt::format("It is not known whether a {} {}: none was seen to, but not all were seen. {}", calls, event,
                       join(account->gaps, " "));
  const bool is_of_later_calls = command.slower_than && !account->has_earlier_calls;
  return fmt::format("No {}{} {}{}.", calls, is_of_later_calls ? " that began during the trace" : "", event,
                     command.rerun ? " in the command's last run" : "");
}

}  // namespace

std::vector<const Call*> proving_links(const Call& call) {
  std::vector<const Call*> links{&call};
  for (const Call& link : call.chain) links.push_back(&link);
  const auto maker =
      std::find_if(links.rbegin(), links.rend(), [](const Call* link) { return contains(link->returned.text, "-E"); });
  if (maker == links.rend() || !(*maker)->certain || !links.back()->certain) return {links.back()};
  return {maker.base() - 1, links.end()};
}

bool asks_for_drops(const Command& command) {
  return command.action == Action::why && !command.requests.empty() && command.requests.front().spec == "drop" &&
         target_for(command).name.empty();
}

std::string command_for(const Command& command, const std::string& subject, const Value& returned) {
  const std::string_view error = errno_name(-static_cast<int>(returned.number));
  const Target target = target_for(command);
  std::vector<std::string> words{"probe"};
  const auto add = [&](const char* option, const std::string& value) {
    const bool is_path = contains_one_of(option, {"-k", "-x", "--cgroup"}) || std::string_view(option) == "-s";
    if (!value.empty()) words.insert(words.end(), {option, is_path && command.redact ? "PATH" : shell_word(value)});
  };
  add("-k", command.session.vmlinux);
  add("-s", command.session.source_dir);
  for (const std::string& source : command.session.more_sources) add("-s", source);
  add("-p", command.scope.pid == 0 ? "" : std::to_string(command.scope.pid));
  if (target.kind != Target::Kind::module)
    add("-x", target.name);  // Without -m, both the kernel and its modules are searched.
  add("--why", subject);
  if (command.slower_than) {
    add("--slower-than", fmt::format("{}us", command.slower_than->count() / 2000));
  } else {
    add("--returns", error.empty() ? std::to_string(static_cast<std::int64_t>(returned.number)) : std::string(error));
  }
  add("--comm", command.scope.comm);
  add("--cgroup", command.scope.cgroup);
  if (!command.scope.command.empty()) words.emplace_back("--");
  if (!command.scope.command.empty() && command.redact) return join(words, " ") + " COMMAND";
  std::ranges::transform(command.scope.command, std::back_inserter(words), shell_word);
  return join(words, " ");
}

std::optional<Value> returned_by(const Call& call) {
  return call.returned.text.empty() ? std::nullopt : std::optional(call.returned);
}

void WhyPrinter::print(const std::vector<FailedCalls>& failures) {
  list_failures(context_, failures);
  has_failures_ = !failures.empty();
  if (!failures.empty() && context_.command.returns.empty()) last_failure_ = failures.back();
}

void WhyPrinter::print(const Call& call) {
  ++calls_;
  if (!call.pending || context_.command.slower_than) has_match_ = true;
  if (context_.is_json()) return context_.console.write(why_json(context_.command, call));
  constexpr std::size_t most_flows = 1024;
  auto& [count, summary, first_time_ns, last_time_ns, flows] = paths_[call.path_number];
  if (count == 0) first_time_ns = call.wall_time_ns;
  last_time_ns = call.wall_time_ns;
  if (const std::string flow = flow_of(call); !flow.empty() && flows.size() < most_flows) flows.insert(flow);
  if (count++ != 0) return;
  const Call& deepest = deepest_of(call);
  const bool is_known = !deepest.path.empty() && deepest.cause != Call::Cause::unknown;
  summary = fmt::format("{} at {}",
                        call.pending                 ? "pending"
                        : call.returned.text.empty() ? call.function
                                                     : call.returned.text,
                        is_known ? to_string(deepest.path.back().point) : "an unknown line");
  if (!call.signal.empty()) summary = call.signal;
  if (deepest.path.empty() && !call.waits.empty())
    summary = call.task.comm + ": " + call.system_call +
              (call.waits.front().frames.empty() ? "" : " in " + call.waits.front().frames.front().function);
  if (is_drop(call) && !call.arguments.empty() && !deepest.path.empty())
    summary = fmt::format("{} at {}", call.arguments.front().text, to_string(deepest.path.back().point));
  print_html_heading(context_, !call.reason.empty() ? call.reason
                               : is_known && !deepest.path.back().source.empty()
                                   ? fmt::format("{}: {}", summary, deepest.path.back().source)
                                   : summary);
  print_call(context_, call);
  print_html_time_line(context_, call);
  print_html_chain(context_, call);
}

void WhyPrinter::finish(const TraceSummary& summary) {
  const Command& command = context_.command;
  Console& console = context_.console;
  if (calls_ > paths_.size() && !context_.is_json()) {
    console.print(asks_for_drops(command) ? "Packets for each cause above:" : "Calls for each path above:");
    for (const auto& [number, path] : paths_) {
      console.print(fmt::format("{:9}  {}", path.count, path.summary));
      if (path.first_time_ns != 0)
        console.print(path.count == 1
                          ? fmt::format("{:11}at {}", "", wall_time_text(path.first_time_ns))
                          : fmt::format("{:11}first at {}, last at {}", "", wall_time_text(path.first_time_ns),
                                        wall_time_text(path.last_time_ns)),
                      Colour::dim);
      if (!path.flows.empty())
        console.print(fmt::format("{:11}{}", "",
                                  list_some({path.flows.begin(), path.flows.end()}, command.long_list ? SIZE_MAX : 3)));
    }
  }
  if (summary.lacks_end) return;  // What is missing may be in the part that was lost.
  std::vector<std::string> idle;
  const CallAccount account = summary.calls.value_or(CallAccount());
  for (const auto& [name, count] : account.idle) idle.push_back(fmt::format("{} {}", count, name));
  if (!idle.empty()) show_finding(context_, fmt::format("Slow calls that wait by design: {}.", join(idle, ", ")));
  if (!has_match_ && last_failure_ && !last_failure_->system_call.empty())
    console.say(fmt::format("The last one was over before it could be watched. {}: {}",
                            command.scope.command.empty() || command.rerun ? "Wait for it with" : "Add --rerun, or run",
                            command_for(command, last_failure_->system_call, last_failure_->returned)));
  if (command.requests.empty() && !has_failures_ && !has_match_)
    show_finding(context_, absence_text(command, summary.calls));
  if (!command.requests.empty() && !has_match_) console.say(absence_text(command, summary.calls));
  // With an answer available, the rest may still matter.
  if (summary.calls && !summary.calls->gaps.empty() && (command.requests.empty() ? has_failures_ : has_match_))
    console.say("There may have been others. " + join(summary.calls->gaps, " "));
}

}  // namespace probeline::cli
