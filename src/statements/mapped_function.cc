#include "statements/mapped_function.h"

#include <algorithm>

#include "resolve/line_scopes.h"
#include "resolve/source_lines.h"
#include "statements/clue_finder.h"
#include "statements/executions.h"

namespace probeline {
namespace {

/// Clang calls each new line a statement, and so does GCC without optimization.
bool has_markers(std::span<const Row> rows) {
  return std::ranges::none_of(rows, [](const Row& row) { return row.ends_prologue != 0; }) &&
         std::ranges::any_of(rows, [](const Row& row) { return row.is_statement == 0 && row.ends_sequence == 0; });
}

/// What the kernel's build adds to a function has the line of whatever came before.
bool is_instrumentation(const Instruction& instruction) {
  return instruction.callee == "__fentry__" || instruction.callee == "_mcount" ||
         instruction.callee == "__stack_chk_fail";
}

class Filer {
 public:
  Filer(const Unit& unit, std::uint32_t real, const FlowGraph& flow)
      : unit_(unit), real_(real), flow_(flow), has_markers_(has_markers(unit.rows.all())) {}

  std::vector<Filing> file_all() {
    for (std::uint32_t instruction = 0; instruction < flow_.instructions.size(); ++instruction) {
      const LinkAddress address = flow_.instructions[instruction].address;
      const auto rows = unit_.rows_in({address, address + 1});
      if (flow_.starts_block(instruction) || !rows.empty()) has_row_in_block_ = !rows.empty();
      for (const Row& row : rows) {
        const std::uint32_t scope = has_markers_ && row.is_statement != 0 ? scope_of_row(unit_, real_, row) : none;
        if (scope != none)
          filings_.push_back({Clue::Kind::marker, instruction, scope, row.file, {row.line, row.column}});
      }
      file_instruction(instruction);
    }
    return std::move(filings_);
  }

 private:
  void file_instruction(std::uint32_t index) {
    const Instruction& instruction = flow_.instructions[index];
    const Clue::Kind kind = instruction.is_decision()                           ? Clue::Kind::decision
                            : instruction.is_call() || instruction.is_tail_call ? Clue::Kind::call
                                                                                : Clue::Kind::instruction;
    const auto rows = unit_.rows_covering(instruction.address);
    const bool is_filler = instruction.decoded.flow != DecodedInstruction::Flow::next || instruction.is_padding();
    if (rows.empty() || is_instrumentation(instruction) ||
        (kind == Clue::Kind::instruction && (is_filler || !has_row_in_block_)))
      return;
    const Row& row = rows.back();
    const std::uint32_t scope = unit_.innermost_at(real_, instruction.address);
    const bool is_its_own = row.line != 0 && unit_.function_of(scope).owns(row.source());
    filings_.push_back({kind, index, scope, is_its_own ? row.file : none, {row.line, row.column}});
  }

  const Unit& unit_;
  std::uint32_t real_;
  const FlowGraph& flow_;
  bool has_markers_;
  bool has_row_in_block_ = false;
  std::vector<Filing> filings_;
};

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

const std::vector<Filing>& MappedFunction::filings() {
  if (!filings_) filings_ = entry_.real == none ? std::vector<Filing>() : Filer(unit(), entry_.real, flow_).file_all();
  return *filings_;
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
  if (const auto clues = is_new ? find_clues(*this, scope, *source) : std::nullopt)
    known->second = map_statements(flow_, *source, *clues);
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
