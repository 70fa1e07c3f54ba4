#include "explain/crash_frame.h"

#include <set>

#include "base/text.h"
#include "resolve/frames.h"
#include "statements/near_source.h"
#include "values/reading.h"
#include "variables/site_variables.h"

namespace probeline {

// GCC may file the load of `return p->member` under the closing brace, after the row of its statement.
ResolvedSite site_of_fault(const OpenImage& image, const Position& position) {
  ResolvedSite site = site_of_frame(image, position, {});
  const auto rows = site.scope != none ? position.unit->rows_covering(position.described) : std::span<const Row>();
  if (rows.empty() || rows.back().column != 1 || rows.back().source() != site.source) return site;
  for (const Row& row : rows) {
    if (row.is_statement != 0 && row.column > 1 && position.unit->function_of(site.scope).owns(row.source()))
      site.source = row.source();
  }
  return site;
}

CrashFrame CrashFrame::at(MappedFunctions& functions, const LocatedFrame& located, bool is_return_address) {
  MappedFunction& code = functions.at(*located.image, located.site.position);
  const std::vector<Instruction>& all = code.flow().instructions;
  const LinkAddress address = located.site.address();
  const auto found = std::ranges::find_if(all, [&](const Instruction& one) {
    return Range{one.address, one.end()}.holds(address);
  });
  const bool is_sound = found != all.end() && (is_return_address ? found->is_call() : found->address == address);
  const bool is_access =
      is_sound && !is_return_address && std::ranges::any_of(found->operations, &MicroOperation::is_access);
  return {code, is_access ? site_of_fault(*located.image, located.site.position) : located.site,
          is_sound ? static_cast<std::uint32_t>(found - all.begin()) : none};
}

void CrashFrame::learn(unsigned register_number, std::uint64_t number) {
  registers_.at(register_number) = number;
  if (instruction_ == none) return;
  const SymbolicValue value = in_register(register_number);
  if (!value.is_narrow && !value.is_constant())
    terms_.emplace(value.term, number - static_cast<std::uint64_t>(value.offset));
}

void CrashFrame::take_registers(const LoggedReport& report) {
  if (report.arch == code_->image().arch) take_registers(report.registers);
}

void CrashFrame::take_registers(const FrameRegisters& registers) {
  for (unsigned number = 0; number < registers.size(); ++number) {
    if (const auto& value = registers.at(number)) learn(number, *value);
  }
}

// A callee may write to the slots that a pointer leads to, as far as the model knows. But a function has to give back
// the registers that it has saved, so those slots keep their values.
void CrashFrame::read_saved_registers(std::uint64_t frame_address) {
  const SsaForm& values = code_->values();
  const Arch& arch = *code_->image().arch;
  const std::uint32_t kept = arch.preserved_registers | (arch.link_register ? 1U << *arch.link_register : 0);
  const auto is_still_held = [&](SymbolicValue entered) {
    return in_register(static_cast<unsigned>(entered.term.number)) == entered;
  };
  std::map<Definition, std::set<std::int64_t>> slots;
  bool has_saved_link = false;
  for (std::uint32_t index = 0; index < code_->flow().instructions.size(); ++index) {
    const MicroOperations& operations = code_->flow().instructions[index].operations;
    for (std::size_t number = 0; number < operations.size() && values.reaches(index); ++number) {
      if (operations[number].opcode != Opcode::store || operations[number].bits != 64) continue;
      const auto& inputs = values.inputs_of({Definition::Kind::computed, static_cast<std::int16_t>(number), index});
      const SymbolicValue address = inputs[0].value + operations[number].displacement;
      // arm64 signs the return address before it saves it.
      const bool is_link = arch.link_register == operations[number].b.location && !std::exchange(has_saved_link, true);
      const SymbolicValue entered =
          is_link ? SymbolicValue{{Definition::Kind::at_entry, operations[number].b.location}} : inputs[1].value;
      if (values.is_in_frame(address) && entered.term.kind == Definition::Kind::at_entry && entered.offset == 0 &&
          (kept >> entered.term.number & 1) != 0 && !is_still_held(entered))
        slots[entered.term].insert(address.offset - values.frame_address().offset);
    }
  }
  for (const auto& [term, offsets] : slots) {
    if (const auto word = offsets.size() == 1
                              ? (*memory_)(frame_address + static_cast<std::uint64_t>(*offsets.begin()), 8)
                              : std::nullopt)
      terms_.emplace(term, *word);
  }
}

void CrashFrame::read_stack(const MemoryWords& memory) {
  memory_ = &memory;
  const SymbolicValue top = code_->values().frame_address();
  const auto frame_address = instruction_ != none ? number_of(top) : std::nullopt;
  if (!frame_address) return;
  read_saved_registers(*frame_address);
  const SymbolicValue bottom = in_register(code_->image().arch->stack_pointer);
  for (SymbolicValue slot = bottom; slot.term == top.term && slot.offset < top.offset; slot.offset += 8) {
    const auto value = code_->values().in_slot(instruction_, slot);
    const auto word = value && !value->is_narrow && !value->is_constant() ? memory(*number_of(slot), 8) : std::nullopt;
    if (word) terms_.emplace(value->term, *word - static_cast<std::uint64_t>(value->offset));
  }
}

FrameRegisters CrashFrame::registers_of_caller(bool is_tail_call) const {
  const Arch& arch = *code_->image().arch;
  FrameRegisters registers;
  for (unsigned number = 0; number < std::min(arch.registers.size(), registers.size()); ++number) {
    const auto value = (arch.preserved_registers >> number & 1) != 0 ? at_entry(number) : std::nullopt;
    if (value)
      registers.at(number) = *value + (number == arch.stack_pointer && !is_tail_call ? arch.pushed_by_call() : 0);
  }
  return registers;
}

std::optional<std::uint64_t> CrashFrame::return_address() const {
  const Arch& arch = *code_->image().arch;
  if (arch.link_register) return at_entry(*arch.link_register);
  const auto slot = at_entry(arch.stack_pointer);
  return slot && memory_ != nullptr ? (*memory_)(*slot, 8) : std::nullopt;
}

void CrashFrame::take_entry_values(const CrashFrame& caller) {
  for (const unsigned number : code_->image().arch->argument_registers) {
    if (const auto value = caller.number_in(number))
      terms_.emplace(Definition{Definition::Kind::at_entry, static_cast<std::uint8_t>(number)}, *value);
  }
}

bool CrashFrame::take_arguments(const CrashFrame& callee) {
  const auto registers = code_->image().arch->argument_registers;
  const auto contradicts = [&](unsigned number) {
    const auto given = number_in(number), taken = callee.at_entry(number);
    return given && taken && given != taken;
  };
  if (std::ranges::any_of(registers, contradicts)) return false;
  for (const unsigned number : registers) {
    if (const auto value = callee.at_entry(number)) learn(number, *value);
  }
  return true;
}

// A constant may be an address, which the loader has moved.
std::optional<std::uint64_t> CrashFrame::number_of(SymbolicValue value) const {
  constexpr std::int64_t largest_plain_number = 4096;
  const bool is_plain = value.offset == 0 || (std::abs(value.offset / 2) < largest_plain_number / 2 &&
                                              code_->image().kind == Image::Kind::kernel);
  if (value.is_constant()) return is_plain ? std::optional(static_cast<std::uint64_t>(value.offset)) : std::nullopt;
  const auto known = terms_.find(value.term);
  return known == terms_.end() ? std::nullopt : std::optional(known->second + static_cast<std::uint64_t>(value.offset));
}

std::optional<std::uint64_t> CrashFrame::number_in(unsigned register_number) const {
  if (register_number >= registers_.size()) return std::nullopt;
  if (registers_.at(register_number) || instruction_ == none) return registers_.at(register_number);
  return in_register(register_number).is_narrow ? std::nullopt : number_of(in_register(register_number));
}

std::optional<std::uint64_t> CrashFrame::at_entry(unsigned register_number) const {
  return number_of({{Definition::Kind::at_entry, static_cast<std::uint8_t>(register_number)}});
}

std::vector<std::uint32_t> CrashFrame::scopes() const {
  if (site_.scope == none) return {none};
  const std::vector<std::uint32_t> chain = code_->unit().chain_to(site_.scope);
  return {chain.rbegin(), chain.rend()};
}

SourceLine CrashFrame::line_of(std::uint32_t scope) const {
  SourceLine line = site_.source;
  for (std::uint32_t inner = site_.scope; inner != scope && inner != none; inner = code_->unit().scopes[inner].parent)
    line = code_->unit().scopes[inner].call;
  return line;
}

const Statement* CrashFrame::statement_in(std::uint32_t scope) const {
  const SourceGraph* source = code_->source_of(scope);
  const std::uint32_t line = line_of(scope).line;
  for (std::uint32_t index = SourceGraph::header + 1; source != nullptr && index < source->size(); ++index) {
    const Statement& statement = (*source)[index];
    if (!statement.tokens.empty() && statement.first.line <= line && line <= statement.last.line) return &statement;
  }
  return nullptr;
}

std::vector<Value> CrashFrame::variables_of(std::uint32_t scope) const {
  OpenImage& image = code_->image();
  // BTF has the parameters at the entry, and that is where their values are looked for too.
  const bool is_by_btf = !image.debug;
  const ResolvedSite site = is_by_btf
                                ? ResolvedSite{code_->entry()}
                                : ResolvedSite{instruction_ == none ? site_.position : code_->position_of(instruction_),
                                               scope, line_of(scope), Row::last_view - 1};
  const KnownState state{[&](std::uint64_t number) {
                           return is_by_btf ? at_entry(static_cast<unsigned>(number))
                                            : number_in(static_cast<unsigned>(number));
                         },
                         memory_ != nullptr && !is_by_btf ? *memory_ : MemoryWords()};
  auto variables = VariablesAt::open(image, site);
  if (!variables) return {};
  std::vector<Value> values;
  for (VariablesAt::Visible& local : variables->locals()) {
    const Argument name{.name = std::string(local.variable->name)};
    // clang goes on giving an array its first values after a callee has filled it.
    const bool is_made_up =
        local.fetch.type.kind() == Type::Kind::array && local.fetch.storage.front().kind != Piece::Kind::memory;
    if (name.name.starts_with('_') || is_made_up) continue;
    auto value = evaluate_reading(*plan_reading(local.fetch, name), state);
    const auto symbolic = value || instruction_ == none || !local.fetch.type.is_scalar()
                              ? std::nullopt
                              : code_->names().value_of(*local.variable, instruction_);
    if (const auto number =
            symbolic && (!symbolic->is_narrow || local.fetch.type.size() <= 4) ? number_of(*symbolic) : std::nullopt)
      value =
          evaluate_reading(*plan_reading({local.fetch.type, {{Piece::Kind::value, constant(*number)}}}, name), state);
    if (value) values.push_back(std::move(*value));
  }
  return values;
}

std::vector<Frame> CrashFrame::lines() const { return frames_from(site_.position, site_.scope, site_.source); }

std::vector<ExplainedFrame> CrashFrame::explained() const {
  const std::vector<Frame> frames = lines();
  const std::vector<std::string> texts = source_of_frames(code_->image(), site_.position, site_.scope, site_.source);
  const bool knows_any = std::ranges::any_of(registers_, [](const auto& value) { return value.has_value(); });
  std::vector<ExplainedFrame> all;
  for (const std::uint32_t scope : scopes())
    all.push_back({frames[all.size()], std::string(trim(texts[all.size()])),
                   knows_any ? variables_of(scope) : std::vector<Value>()});
  return all;
}

}  // namespace probeline
