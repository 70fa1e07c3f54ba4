#include "resolve/branch_lines.h"

#include "resolve/frames.h"
#include "resolve/site_variables.h"
#include "resolve/source_lines.h"

namespace probeline {
namespace {

constexpr std::size_t longest_look_back = 24;

std::uint32_t registers_in(const Expression& expression) {
  if (!expression) return 0;
  return expression->operation == Operation::read_register
             ? 1U << expression->number
             : registers_in(expression->left) | registers_in(expression->right);
}

/// `file->f_mode` and `count` of `if (file->f_mode & count)`, and the keywords too.
std::vector<std::string> expressions_in(std::string_view text) {
  std::vector<std::string> found;
  for (text = text.substr(0, std::min(text.find("//"), text.find("/*"))); !text.empty();) {
    std::string expression(consume_while(text, is_word_character));
    while (!expression.empty() && (consume(text, "->") || consume(text, ".")))
      expression.append("->").append(consume_while(text, is_word_character));
    if (expression.empty()) text.remove_prefix(1);
    if (!expression.empty() && !is_digit(expression.front()) && std::ranges::count(found, expression) == 0)
      found.push_back(expression);
  }
  return found;
}

class BranchReader {
 public:
  BranchReader(Resolver& resolver, const Position& entry, const FlowGraph& graph, std::uint32_t step)
      : resolver_(resolver),
        entry_(entry),
        graph_(graph),
        step_(step),
        site_(site_of_step(resolver, entry, graph.steps[step])) {}

  BranchLines read() {
    BranchLines lines{site_};
    if (site_.scope == none) return lines;
    const std::set<std::string> tested = tested_variables();
    const bool has_source = !text_of(site_.source.line).empty();
    std::vector<std::uint32_t> candidates = joined_lines(has_source);
    if (candidates.size() > 1 && has_source) narrow_by_variables(candidates, tested);
    if (candidates.size() == 1) lines.site.source.line = candidates.front();
    if (candidates.size() > 1) {
      lines.site.source.line = guess_by_order(candidates);
      std::ranges::remove_copy(candidates, std::back_inserter(lines.rivals), lines.site.source.line);
    }
    lines.operands =
        has_source ? expressions_in(text_of(lines.site.source.line)) : std::vector(tested.begin(), tested.end());
    return lines;
  }

 private:
  const Unit& unit() const { return *entry_.unit; }
  std::string text_of(std::uint32_t line) const {
    return source_text(resolver_, unit(), site_.scope, {site_.source.file, line});
  }
  std::uint32_t line_of(std::uint32_t step) const {
    const ResolvedSite other = site_of_step(resolver_, entry_, graph_.steps[step]);
    return other.scope == site_.scope ? other.source.line : 0;
  }

  /// The steps that surely ran just before, last first.
  std::vector<std::uint32_t> lead_up() const {
    std::vector<std::uint32_t> steps{step_};
    while (steps.size() < longest_look_back && graph_.steps[steps.back()].previous.size() == 1)
      steps.push_back(graph_.steps[steps.back()].previous.front());
    return steps;
  }

  /// Follows the flags back to registers, and those back until they hold variables.
  std::set<std::string> tested_variables() const {
    std::set<std::string> names;
    std::uint32_t wanted = 0;
    bool wants_flags = false;
    for (const std::uint32_t index : lead_up()) {
      const Step& step = graph_.steps[index];
      if (index != step_ && step.is_call()) break;
      if (index != step_ && !(wants_flags && step.effect.sets_flags) && (wanted & step.effect.writes) == 0) continue;
      wants_flags = step.effect.reads_flags || (wants_flags && !step.effect.sets_flags);
      wanted = ((wanted & ~step.effect.writes) | step.effect.reads) & ~(1U << resolver_.image().arch->stack_pointer);
      ResolvedSite here = site_;
      here.position.address = here.position.described = step.address;
      auto scope = wanted == 0 ? fail(Error()) : VariablesAt::open(resolver_, here);
      std::uint32_t named = 0;
      for (const VariablesAt::Visible& visible : scope ? scope->locals() : std::vector<VariablesAt::Visible>()) {
        const std::uint32_t registers = registers_in(visible.fetch.storage.front().expression) & wanted;
        if (registers != 0) names.emplace(visible.variable->name);
        named |= registers;
      }
      wanted &= ~named;
    }
    return names;
  }

  /// Without the source: a line that declares or assigns a variable is no condition, nor is one with many statements.
  bool may_be_condition(const Row& row) const {
    const auto locals =
        resolver_.variables().and_then([&](VariableReader* reader) { return reader->locals(unit(), site_.scope); });
    const auto is_touched = [&](const Variable& variable) {
      return variable.line == row.line || std::ranges::any_of(live_ranges(variable.die), [&](const LiveRange& range) {
               return range.from == Moment{row.address, row.view + 1U};
             });
    };
    const auto same_line = [&](const Row& other) { return other.is_statement != 0 && other.source() == row.source(); };
    return locals && std::ranges::none_of((*locals)->variables, is_touched) &&
           std::ranges::count_if(unit().rows_in({row.address, row.address + 1}), same_line) == 1;
  }

  /// The branch's own line, and the conditions that start in the stretch before it and have no branch in it.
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
        const std::vector<std::string> words = expressions_in(text_of(row.line));
        if (has_source ? std::ranges::count(words, "if") != 0 : may_be_condition(row)) lines.push_back(row.line);
      }
    }
    sort_unique(lines);
    std::erase_if(lines, [&](std::uint32_t line) { return line != site_.source.line && has_own_branch(line); });
    return lines;
  }

  bool has_own_branch(std::uint32_t line) const {
    const auto is_its_branch = [&](const Step& step) {
      return (step.is_decision() || step.effect.kind == Effect::Kind::select) &&
             line_of(static_cast<std::uint32_t>(&step - graph_.steps.data())) == line;
    };
    return std::ranges::any_of(graph_.steps, is_its_branch);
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

  void narrow_by_variables(std::vector<std::uint32_t>& lines, const std::set<std::string>& tested) const {
    const auto count_named = [&](std::uint32_t line) {
      const std::vector<std::string> words = expressions_in(condition_at(line));
      return std::ranges::count_if(tested, [&](const std::string& name) {
        return std::ranges::any_of(words, [&](const std::string& word) { return before_any(word, "-") == name; });
      });
    };
    // One branch can test the variables of two lines. Then neither has them all.
    const auto lacks_some = [&](std::uint32_t line) { return count_named(line) < std::ssize(tested); };
    if (!std::ranges::all_of(lines, lacks_some)) std::erase_if(lines, lacks_some);
  }

  /// As many branches to one place as there are lines, and the place's own line in the body of the first: those are
  /// joined `if`s, which mostly keep their order.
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
    return has_body && branches.size() == lines.size() && own != branches.end()
               ? lines[static_cast<std::size_t>(own - branches.begin())]
               : site_.source.line;
  }

  Resolver& resolver_;
  const Position& entry_;
  const FlowGraph& graph_;
  std::uint32_t step_;
  ResolvedSite site_;
};

}  // namespace

ResolvedSite site_of_step(Resolver& resolver, const Position& entry, const Step& step) {
  // The view is that of the instruction, and still counts as a line's for looking names up.
  ResolvedSite site{.position = resolver.locate_in(entry.unit, step.address).value_or(entry),
                    .view = Row::last_view - 1};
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

BranchLines lines_of_branch(Resolver& resolver, const Position& entry, const FlowGraph& graph, std::uint32_t step) {
  return BranchReader(resolver, entry, graph, step).read();
}

}  // namespace probeline
