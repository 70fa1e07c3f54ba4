#include "explain/crash_frame.h"

#include "base/text.h"
#include "resolve/frames.h"
#include "statements/near_source.h"
#include "values/reading.h"
#include "variables/site_variables.h"

namespace probeline {

void CrashFrame::learn(unsigned register_number, std::uint64_t number) {
  registers_.at(register_number) = number;
  if (instruction_ == none) return;
  const SymbolicValue value = in_register(register_number);
  if (!value.is_narrow && !value.is_constant())
    terms_.emplace(value.term, number - static_cast<std::uint64_t>(value.offset));
}

void CrashFrame::take_registers(const LoggedReport& report) {
  for (unsigned number = 0; number < report.registers.size() && report.arch == code_->image().arch; ++number) {
    if (const auto& value = report.registers.at(number)) learn(number, *value);
  }
}

void CrashFrame::take_preserved_registers(const CrashFrame& callee) {
  const Arch& arch = *code_->image().arch;
  for (unsigned number = 0; number < arch.registers.size(); ++number) {
    const auto value = (arch.preserved_registers >> number & 1) != 0 ? callee.at_entry(number) : std::nullopt;
    if (value) learn(number, *value + (number == arch.stack_pointer ? arch.pushed_by_call() : 0));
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
    return is_by_btf ? at_entry(static_cast<unsigned>(number)) : number_in(static_cast<unsigned>(number));
  }};
  auto variables = VariablesAt::open(image, site);
  if (!variables) return {};
  std::vector<Value> values;
  for (VariablesAt::Visible& local : variables->locals()) {
    const Argument name{.name = std::string(local.variable->name)};
    if (name.name.starts_with("__")) continue;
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

std::vector<ExplainedFrame> CrashFrame::explained() const {
  const std::vector<Frame> frames = frames_from(site_.position, site_.scope, site_.source);
  const std::vector<std::string> texts = source_of_frames(code_->image(), site_.position, site_.scope, site_.source);
  const bool knows_any = std::ranges::any_of(registers_, [](const auto& value) { return value.has_value(); });
  std::vector<ExplainedFrame> all;
  for (const std::uint32_t scope : scopes())
    all.push_back({frames[all.size()], std::string(trim(texts[all.size()])),
                   knows_any ? variables_of(scope) : std::vector<Value>()});
  return all;
}

}  // namespace probeline
