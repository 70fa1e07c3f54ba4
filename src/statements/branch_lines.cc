#include "statements/branch_lines.h"

#include "dwarf/variables.h"
#include "resolve/frames.h"
#include "resolve/source_lines.h"
#include "statements/source_conditions.h"
#include "variables/site_variables.h"

namespace probeline {
namespace {

constexpr std::size_t longest_lead_up = 24;

std::uint32_t registers_of(const Expression& expression) {
  if (!expression) return 0;
  return expression->operation == Operation::read_register
             ? 1U << expression->number
             : registers_of(expression->left) | registers_of(expression->right);
}

/// What a branch depends on.
struct Tested {
  std::vector<std::set<std::string>> operands;  ///< For each register, the variables that are in it.
  std::uint32_t untraced = 0;                   ///< The registers that were set too long before.
};

class BranchReader {
 public:
  BranchReader(OpenImage& image, const Position& entry, const FlowGraph& graph, std::uint32_t step)
      : image_(image),
        entry_(entry),
        graph_(graph),
        step_(step),
        site_(site_of_step(image, entry, graph.steps[step])) {}

  BranchLines read() {
    BranchLines lines{site_};
    if (site_.scope == none) return lines;
    const Tested tested = tested_variables();
    const bool has_source =
        !text_of(site_.source.line != 0 ? site_.source.line : unit().function_of(site_.scope).declaration.line).empty();
    std::vector<std::uint32_t> candidates = joined_lines(has_source);
    if (has_source) weigh_by_variables(candidates, tested);
    // Clang gives no line to what it moves out of a loop.
    if (has_source && candidates == std::vector<std::uint32_t>{0})
      std::ranges::copy(lines_without_branch(), std::back_inserter(candidates));
    if (candidates.size() > 1) std::erase(candidates, 0);
    if (!has_source && tests_carry() && !has_own_branch(site_.source.line + 1))
      candidates.push_back(site_.source.line + 1);
    sort_unique(candidates);
    if (names(text_of(site_.source.line), "switch"))
      std::ranges::copy_if(lines_without_branch(), std::back_inserter(lines.tests_in_cases),
                           [&](std::uint32_t line) { return line > site_.source.line; });
    lines.site.source.line = candidates.size() == 1 ? candidates.front() : guess_by_order(candidates);
    std::ranges::remove_copy(candidates, std::back_inserter(lines.rivals), lines.site.source.line);
    lines.may_be_later_line = !has_source && candidates.size() == 1 && may_have_lost_its_line();
    lines.operands = expressions_in(text_of(lines.site.source.line));
    for (const std::set<std::string>& variables : has_source ? decltype(tested.operands)() : tested.operands)
      lines.operands.insert(lines.operands.end(), variables.begin(), variables.end());
    sort_unique(lines.operands);
    return lines;
  }

 private:
  const Unit& unit() const { return *entry_.unit; }
  std::string text_of(std::uint32_t line) const {
    return source_text(image_, unit(), site_.scope, {site_.source.file, line});
  }
  std::uint32_t line_of(std::uint32_t step) const {
    const ResolvedSite other = site_of_step(image_, entry_, graph_.steps[step]);
    return other.scope == site_.scope ? other.source.line : 0;
  }

  /// The steps that surely ran just before, last first.
  std::vector<std::uint32_t> lead_up() const {
    std::vector<std::uint32_t> steps{step_};
    while (steps.size() < longest_lead_up && graph_.steps[steps.back()].previous.size() == 1)
      steps.push_back(graph_.steps[steps.back()].previous.front());
    return steps;
  }

  /// Follows the flags back to registers, and those back until they hold variables.
  Tested tested_variables() const {
    Tested tested;
    std::uint32_t& wanted = tested.untraced;
    bool wants_flags = false;
    for (const std::uint32_t index : lead_up()) {
      const Step& step = graph_.steps[index];
      if (index != step_ && step.is_call()) break;
      if (index != step_ && !(wants_flags && step.effect.sets_flags) && (wanted & step.effect.writes) == 0) continue;
      wants_flags = step.effect.reads_flags || (wants_flags && !step.effect.sets_flags);
      wanted = ((wanted & ~step.effect.writes) | step.effect.reads) & ~(1U << image_.arch->stack_pointer);
      ResolvedSite here = site_;
      here.position.address = here.position.described = step.address;
      auto scope = wanted == 0 ? fail(Error()) : VariablesAt::open(image_, here);
      std::map<std::uint32_t, std::set<std::string>> by_registers;
      for (const VariablesAt::Visible& visible : scope ? scope->locals() : std::vector<VariablesAt::Visible>()) {
        for (const Piece& piece : visible.fetch.storage)
          by_registers[registers_of(piece.expression) & wanted].emplace(visible.variable->name);
      }
      by_registers.erase(0);
      for (auto& [registers, variables] : by_registers) {
        wanted &= ~registers;
        tested.operands.push_back(std::move(variables));
      }
    }
    return tested;
  }

  /// Without the source: a line that declares or assigns a variable is no condition, nor is one with many statements.
  bool may_be_condition(const Row& row) const {
    const auto locals =
        image_.variables().and_then([&](VariableReader* reader) { return reader->locals(unit(), site_.scope); });
    const auto is_touched = [&](const Variable& variable) {
      return variable.line == row.line || std::ranges::any_of(variable.locations().ranges, [&](const LiveRange& range) {
               return range.from == LocationView{row.address, row.view + 1U};
             });
    };
    const auto same_line = [&](const Row& other) { return other.is_statement != 0 && other.source() == row.source(); };
    return locals && std::ranges::none_of((*locals)->variables, is_touched) &&
           std::ranges::count_if(unit().rows_in({row.address, row.address + 1}), same_line) == 1;
  }

  /// The branch's own line, and the conditions that start in the block before it and have no branch in it.
  std::vector<std::uint32_t> joined_lines(bool has_source) const {
    std::vector<std::uint32_t> lines{site_.source.line};
    std::set<std::uint32_t> with_code;
    for (const std::uint32_t index : lead_up()) {
      const Step& step = graph_.steps[index];
      const std::uint32_t line = line_of(index);
      if (index != step_ && (step.is_call() || (step.is_decision() && line != site_.source.line))) break;
      if (!has_source || step.effect.kind == Effect::Kind::select) with_code.insert(line);
      for (const Row& row : unit().rows_in({step.address, step.address + 1})) {
        if (row.is_statement == 0 || !unit().function_of(site_.scope).owns(row.source()) ||
            with_code.contains(row.line))
          continue;
        if (has_source ? names(text_of(row.line), "if") : may_be_condition(row)) lines.push_back(row.line);
      }
    }
    sort_unique(lines);
    std::erase_if(lines, [&](std::uint32_t line) { return line != site_.source.line && has_own_branch(line); });
    return lines;
  }

  bool has_own_branch(std::uint32_t line) const {
    if (branch_lines_.empty()) {
      for (std::uint32_t index = 0; index < graph_.steps.size(); ++index) {
        const Step& step = graph_.steps[index];
        if (step.is_decision() || step.effect.kind == Effect::Kind::select) branch_lines_.insert(line_of(index));
      }
    }
    return branch_lines_.contains(line);
  }

  /// The `if`s of the function's source that no branch is filed under. Some branch stands for each, or none is left.
  std::vector<std::uint32_t> lines_without_branch() const {
    constexpr std::uint32_t longest_function = 2000;
    const Function& function = unit().function_of(site_.scope);
    std::vector<std::uint32_t> lines;
    for (std::uint32_t line = function.declaration.line;
         line < std::min(function.end_line, function.declaration.line + longest_function); ++line) {
      const std::string text = text_of(line);
      if (text.starts_with('}')) break;
      if (names(text, "if") && !has_own_branch(line) && !has_own_branch(line + 1)) lines.push_back(line);
    }
    return lines;
  }

  /// Clang gives joined conditions the first one's line, and the others no row at all.
  bool may_have_lost_its_line() const {
    const auto is_close_below = [&](const Row& row) {
      return row.file == site_.source.file && row.line - site_.source.line - 1 < 2;
    };
    const std::vector<std::uint32_t> before = lead_up();
    return std::ranges::any_of(before,
                               [&](std::uint32_t index) {
                                 return index != step_ && graph_.steps[index].is_decision() &&
                                        line_of(index) == site_.source.line;
                               }) &&
           std::ranges::none_of(unit().rows_in(unit().ranges_of(site_.position.real).front()), is_close_below);
  }

  /// A condition may go on over several lines, up to its closing parenthesis.
  std::string condition_at(std::uint32_t line) const {
    constexpr std::uint32_t most_lines = 8;
    std::string text = text_of(line);
    for (std::uint32_t more = 1; more < most_lines && std::ranges::count(text, '(') > std::ranges::count(text, ')');
         ++more)
      text += " " + text_of(line + more);
    return text;
  }

  std::size_t operands_named(std::uint32_t line, const Tested& tested) const {
    const std::string text = condition_at(line);
    return static_cast<std::size_t>(std::ranges::count_if(tested.operands, [&](const std::set<std::string>& variables) {
      return std::ranges::any_of(variables, [&](const std::string& variable) { return names(text, variable); });
    }));
  }

  /// As GCC does for `end = start + len; if (end < start)`, under the line of the addition.
  bool tests_carry() const {
    const FlagTest test = graph_.steps[step_].effect.condition;
    const std::vector<std::uint32_t> before = lead_up();
    const auto setter =
        std::ranges::find_if(before, [&](std::uint32_t index) { return graph_.steps[index].effect.sets_flags; });
    return (test == FlagTest::below || test == FlagTest::not_below) && setter != before.end() &&
           graph_.steps[*setter].effect.writes != 0;
  }

  /// Whether the branch tests a truth value that was worked out elsewhere, as before a loop.
  bool tests_stored_truth(const Tested& tested) const {
    const std::vector<std::uint32_t> before = lead_up();
    return std::ranges::any_of(before, [&](std::uint32_t index) {
      return index != step_ && graph_.steps[index].effect.kind == Effect::Kind::test &&
             graph_.steps[index].effect.bits == 8 && (graph_.steps[index].effect.reads & tested.untraced) != 0 &&
             graph_.steps[index].effect.b.kind == Operand::Kind::in_register;
    });
  }

  /// Adds the lines that the variables point to, and drops those that they rule out.
  void weigh_by_variables(std::vector<std::uint32_t>& lines, const Tested& tested) const {
    const std::uint32_t own = site_.source.line;
    const std::size_t all = tested.operands.size();
    // A helper from a header has variables of its own, and needs no `if` on the line that calls it.
    const bool is_in_helper = site_.position.innermost() != site_.scope;
    const bool is_stored = !is_in_helper && tests_stored_truth(tested);
    if (!is_in_helper && (is_stored || operands_named(own, tested) < all || is_plain_statement(text_of(own)))) {
      for (const std::uint32_t line : lines_without_branch()) {
        // `end = start + len; if (end < start)` is one addition, and a branch on its carry.
        if (line == own + 1 && is_plain_statement(text_of(own))) return lines.assign({line});
        if (is_stored || operands_named(line, tested) != 0) lines.push_back(line);
      }
      sort_unique(lines);
    }
    if (is_stored || all == 0) return;
    // One branch can test the variables of two lines. Then neither has them all.
    const bool has_full_match =
        std::ranges::any_of(lines, [&](std::uint32_t line) { return operands_named(line, tested) == all; });
    std::erase_if(lines, [&](std::uint32_t line) {
      return operands_named(line, tested) == 0 && (has_full_match || line != own);
    });
    // A condition of several parts can have a branch of its own, and lose another to the next line.
    for (std::uint32_t line = own - std::min(own, 4U); line < own && !is_in_helper && operands_named(own, tested) == 0;
         ++line) {
      const std::string text = condition_at(line);
      if (names(text, "if") && (contains(text, "||") || contains(text, "&&")) && operands_named(line, tested) != 0)
        lines.push_back(line);
    }
    sort_unique(lines);
  }

  /// GCC turns `if (a) return -1; if (b) return -1;` into two branches to one `return`, both filed under one line. They
  /// mostly keep their order, so the n-th branch is taken for the n-th line.
  std::uint32_t guess_by_order(const std::vector<std::uint32_t>& lines) const {
    const std::vector<std::uint32_t>& ways = graph_.steps[step_].next;
    std::vector<std::uint32_t> branches;
    for (std::uint32_t index = 0; index < graph_.steps.size(); ++index) {
      const Step& other = graph_.steps[index];
      if (other.is_decision() && std::ranges::find_first_of(other.next, ways) != other.next.end() &&
          line_of(index) == site_.source.line)
        branches.push_back(index);
    }
    const bool has_body = std::ranges::any_of(ways, [&](std::uint32_t way) {
      return way != exit_step && line_of(way) > lines[0] && line_of(way) < lines[1];
    });
    const auto own = std::ranges::find(branches, step_);
    if (has_body && branches.size() == lines.size() && own != branches.end())
      return lines[static_cast<std::size_t>(own - branches.begin())];
    return std::ranges::count(lines, site_.source.line) != 0 ? site_.source.line : lines.front();
  }

  OpenImage& image_;
  const Position& entry_;
  const FlowGraph& graph_;
  std::uint32_t step_;
  ResolvedSite site_;
  mutable std::set<std::uint32_t> branch_lines_;
};

}  // namespace

ResolvedSite site_of_step(OpenImage& image, const Position& entry, const Step& step) {
  // The view is that of the instruction, and still counts as a line's for looking names up.
  ResolvedSite site{.position = image.locate_in(entry.unit, step.address).value_or(entry), .view = Row::last_view - 1};
  const Position& position = site.position;
  if (position.real == none) return site;
  const Unit& unit = *position.unit;
  site.scope = position.innermost();
  site.source = line_at(position, site.scope);
  while (site.scope != position.real && (unit.function_of(site.scope).declaration.file != position.file() ||
                                         !unit.function_of(site.scope).owns(site.source))) {
    site.source = unit.scopes[site.scope].call;
    site.scope = unit.scopes[site.scope].parent;
  }
  return site;
}

BranchLines lines_of_branch(OpenImage& image, const Position& entry, const FlowGraph& graph, std::uint32_t step) {
  return BranchReader(image, entry, graph, step).read();
}

}  // namespace probeline
