#include "calls/watcher.h"

#include "base/report.h"
#include "calls/exit_plan.h"
#include "resolve/source_lines.h"
#include "statements/executions.h"
#include "trace/hooks.h"
#include "variables/site_variables.h"

namespace probeline {
namespace {

constexpr std::size_t most_variables_of_a_line = 4;
constexpr std::uint32_t largest_record = 12 << 10;

std::vector<Reading> plan_parameters(OpenImage& image, const ResolvedSite& entry) {
  std::vector<Reading> readings;
  auto scope = entry.scope == none ? fail(Error()) : VariablesAt::open(image, entry);
  if (!scope) return readings;
  // Unoptimized code describes its parameters where the prologue will put them, and keeps to the calling convention.
  auto registers = scope->is_before_prologue() ? image.arch->argument_registers : std::span<const unsigned>();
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
std::vector<Reading> plan_operands(OpenImage& image, const BranchLines& branch) {
  std::vector<Reading> readings;
  auto scope = branch.site.scope == none ? fail(Error()) : VariablesAt::open(image, branch.site);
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

}  // namespace

Result<void> Watcher::watch(std::uint32_t number, const WantedReturn& wanted, std::size_t most_probes) {
  const Position& entry = function_.entry.position;
  function_.result = plan_return_value(image_, function_.entry);
  if (!function_.result.expression)
    return fail(ErrorKind::invalid, "The calls of {} cannot be followed: {}.", entry.symbol_name,
                availability(function_.result) ? "it returns a structure" : function_.result.why_missing.cause);
  if (function_.result.shape == Reading::Shape::hex) {
    note(workspace_.options(), "The return type of {} is unknown. It is taken for int.", entry.symbol_name);
    function_.result = *plan_cast(read_register(image_.arch->return_register), "s32");
    function_.result.is_return_value = true;
  }
  function_.graph = flow_graph_of(image_, entry);
  const std::vector<Step>& steps = function_.graph.steps;
  if (steps.empty())
    return fail(ErrorKind::no_data, "The instructions of {} are not at hand. {}", entry.symbol_name, image_.no_debug);
  // A uprobe in the middle of an instruction would break the program.
  if (!image_.is_in_kernel() && !function_.graph.is_decoded())
    return fail(ErrorKind::bad_instruction,
                "The calls of {} cannot be followed: some of its bytes are no instructions that are known.",
                entry.symbol_name);
  if (entry.real != none && source_text(image_, *entry.unit, entry.real, function_.entry.source).empty())
    note(workspace_.options(),
         "Without the source, a condition that the compiler merged into another can be taken for that one.",
         Advice{"Give the source tree with", Control::source_dir, "DIR"});
  for (const std::string& blind : function_.graph.blind)
    warn(workspace_.options(), "In {}, {}, so a path through it may be unknown.", entry.symbol_name, blind);
  if (const auto decisions = static_cast<std::size_t>(std::ranges::count_if(steps, &Step::is_decision));
      decisions > most_probes)
    return fail(
        ErrorKind::too_many, "{} has {} branches, each of which takes a probe.", entry.symbol_name, decisions,
        Advice{"Allow that with", Control::max_probes, std::to_string(decisions / probes_per_allowed_site + 1)});
  if (steps.size() > 1) TRY(call_key_at(image_, site_of_step(image_, entry, steps[steps.size() / 2]).position));

  recorder_ = TRY(CallRecorder::create(tracer_, number, lay_out_record()));
  const auto write_return = [this, wanted](bpf::SiteProgram& program, const Exit& exit, bpf::Label done) {
    recorder_->emit_return(program, exit, function_.result, wanted, done);
    return Result<void>();
  };
  exits_ = TRY(ExitWatch::start(tracer_, TRY(plan_exits(image_, entry, function_.graph)), &recorder_->calls(),
                                placer_of(workspace_), write_return));
  bpf::SiteProgram at_entry = program_at(workspace_, image_, entry.address);
  recorder_->write_entry(at_entry, *exits_, function_.arguments);
  TRY(tracer_.attach(TRY(hook_at(image_, entry)), at_entry));
  std::vector<std::uint32_t> watched;
  for (const Exit& exit : exits_->plan().exits) {
    if (exit.step) watched.push_back(*exit.step);
  }
  function_.path_probes.emplace(function_.graph, watched, [this](std::uint32_t step) { return watch_step(step); });
  progress(workspace_.options(), "Attaching", 1, 1);
  return failure_;
}

std::uint32_t Watcher::lay_out_record() {
  std::uint32_t size = CallRecorder::fixed_size;
  const bpf::SiteProgram program = program_at(workspace_, image_, function_.entry.address());
  function_.arguments = plan_parameters(image_, function_.entry);
  for (Reading& argument : function_.arguments) lay_out(argument, program, size);
  for (std::uint32_t step = 1; step < function_.graph.steps.size() && size < largest_record; ++step) {
    if (!function_.graph.steps[step].is_decision() || !can_probe(function_.graph.steps[step])) continue;
    for (Reading& variable : function_.variables[step] = plan_operands(image_, function_.branch(step)))
      lay_out(variable, program, size);
  }
  return size;
}

bool Watcher::can_probe(const Step& step) const {
  // A probe in the padding at the entry would be the entry's own.
  const bool is_in_hook =
      step.part == function_.entry.position.symbol && step.address < behind_ftrace_hook(image_, *step.part);
  return step.is_valid && !is_in_hook && !step.is_patched_edge && step.instruction.can_step &&
         step.instruction.flow != Instruction::Flow::trap && !image_.refusals().at(step.address) &&
         !image_.refusals().is_patched(step.address);
}

bool Watcher::watch_step(std::uint32_t index) {
  const Step& step = function_.graph.steps[index];
  if (!failure_ || !can_probe(step)) return false;
  progress(workspace_.options(), "Attaching", index, function_.graph.steps.size());
  const Position position = site_of_step(image_, function_.entry.position, step).position;
  const auto key = call_key_at(image_, position);
  const auto hook = hook_at(image_, position);
  if (!key || !hook) return false;
  bpf::SiteProgram program = program_at(workspace_, image_, step.address);
  recorder_->write_step(program, *key, index, function_.variables[index]);
  const auto attached = tracer_.attach(*hook, program);
  // The kernel may refuse an instruction that was patched at boot. The next one does as well.
  if (!attached && attached.error().kind != ErrorKind::bad_instruction) failure_ = fail(attached.error());
  return attached.has_value();
}

}  // namespace probeline
