#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "base/errno_names.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/live.h"
#include "probeline/calls.h"
#include "spec/spec.h"

namespace probeline::cli {
namespace {

/// The same command line, one function further down.
std::string command_to_follow(const Command& command, const Call& call) {
  const std::string_view error = errno_name(-static_cast<int>(call.returned.number));
  const Target& target =
      command.requests.front().target.name.empty() ? command.target : command.requests.front().target;
  std::vector<std::string> words{"probe"};
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, shell_word(value)});
  };
  add("-k", command.session.vmlinux);
  add("-s", command.session.source_dir);
  add("-p", command.scope.pid == 0 ? "" : std::to_string(command.scope.pid));
  if (target.kind != Target::Kind::module)
    add("-x", target.name);  // Without -m, both the kernel and its modules are searched.
  add("--why", quote_function(call.callee));
  add("--returns",
      error.empty() ? std::to_string(static_cast<std::int64_t>(call.returned.number)) : std::string(error));
  add("--comm", command.scope.comm);
  if (!command.scope.command.empty()) words.emplace_back("--");
  std::ranges::transform(command.scope.command, std::back_inserter(words), shell_word);
  return join(words, " ");
}

std::string decisions_json(const std::vector<Decision>& decisions) {
  std::vector<std::string> objects;
  for (const Decision& decision : decisions) {
    JsonObject object;
    object.frame(decision.frames.front())
        .text("point", to_string(decision.point))
        .text_or_null("source", decision.source);
    objects.push_back(object.raw("variables", to_json(decision.variables)).frames(decision.frames).finish());
  }
  return json_array(objects);
}

std::string to_json_line(const Command& command, const Call& call) {
  constexpr std::array<std::string_view, 6> causes{"branch", "constant", "callee", "no_branch", "computed", "unknown"};
  JsonObject object;
  add_task(object.text("function", call.function), call.task).raw("args", to_json(call.arguments));
  object.raw("returned", to_json(call.returned))
      .text("returned_text", call.returned.text)
      .raw("path", decisions_json(call.path));
  object.text("cause", causes.at(static_cast<std::size_t>(call.cause))).text_or_null("callee", call.callee);
  object.text_or_null("follow", call.callee.empty() ? "" : command_to_follow(command, call));
  return object.raw("candidates", decisions_json(call.candidates))
      .texts("caveats", call.caveats)
      .number("path_number", call.path_number)
      .line();
}

std::string decision_text(const Decision& decision) {
  const std::string values = join(value_texts(decision.variables), ", ");
  const Frame& outermost = decision.frames.back();
  const std::string host =
      decision.frames.size() == 1 ? "" : fmt::format(" (inlined at {}:{})", base_name(outermost.file), outermost.line);
  return fmt::format("{}{}{}{}{}", to_string(decision.point), host, decision.source.empty() ? "" : "   ",
                     decision.source, values.empty() ? "" : "   [" + values + "]");
}

void print_call(const Context& context, const Call& call) {
  constexpr std::size_t most_lines = 24;
  Console& console = context.console;
  console.print(fmt::format("{}  {}({}) = {}", task_text(call.task), call.function,
                            join(value_texts(call.arguments), ", "), call.returned.text));
  const std::size_t hidden = call.path.size() - std::min(call.path.size(), most_lines);
  if (hidden != 0) console.print(fmt::format("  ({} before these)", counted(hidden, "decision")), Colour::dim);
  for (std::size_t index = hidden; index < call.path.size(); ++index) {
    const bool decides = index + 1 == call.path.size() && call.cause != Call::Cause::unknown;
    console.print(fmt::format("{} {}", decides ? ">" : " ", decision_text(call.path[index])),
                  decides ? Colour::plain : Colour::dim);
  }
  if (call.cause == Call::Cause::callee && call.callee.empty())
    console.print("  The value came from the indirect call on that line.");
  if (!call.callee.empty())
    console.print(fmt::format("  The value came from {}. Follow it with: {}", call.callee,
                              command_to_follow(context.command, call)));
  if (call.cause == Call::Cause::computed) console.print("  The value was loaded or computed on that line.");
  if (call.cause == Call::Cause::no_branch)
    console.print(fmt::format("  The value was chosen without a branch (a conditional move), by {}",
                              call.candidates.size() > 1 ? "one of these:" : "that line."));
  for (const std::string& caveat : call.caveats) console.print("  " + caveat, Colour::red);
  for (const Decision& candidate :
       std::span(call.candidates).first(call.candidates.size() > 1 ? call.candidates.size() : 0))
    console.print("  ? " + decision_text(candidate));
}

}  // namespace

Result<void> run_why(const Context& context) {
  std::map<std::size_t, std::pair<std::uint64_t, std::string>> paths;
  const auto on_call = [&](const Call& call) {
    if (context.is_json()) return context.console.write(to_json_line(context.command, call));
    auto& [count, summary] = paths[call.path_number];
    if (count++ != 0) return;
    const bool is_known = !call.path.empty() && call.cause != Call::Cause::unknown;
    summary =
        fmt::format("{} at {}", call.returned.text, is_known ? to_string(call.path.back().point) : "an unknown line");
    print_call(context, call);
  };
  const TraceSummary summary =
      TRY(explain_returns(context.session, target_for(context.command), context.command.requests.front().spec,
                          context.command.returns, scope_of(context), on_call, context.command.probe));
  if (summary.hits > paths.size() && !context.is_json()) {
    context.console.print("Calls for each path above:");
    for (const auto& [number, path] : paths) context.console.print(fmt::format("{:9}  {}", path.first, path.second));
  }
  report_end(context, summary, "matching call");
  return {};
}

}  // namespace probeline::cli
