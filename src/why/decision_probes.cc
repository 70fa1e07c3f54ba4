#include "why/decision_probes.h"

#include "c/expressions.h"
#include "code/result_sources.h"
#include "statements/edge_probes.h"
#include "statements/tested_variables.h"
#include "variables/evaluation.h"
#include "variables/site_variables.h"

namespace probeline {
namespace {

constexpr std::size_t most_operands = 4;

/// What a branch tests, as arguments: by the text of its line, or else by its registers.
std::vector<std::string> operands_of(MappedFunction& function, const ResolvedSite& site, std::uint32_t branch) {
  if (const SourceGraph* source = function.source_of(site.scope)) {
    const auto holds_line = [&](std::uint32_t statement) {
      return (*source)[statement].line <= site.source.line && site.source.line <= (*source)[statement].last.line;
    };
    for (std::uint32_t statement = SourceGraph::header + 1; statement < source->size(); ++statement) {
      if (holds_line(statement) && (*source)[statement].loop_test == none)
        return objects_in((*source)[statement].tokens);
    }
  }
  std::vector<std::string> operands;
  for (const std::set<std::string>& names : tested_variables(function, site.scope, branch).operands)
    operands.insert(operands.end(), names.begin(), names.end());
  sort_unique(operands);
  return operands;
}

/// Those of a branch's operands that are available at it.
std::vector<Reading> plan_operands(MappedFunction& function, std::uint32_t branch) {
  OpenImage& image = function.image();
  const ResolvedSite site = site_of_instruction(function, branch);
  const std::vector<std::string> operands =
      site.scope == none ? std::vector<std::string>() : operands_of(function, site, branch);
  std::vector<Reading> readings;
  auto scope = operands.empty() ? fail(Error()) : VariablesAt::open(image, site);
  std::vector<std::pair<std::string, Argument>> arguments;
  for (const std::string& expression : operands) {
    if (auto argument = parse_argument(expression)) arguments.emplace_back(expression, std::move(*argument));
  }
  const auto is_mentioned = [&](const Variable& variable) {
    return std::ranges::any_of(operands, [&](const std::string& operand) { return contains(operand, variable.name); });
  };
  const auto locals = scope ? scope->locals(is_mentioned) : std::vector<VariablesAt::Visible>();
  const VariableFinder find = [&](const std::string& name) -> Result<Fetch> {
    const auto local =
        std::ranges::find(locals, name, [](const VariablesAt::Visible& one) { return one.variable->name; });
    return local == locals.end() ? Result<Fetch>(fail(Error())) : local->fetch;
  };
  for (const VariablesAt::Visible& local : locals) {
    for (const auto& [expression, argument] : arguments) {
      const auto fetch = argument.variable == local.variable->name
                             ? evaluate_argument(argument, find, scope->declarations())
                             : fail(Error());
      if (!fetch || !fetch->type.is_scalar() || readings.size() == most_operands) continue;
      if (Reading reading = *plan_reading(*fetch, {.name = expression}, &image); availability(reading))
        readings.push_back(std::move(reading));
    }
  }
  return readings;
}

/// What the comparison for a branch has read from memory. Its other sides are in the registers.
std::vector<Reading> plan_compared(const FlowGraph& flow, std::uint32_t branch) {
  std::uint64_t written = 0;
  for (std::uint32_t index = branch; !flow.instructions[index].is_call();
       index = flow.instructions[index].previous.front()) {
    const MicroOperations& operations = flow.instructions[index].operations;
    for (const MicroOperation& operation : operations) {
      if (operation.opcode == Opcode::store) return {};
      if (operation.to <= flags_location) written |= std::uint64_t{1} << operation.to;
    }
    if ((written >> flags_location & 1) == 0 && flow.instructions[index].previous.size() == 1) continue;
    const auto read = std::ranges::find(operations, Opcode::load, &MicroOperation::opcode);
    if (read == operations.end() || read->a.location >= flags_location || (written >> read->a.location & 1) != 0 ||
        read->bits > 64 || read->is_per_cpu)
      break;
    const Expression address = plus(read_register(read->a.location), static_cast<std::uint64_t>(read->displacement));
    Reading reading = *plan_cast(load(address, read->bits / 8U), fmt::format("s{}", read->bits));
    reading.name = "%m";
    reading.tag = compared_tag;
    return {reading};
  }
  return {};
}

}  // namespace

void plan_decisions(const Follower& follower, FollowedFunction& function) {
  for (std::uint32_t instruction = 0; instruction < function.flow().instructions.size(); ++instruction) {
    if (!function.flow().instructions[instruction].is_decision() || !can_probe(function.code, instruction)) continue;
    if (follower.must_stop()) return;
    std::vector<Reading>& readings = function.wanted_instructions[instruction] =
        plan_operands(function.code, instruction);
    std::ranges::move(plan_compared(function.flow(), instruction), std::back_inserter(readings));
  }
}

void plan_value_probes(Follower& follower, FollowedFunction& function) {
  plan_decisions(follower, function);
  OpenImage& image = function.image();
  // The namespace that a capability is asked for is seldom in a register at any branch.
  for (std::uint32_t instruction = 0; instruction < function.flow().instructions.size(); ++instruction) {
    if (image.is_in_kernel() && function.flow().instructions[instruction].callee.ends_with("ns_capable"))
      function.wanted_instructions[instruction];
  }
  for (const std::uint32_t instruction : find_result_sources(function.flow(), *image.arch).calls) {
    const auto target = function.flow().instructions[instruction].decoded.target;
    const auto refusal = target ? image.refusals().at(*target) : std::nullopt;
    const FollowedFunction* callee =
        refusal && covers_function(*refusal) ? follower.direct_callee(function, instruction) : nullptr;
    if (callee == nullptr || function.wanted_instructions.contains(instruction) || !callee->result.expression) continue;
    for (const Reading& argument : callee->arguments) {
      const std::uint32_t registers = registers_in(argument.expression) | registers_in(argument.extent.length);
      if (argument.parts.empty() && (registers >> image.arch->stack_pointer & 1) == 0)
        function.wanted_instructions[instruction].push_back(argument);
    }
  }
}

}  // namespace probeline
