#include "why/subjects.h"

#include "follow/netlink_watch.h"
#include "follow/roots.h"
#include "follow/system_calls.h"
#include "session/live_sites.h"
#include "why/decision_probes.h"
#include "why/time_chain.h"

namespace probeline {
namespace {

using Question = Subject::Question;

constexpr unsigned error_argument = NetlinkWatch::error_argument;

Subject about_function(FollowedFunction& function, const WantedCalls& wanted) {
  return {&function, wanted.slower_than_ns ? Question::time : Question::result, wanted.or_any_error()};
}

/// Nearly all families get their requests through netlink_rcv_skb, which passes each result to netlink_ack.
Result<Subject> about_netlink(OpenImage& kernel, Follower& follower, const WantedCalls& wanted) {
  const auto address = kernel.symbols().address_of("netlink_rcv_skb");
  FollowedFunction* function = address ? follower.function_at(kernel, *address) : nullptr;
  if (function == nullptr) return fail(ErrorKind::not_found, "This kernel has no netlink_rcv_skb.");
  TRY(function->check());
  const auto argument = [&](unsigned number) { return read_register(kernel.arch->argument_registers[number]); };
  for (std::uint32_t instruction = 0; instruction < function->flow().instructions.size(); ++instruction) {
    if (function->flow().instructions[instruction].callee != "netlink_ack") continue;
    function->marks[instruction] = extract(argument(error_argument), 31, 1, false);
    function->wanted_instructions[instruction] = {
        *plan_cast(argument(error_argument), "s32"),
        *plan_cast(load(argument(NetlinkWatch::message_argument), 8), "string")};
    std::tie(function->wanted_instructions[instruction][0].name, function->wanted_instructions[instruction][1].name) =
        std::pair("error", "message");
  }
  return Subject{function, Question::netlink_error, {}, std::string(netlink), wanted.returns};
}

Result<std::vector<Subject>> about_line(Workspace& workspace, Follower& follower, const Target& target,
                                        const Spec& spec, const TraceScope& scope, const WantedCalls& wanted,
                                        const ProbeOptions& options) {
  std::map<FollowedFunction*, Subject> subjects;
  bool is_partial = false;
  for (const auto& [image, sites] : TRY(probeable_live_sites(workspace, target, spec, scope, options, &is_partial))) {
    for (const ResolvedSite& site : sites) {
      FollowedFunction* function = follower.function_holding(*image, site.position);
      const std::uint32_t instruction = function != nullptr ? function->flow().instruction_at(site.address()) : none;
      if (instruction == none)
        return fail(ErrorKind::no_data, "The instructions of {} are not available.", site.position.symbol_name);
      TRY(function->check());
      if (wanted.returns && !function->result.expression)
        return fail(ErrorKind::invalid, "{} returns no value to go by.", function->name());
      function->has_unprobed_copies = is_partial;
      const Expression mark = site.passage && site.passage->guard ? site.passage->guard : constant(1);
      Expression& marks = function->marks[instruction];
      marks = marks ? combine(Operation::bit_or, marks, mark) : mark;
      subjects.try_emplace(function, Subject{function, Question::arrival, wanted})
          .first->second.lines.emplace(instruction, site);
    }
  }
  std::vector<Subject> all;
  std::size_t probes = 0;
  for (auto& [function, subject] : subjects) probes += follower.cost_of(*all.emplace_back(std::move(subject)).function);
  TRY(check_probe_count(spec.place_text, probes, options));
  return all;
}

/// Only the longest wait of each task tells calls apart. The lesser ones differ each time.
std::string key_of_waits(const std::vector<Wait>& waits) {
  if (waits.empty()) return "";
  const Wait& wait = waits.front();
  const bool has_place = !wait.frames.empty() && wait.kind != Wait::Kind::running;
  return fmt::format(" {} {}:{} {}{}", static_cast<int>(wait.kind), has_place ? wait.frames.front().function : "",
                     has_place ? wait.frames.front().line : 0, wait.party ? wait.party->task->comm : "",
                     key_of_waits(wait.waits));
}

std::string path_key(const Call& call) {
  std::string key = fmt::format("{} {} {}", call.function, call.returned.text, static_cast<int>(call.cause));
  if (call.pending) key += " pending";
  key += " " + call.signal + " " + call.reason + key_of_waits(call.waits);
  if (call.path.empty() && call.chain.empty()) key += " " + call.system_call + " " + join(call.caveats, " ");
  if (call.path.empty() && !call.waits.empty()) key += " " + call.task.comm;
  for (const Decision& decision : call.path) key += " " + to_string(decision.point);
  if (call.made_at) key += " " + to_string(call.made_at->point);
  for (const Call& callee : call.chain) key += " > " + path_key(callee);
  return key;
}

bool is_at_line(const Subject& subject, const CallLog& log, std::size_t position) {
  const Invocation& root = log.root();
  const auto line = subject.lines.find(root.path.instructions[position]);
  if (line == subject.lines.end()) return false;
  if (const auto call = line->second.passage ? line->second.passage->call : std::nullopt)
    return position > 0 && root.path.instructions[position - 1] != none &&
           root.instruction_at(position - 1).address == *call;
  const Event* event = log.event_at(root, position);
  return event == nullptr || !event->site->layout.marks || event->header.is_marked != 0;
}

}  // namespace

Result<std::vector<Subject>> about_system_call(OpenImage& kernel, Follower& follower, const std::string& name,
                                               const WantedCalls& wanted, bool is_compat) {
  if (name == netlink) return std::vector{TRY(about_netlink(kernel, follower, wanted))};
  const auto entry = system_call_entry(kernel, name, is_compat);
  FollowedFunction* function = entry ? follower.function_at(kernel, *entry) : nullptr;
  if (function == nullptr) return fail(ErrorKind::not_found, "The entry of {} cannot be found.", name);
  TRY(function->take_for_system_call(name, is_compat));
  std::vector subjects{about_function(*function, wanted.of_system_call_function())};
  subjects.front().system_call = name;
  subjects.front().is_compat = is_compat;
  const bool may_send_request = (name == "sendmsg" || name == "sendto") && !wanted.slower_than_ns && !wanted.condition;
  if (auto replies = may_send_request ? about_netlink(kernel, follower, wanted) : fail(Error()))
    subjects.push_back(std::move(*replies));
  return subjects;
}

Result<std::vector<Subject>> find_subjects(Workspace& workspace, Follower& follower, const Request& subject,
                                           bool may_be_system_call, const TraceScope& scope, const WantedCalls& wanted,
                                           const ProbeOptions& options) {
  const auto kernel = may_be_system_call && subject.target.name.empty() && is_identifier(subject.spec)
                          ? workspace.open({})
                          : fail(Error());
  if (kernel && (subject.spec == netlink || system_call_entry(**kernel, subject.spec))) {
    TRY(workspace.kernel().require_same_build(**kernel));
    return about_system_call(**kernel, follower, subject.spec, wanted);
  }
  const Spec spec = TRY(parse_spec(subject.spec));
  if (spec.place.kind == Place::Kind::line && spec.arguments.empty())
    return about_line(workspace, follower, subject.target, spec, scope, wanted, options);

  const WantedCalls calls = wanted.or_any_error();
  auto roots = find_roots(workspace, follower, subject, scope, calls, options);
  if (!roots && kernel &&
      (roots.error().kind == ErrorKind::no_such_point || roots.error().kind == ErrorKind::no_such_symbol)) {
    if (const std::string similar = similar_system_calls(**kernel, subject.spec); !similar.empty())
      add_advice(roots.error(), "Nor is it a system call. {}", similar);
  }
  std::vector<Subject> subjects;
  for (FollowedFunction* root : TRY(std::move(roots))) subjects.push_back(about_function(*root, calls));
  return subjects;
}

std::vector<Finding> answer(Workspace& workspace, Follower& follower, const Subject& subject, const CallLog& log,
                            unsigned depth) {
  std::vector<Finding> findings;
  if (subject.question == Question::result) findings.push_back(follow_result(follower, log, depth));
  if (subject.question == Question::time) findings.push_back(follow_time(workspace, follower, log, depth));
  for (std::size_t position = 0; position < log.root().path.instructions.size(); ++position) {
    if (subject.question == Question::arrival && findings.empty() && is_at_line(subject, log, position))
      findings.push_back(follow_arrival(follower, log, position,
                                        subject.lines.find(log.root().path.instructions[position])->second, depth));
    const Event* event = subject.question == Question::netlink_error ? log.event_at(log.root(), position) : nullptr;
    if (event == nullptr || event->header.is_marked == 0) continue;
    const std::vector<Value> values = event->values();
    if (values.size() != 2) continue;
    if (subject.wanted_error && !subject.wanted_error->holds_for(static_cast<std::int64_t>(values[0].number))) continue;
    findings.push_back(follow_argument(follower, log, position, error_argument, show_error(values[0].number), depth));
    findings.back().call.message = values[1].bytes;
  }
  for (Finding& finding : findings) {
    finding.call.system_call = subject.system_call;
    finding.call.stack = log.stack;
    finding.call.stack_problem = log.stack_problem;
  }
  return findings;
}

void plan_why(Follower& follower, FollowedFunction& function, bool is_about_time) {
  is_about_time ? plan_time_probes(follower, function) : plan_value_probes(follower, function);
}

void PathNumbers::assign(Call& call) {
  call.path_number = numbers_.try_emplace(path_key(call), numbers_.size() + 1).first->second;
}

}  // namespace probeline
