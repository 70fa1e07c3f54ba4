#include <deque>

#include "actions/exits.h"
#include "actions/live.h"
#include "base/cursor.h"
#include "base/report.h"
#include "resolve/executions.h"
#include "resolve/site_variables.h"
#include "resolve/source_lines.h"
#include "trace/call_explainer.h"
#include "trace/call_recorder.h"

namespace probeline {
namespace {

constexpr std::size_t ring_size = 4 << 20;
constexpr std::size_t most_variables_of_a_line = 4;
constexpr std::uint32_t largest_record = 12 << 10;
// One function takes many more probes than one line.
constexpr std::size_t probes_per_allowed_site = 4;

std::vector<Reading> plan_parameters(Resolver& resolver, const ResolvedSite& entry) {
  std::vector<Reading> readings;
  auto scope = entry.scope == none ? fail(Error()) : VariablesAt::open(resolver, entry);
  if (!scope) return readings;
  // Unoptimized code describes its parameters where the prologue will put them, and keeps to the calling convention.
  auto registers =
      scope->is_before_prologue() ? resolver.image().arch->argument_registers : std::span<const unsigned>();
  for (VariablesAt::Visible& local : scope->locals()) {
    if (!local.variable->is_parameter) continue;
    const Type& type = local.fetch.type;
    if (!type.is_scalar() || type.size() > 8) registers = {};
    if (!registers.empty() && type.kind() != Type::Kind::floating) {
      local.fetch.storage = {{Piece::Kind::value, read_register(registers.front())}};
      registers = registers.subspan(1);
    }
    readings.push_back(*plan_reading(local.fetch, {.name = std::string(local.variable->name)}));
  }
  return readings;
}

/// Those of a branch's operands that are available at it.
std::vector<Reading> plan_operands(Resolver& resolver, const BranchLines& branch) {
  std::vector<Reading> readings;
  auto scope = branch.site.scope == none ? fail(Error()) : VariablesAt::open(resolver, branch.site);
  for (const VariablesAt::Visible& local : scope ? scope->locals() : std::vector<VariablesAt::Visible>()) {
    for (const std::string& expression : branch.operands) {
      const auto argument =
          before_any(expression, "-") == local.variable->name ? parse_argument(expression) : fail(Error());
      const auto fetch = argument.and_then([&](const Argument& parsed) { return follow_path(local.fetch, parsed); });
      if (!fetch || !fetch->type.is_scalar() || readings.size() == most_variables_of_a_line) continue;
      if (Reading reading = *plan_reading(*fetch, {.name = expression}); availability(reading))
        readings.push_back(std::move(reading));
    }
  }
  return readings;
}

/// Attaches the probes of one function, and has to last until they have run.
class Watcher {
 public:
  Watcher(Workspace& workspace, Tracer& tracer, WatchedFunction& function)
      : workspace_(workspace), tracer_(tracer), function_(function), resolver_(*function.resolver) {}

  Result<void> watch(std::uint32_t number, const WantedReturn& wanted, std::size_t most_probes) {
    const Position& entry = function_.entry.position;
    function_.result = plan_return_value(resolver_, function_.entry);
    if (!function_.result.expression)
      return fail(EINVAL, "--why cannot follow {}: {}.", entry.symbol_name,
                  availability(function_.result) ? "it returns a structure" : function_.result.why_missing.message);
    if (function_.result.shape == Reading::Shape::hex) {
      note(workspace_.options(), "The return type of {} is unknown. It is taken for int.", entry.symbol_name);
      function_.result = *plan_cast(read_register(0), "s32");
      function_.result.is_return_value = true;
    }
    function_.graph = flow_graph_of(resolver_, entry);
    const std::vector<Step>& steps = function_.graph.steps;
    if (steps.empty())
      return fail(ENODATA, "The instructions of {} are not at hand. {}", entry.symbol_name, resolver_.image().no_debug);
    // A uprobe in the middle of an instruction would break the program.
    if (!resolver_.image().is_in_kernel() && !function_.graph.is_decoded())
      return fail(EILSEQ, "--why cannot follow {}: some of its bytes are no instructions that are known.",
                  entry.symbol_name);
    if (entry.real != none && source_text(resolver_, *entry.unit, entry.real, function_.entry.source).empty())
      note(workspace_.options(),
           "Without the source (-s DIR), a condition that the compiler merged into another can be taken for that one.");
    for (const std::string& blind : function_.graph.blind)
      warn(workspace_.options(), "In {}, {}, so a way through it may be unknown.", entry.symbol_name, blind);
    if (const auto decisions = static_cast<std::size_t>(std::ranges::count_if(steps, &Step::is_decision));
        decisions > most_probes)
      return fail(ERANGE, "{} has {} branches, each of which takes a probe. Allow that with --max-probes={}.",
                  entry.symbol_name, decisions, decisions / probes_per_allowed_site + 1);
    if (steps.size() > 1) TRY(call_key_at(resolver_, site_of_step(resolver_, entry, steps[steps.size() / 2]).position));

    recorder_ = TRY(CallRecorder::create(tracer_, number, lay_out_record()));
    const auto write_return = [this, wanted](bpf::SiteProgram& program, const Exit& exit, bpf::Mark done) {
      recorder_->emit_return(program, exit, function_.result, wanted, done);
      return Result<void>();
    };
    exits_ = TRY(ExitWatch::start(tracer_, TRY(plan_exits(resolver_, entry, function_.graph)), &recorder_->calls(),
                                  placer_of(workspace_), write_return));
    bpf::SiteProgram at_entry = program_at(workspace_, resolver_, entry.address);
    recorder_->write_entry(at_entry, *exits_, function_.arguments);
    TRY(tracer_.attach(TRY(hook_at(resolver_, entry)), at_entry));
    std::vector<std::uint32_t> watched;
    for (const Exit& exit : exits_->plan().exits) {
      if (exit.step) watched.push_back(*exit.step);
    }
    function_.witnesses.emplace(function_.graph, watched, [this](std::uint32_t step) { return watch_step(step); });
    progress(workspace_.options(), "Attaching", 1, 1);
    return failure_;
  }

 private:
  std::uint32_t lay_out_record() {
    std::uint32_t size = CallRecorder::fixed_size;
    const bpf::SiteProgram program = program_at(workspace_, resolver_, function_.entry.address());
    function_.arguments = plan_parameters(resolver_, function_.entry);
    for (Reading& argument : function_.arguments) lay_out(argument, program, size);
    for (std::uint32_t step = 1; step < function_.graph.steps.size() && size < largest_record; ++step) {
      if (!function_.graph.steps[step].is_decision() || !can_probe(function_.graph.steps[step])) continue;
      for (Reading& variable : function_.variables[step] = plan_operands(resolver_, function_.branch(step)))
        lay_out(variable, program, size);
    }
    return size;
  }

  bool can_probe(const Step& step) const {
    const Image& image = resolver_.image();
    // A probe in the padding at the entry would be the entry's own.
    const bool is_in_hook =
        step.part == function_.entry.position.symbol && step.address < behind_ftrace_hook(image, *step.part);
    return step.is_valid && !is_in_hook && !step.is_patched_edge && step.instruction.can_step &&
           step.instruction.flow != Instruction::Flow::trap && !resolver_.refusals().at(step.address) &&
           !resolver_.refusals().is_patched(step.address);
  }

  bool watch_step(std::uint32_t index) {
    const Step& step = function_.graph.steps[index];
    if (!failure_ || !can_probe(step)) return false;
    progress(workspace_.options(), "Attaching", index, function_.graph.steps.size());
    const Position position = site_of_step(resolver_, function_.entry.position, step).position;
    const auto key = call_key_at(resolver_, position);
    const auto hook = hook_at(resolver_, position);
    if (!key || !hook) return false;
    bpf::SiteProgram program = program_at(workspace_, resolver_, step.address);
    recorder_->write_step(program, *key, index, function_.variables[index]);
    const auto attached = tracer_.attach(*hook, program);
    // The kernel may refuse an instruction that was patched at boot. The next one does as well.
    if (!attached && attached.error().code != EILSEQ) failure_ = fail(attached.error());
    return attached.has_value();
  }

  Workspace& workspace_;
  Tracer& tracer_;
  WatchedFunction& function_;
  Resolver& resolver_;
  std::optional<CallRecorder> recorder_;
  std::unique_ptr<ExitWatch> exits_;
  Result<void> failure_;
};

std::string path_key(const Call& call) {
  std::string key = fmt::format("{} {} {}", call.function, call.returned.text, static_cast<int>(call.cause));
  for (const Decision& decision : call.path) key += " " + to_string(decision.point);
  return key;
}

}  // namespace

Result<TraceSummary> explain_returns(Session& session, const Target& target, std::string_view function,
                                     std::string_view returns, const TraceScope& scope,
                                     const std::function<void(const Call&)>& on_call, const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  WantedReturn wanted{.is_any_error = returns.empty()};
  if (!returns.empty()) std::tie(wanted.relation, wanted.value) = TRY(parse_wanted_return(returns));
  TRY(bpf::check_support());
  std::vector<std::unique_ptr<WatchedFunction>> functions;
  for (const auto& [resolver, sites] :
       TRY(whole_functions(workspace, {target, std::string(function)}, scope, options))) {
    for (const ResolvedSite& site : sites)
      functions.push_back(std::make_unique<WatchedFunction>(WatchedFunction{resolver, site}));
  }
  const std::unique_ptr<Tracer> tracer = TRY(Tracer::open(scope, workspace.options(), ring_size));
  std::deque<Watcher> watchers;
  for (std::uint32_t number = 0; number < functions.size(); ++number)
    TRY(watchers.emplace_back(workspace, *tracer, *functions[number])
            .watch(number, wanted, options.max_probes * probes_per_allowed_site));

  std::map<std::string, std::size_t> path_numbers;
  return tracer->run({.take = [&](Bytes record) {
    Call call = explain_call(*functions.at(Cursor(record).read<RecordHeader>().site), record);
    call.path_number = path_numbers.try_emplace(path_key(call), path_numbers.size() + 1).first->second;
    on_call(call);
  }});
}

}  // namespace probeline
