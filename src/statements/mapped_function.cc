#include "statements/mapped_function.h"

#include <algorithm>

#include "base/report.h"
#include "resolve/source_lines.h"
#include "statements/executions.h"

namespace probeline {
namespace {

std::optional<SourceGraph> parse_source(OpenImage& image, const Unit& unit, const Function& function) {
  const SourceLine declaration = function.declaration;
  if (declaration.line == 0 || !check_source_version(image, unit, function)) return std::nullopt;
  const std::string_view path = unit.full_path(declaration.file);
  const auto text = path.ends_with(".rs") || path.ends_with(".go") || path.ends_with(".S")
                        ? fail(Error())
                        : image.sources().find(std::string(path));
  if (!text) return std::nullopt;
  const auto has_code = [&](std::uint32_t after, std::uint32_t before) {
    const auto is_between = [&](SourceLine one) {
      return one.file == declaration.file && one.line > after && one.line < before;
    };
    return std::ranges::any_of(unit.rows, is_between, &Row::source) ||
           std::ranges::any_of(unit.scopes, is_between, &Scope::call);
  };
  auto graph = SourceGraph::parse(tokens_of_function((*text)->lines, declaration.line, has_code),
                                  macros_above((*text)->lines, declaration.line));
  return graph && graph->last_line() <= function.end_line ? std::move(graph) : std::nullopt;
}

}  // namespace

MappedFunction::MappedFunction(OpenImage& image, const Position& position)
    : image_(image),
      flow_(flow_graph_of(image, position)),
      entry_(flow_.instructions.empty()
                 ? position
                 : image.locate_in(position.unit, flow_.instructions.front().address).value_or(position)) {}

Position MappedFunction::position_of(std::uint32_t instruction) const {
  return image_.locate_in(entry_.unit, flow_.instructions[instruction].address).value_or(entry_);
}

const SsaForm& MappedFunction::values() const {
  if (!values_) values_.emplace(*image_.arch, flow_);
  return *values_;
}

ValueNames& MappedFunction::names() {
  if (!names_) names_.emplace(image_, entry_, flow_, values());
  return *names_;
}

std::uint32_t MappedFunction::scope_at(std::uint32_t instruction) {
  scopes_.resize(flow_.instructions.size(), none);
  if (scopes_[instruction] == none)
    scopes_[instruction] = unit().innermost_at(entry_.real, flow_.instructions[instruction].address);
  return scopes_[instruction];
}

bool MappedFunction::is_function(std::string_view name) const {
  return !image_.symbols().named(name).empty() ||
         std::ranges::any_of(unit().functions, [&](const Function& one) { return unit().text(one.name) == name; });
}

const SourceGraph* MappedFunction::source_of(std::uint32_t scope) {
  if (scope == none) return nullptr;
  const auto [known, is_new] = sources_.try_emplace(unit().scopes[scope].function);
  if (is_new) known->second = parse_source(image_, unit(), unit().function_of(scope));
  return known->second ? &*known->second : nullptr;
}

const StatementMap* MappedFunction::map_of(std::uint32_t scope) {
  const SourceGraph* source = flow_.is_decoded() ? source_of(scope) : nullptr;
  if (source == nullptr) return nullptr;
  const auto [known, is_new] = maps_.try_emplace(scope);
  if (const auto evidence = is_new ? find_evidence(*this, scope, *source) : std::nullopt) {
    known->second = map_statements(flow_, *source, *evidence);
    if (!known->second)
      note(image_.options(),
           "The code of {} is too complex to match with its statements, so it has only the lines of the line table.",
           unit().text(unit().function_of(scope).name));
  }
  return known->second ? &*known->second : nullptr;
}

MappedFunction& MappedFunctions::at(OpenImage& image, const Position& position) {
  if (const auto known = by_part_.find(position.symbol); known != by_part_.end()) return *known->second;
  const auto function = std::make_shared<MappedFunction>(image, position);
  by_part_[position.symbol] = function;
  for (const Instruction& instruction : function->flow().instructions) by_part_[instruction.part] = function;
  return *function;
}

}  // namespace probeline
