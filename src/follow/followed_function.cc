#include "follow/followed_function.h"

#include "base/bits.h"
#include "base/report.h"
#include "follow/system_call_arguments.h"
#include "follow/system_calls.h"
#include "statements/branch_values.h"
#include "statements/edge_probes.h"

namespace probeline {

FollowedFunction::FollowedFunction(MappedFunction& mapped, ResolvedSite site)
    : code(mapped),
      entry(std::move(site)),
      result(plan_return_value(image(), entry)),
      arguments(plan_parameters(image(), entry)) {}

Result<void> FollowedFunction::check() const {
  const std::string& symbol = entry.position.symbol_name;
  if (const auto refusal = image().refusals().at(entry.position.symbol->address))
    return fail(ErrorKind::all_sites_refused, "The kernel refuses probes in {} ({}: {}).", symbol, name_of(*refusal),
                explain(*refusal));
  if (flow().instructions.empty())
    return fail(ErrorKind::no_data, "The instructions of {} are not at hand. {}", symbol, why_no_code(image()));
  // A uprobe in the middle of an instruction would break the program.
  if (!image().is_in_kernel() && !flow().is_decoded())
    return fail(ErrorKind::bad_instruction,
                "The calls of {} cannot be followed: some of its bytes are no instructions that are known.", symbol);

  return {};
}

Result<void> FollowedFunction::take_for_system_call(const std::string& name, bool is_compat) {
  if (system_call.empty()) {
    system_call = name;
    arguments = plan_system_call_arguments(image(), entry.position);
    result = plan_system_call_result(*image().arch);
    dispatcher = dispatcher_with_copy(image(), entry.position, is_compat);
    // The number of a 32-bit call does not say which of several functions runs.
    is_unprobed = (is_inlined_entry() || !check()) && !is_compat && !flow().instructions.empty() &&
                  !host_system_calls().numbers_of(name, false).empty();
  }
  return is_unprobed ? Result<void>() : check();
}

std::optional<Value> FollowedFunction::show_result(std::uint64_t number) const {
  return probeline::show_result(result, number);
}

bool FollowedFunction::can_be_callee() const {
  return !is_root && check() && owner_of_calls(image(), *entry.position.symbol) != CallKey::Owner::goroutine;
}

std::vector<Reading> FollowedFunction::readings_at(std::uint32_t instruction, bool is_entry) const {
  std::vector<Reading> readings = is_entry ? arguments : std::vector<Reading>();
  for (Reading& argument : readings) argument.tag = argument_tag;
  if (wanted_instructions.contains(instruction) && !(is_entry && is_unprobed))
    std::ranges::copy(wanted_instructions.at(instruction), std::back_inserter(readings));
  return readings;
}

std::vector<Instruction> FollowedFunction::running_copies_of(const Instruction& call) const {
  if (!is_inlined_entry()) return {call};
  std::vector<Instruction> copies;
  std::ranges::copy_if(dispatcher, std::back_inserter(copies), [&](const Instruction& other) {
    return other.is_call() && other.decoded.target == call.decoded.target;
  });
  return copies;
}

std::optional<Value> show_result(const Reading& result, std::uint64_t number) {
  if (!result.expression) return std::nullopt;
  const unsigned bits = result.shape == Reading::Shape::text ? 64 : result.size * 8;
  const bool is_signed = result.shape == Reading::Shape::signed_integer || result.type.is_signed();
  return show_scalar(result,
                     is_signed ? static_cast<std::uint64_t>(sign_extend(number, bits)) : number & low_mask(bits));
}

Value show_error(std::uint64_t number) {
  Reading reading = *plan_cast(constant(0), "s32");
  reading.is_return_value = true;
  return *show_result(reading, number);
}

Reading plan_system_call_result(const Arch& arch) {
  Reading reading = *plan_cast(read_register(arch.return_register), "s64");
  reading.is_return_value = true;
  return reading;
}

Value show_system_call_result(std::int64_t number) {
  return *show_result(plan_system_call_result(host_arch()), static_cast<std::uint64_t>(number));
}

std::optional<ResolvedSite> entry_at(OpenImage& image, LinkAddress address) {
  // Under FineIBT, an indirect call goes to the check that precedes the function.
  const Symbol* symbol = image.symbols().function_at(address);
  if (symbol != nullptr && is_padding_symbol(image.symbols().name(*symbol))) address = symbol->address + symbol->size;
  const auto position = image.locate(address);
  if (!position || position->offset() != 0) return std::nullopt;
  const SourceLine declaration =
      position->real == none ? SourceLine() : position->unit->function_of(position->real).declaration;
  return ResolvedSite{*position, position->real, declaration, 0, true};
}

Expression hidden_target(const MappedFunction& function, std::uint32_t instruction) {
  const Instruction& call = function.flow().instructions[instruction];
  if (!call.is_call() && !call.is_tail_call) return nullptr;
  // The kernel patches a static call to go to the function that its key starts with.
  if (std::string_view name = call.callee; consume(name, "__SCT__")) {
    const auto key = function.image().symbols().address_of(fmt::format("__SCK__{}", name));
    return key ? load(image_address(function.image(), *key), 8) : nullptr;
  }
  return indirect_target(call);
}

}  // namespace probeline
