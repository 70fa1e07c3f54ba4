#include "explain/statements.h"

#include "base/text.h"
#include "statements/c_expressions.h"
#include "trace/reading.h"

namespace probeline {
namespace {

bool is_assertion(std::string_view name) {
  return contains(name, "WARN") || contains(name, "BUG") || contains(to_lower(name), "assert") ||
         name.starts_with("CHECK_");
}

/// The first argument of `WARN_ON(...)` and its like; empty for `BUG()` and `WARN(1, ...)`.
std::optional<Tokens> asserted_in(const Statement& statement) {
  const Tokens tokens = statement.tokens;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    if (!tokens[at].is_word() || !is_assertion(tokens[at].text) || !tokens[at + 1].is("(")) continue;
    std::size_t end = at + 2;
    for (int depth = 0; end < tokens.size() && (depth != 0 || (!tokens[end].is(",") && !tokens[end].is(")"))); ++end)
      depth += tokens[end].nesting();
    const Tokens first = tokens.subspan(at + 2, end - at - 2);
    return first.size() == 1 && (first[0].is("1") || first[0].is("true")) ? Tokens() : first;
  }
  return std::nullopt;
}

/// The test that alone leads to a statement, perhaps through some that print.
std::pair<Tokens, bool> test_before(const SourceGraph& source, const Statement* statement) {
  for (int passed = 0; passed < 4 && statement->previous.size() == 1; ++passed) {
    const Statement& before = source[statement->previous.front()];
    if (before.kind == Statement::Kind::condition) return {before.tokens, &source[before.next.front()] == statement};
    if (before.kind != Statement::Kind::plain) break;
    statement = &before;
  }
  return {};
}

/// A member's value is known if it was loaded into a register that still has it.
std::optional<Value> value_called(const CrashFrame& frame, std::uint32_t scope, const std::string& text) {
  for (unsigned number = 0; frame.step() != none && number < frame.code().image().arch->registers.size(); ++number) {
    const auto held = frame.number_in(number);
    const SymbolicValue value = frame.in_register(number);
    for (const ValueName& name : held&& value.term.kind == ValueTerm::Kind::loaded && value.offset == 0
                                     ? frame.code().names().names_of(frame.step(), value)
                                     : std::vector<ValueName>()) {
      const bool is_whole =
          name.type.size() == frame.code().values().transfer_at(value.term.step).accesses[value.term.number].size &&
          (!value.is_narrow || name.type.size() <= 4);
      if (name.text == text && name.is_exact && name.scope == scope && is_whole && !name.is_part)
        return evaluate_reading(*plan_reading({name.type, {{Piece::Kind::value, constant(*held)}}}, {.name = text}),
                                {});
    }
  }
  return std::nullopt;
}

bool is_in_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

bool is_how_to_wait(const CrashFrame& frame) {
  const Symbols& symbols = frame.code().image().symbols();
  const auto is_between = [&](std::string_view start, std::string_view end) {
    return Range{symbols.address_of(start).value_or(LinkAddress()), symbols.address_of(end).value_or(LinkAddress())}
        .holds(frame.site().address());
  };
  const Position& position = frame.site().position;
  const bool is_trampoline = position.symbol_name.starts_with("__SCT__");
  return is_trampoline || is_between("__sched_text_start", "__sched_text_end") ||
         is_between("__lock_text_start", "__lock_text_end") || position.symbol_name.starts_with("__switch_to") ||
         is_in_any(position.unit ? position.unit->path(position.file()) : "",
                   {"kernel/locking/", "kernel/sched/wait", "kernel/sched/completion"});
}

}  // namespace

void find_condition(const CrashFrame& frame, Explanation& explanation) {
  std::size_t level = 0;
  for (const std::uint32_t scope : frame.scopes()) {
    const Statement* statement = frame.statement_in(scope);
    const auto asserted = statement != nullptr ? asserted_in(*statement) : std::nullopt;
    const std::vector<Value>& variables = explanation.frames.at(level++).variables;
    if (!asserted) continue;
    const auto [tokens, held] = asserted->empty()
                                    ? test_before(*frame.code().source_of(scope), statement)
                                    : std::pair(*asserted, !contains(to_lower(spelling(statement->tokens)), "assert"));
    if (tokens.empty()) return;
    explanation.condition = held ? spelling(tokens) : fmt::format("!({})", spelling(tokens));
    for (const std::string& object : objects_in(tokens)) {
      const auto own = std::ranges::find(variables, object, &Value::name);
      if (const auto value = own != variables.end() ? *own : value_called(frame, scope, object))
        explanation.values.push_back(*value);
    }
    return;
  }
}

void find_wait(const CrashStack& stack, Explanation& explanation) {
  const auto frames = std::span(stack.frames).first(stack.known);
  // Whatever a spinlock's slow path calls, such as a hypervisor's halt, is a way to wait too.
  const auto slow_path = std::ranges::find_if(frames, [](const CrashFrame& frame) {
    return contains(frame.site().position.symbol_name, "queued_spin_lock_slowpath");
  });
  const auto waiter =
      std::find_if_not(slow_path == frames.end() ? frames.begin() : slow_path, frames.end(), is_how_to_wait);
  if (waiter == frames.end())
    return void(explanation.caveats.emplace_back("The frame that waits is missing, or in no image that is at hand."));
  // A helper from a header, such as `inode_lock`, is part of the line that calls it.
  const std::vector<ExplainedFrame> all = waiter->explained();
  explanation.waits_at =
      *std::ranges::find(all, all.back().frame.file, [](const ExplainedFrame& one) { return one.frame.file; });
  if (waiter == frames.begin() || waiter->step() == none) return;
  explanation.operation = Explanation::Operation::wait;
  const std::string& callee = waiter->instruction().callee;
  if (!is_in_any(callee, {"lock", "down", "wait_for_completion", "wait_on"})) return;
  std::vector<ValueName> names = waiter->code().names().names_of(
      waiter->step(), waiter->in_register(waiter->code().image().arch->argument_registers[0]));
  const std::vector<std::uint32_t> scopes = waiter->scopes();
  const std::uint32_t own = scopes.at(static_cast<std::size_t>(
      std::ranges::find(all, explanation.waits_at->frame, &ExplainedFrame::frame) - all.begin()));
  std::erase_if(names, [](const ValueName& name) { return name.whole.empty(); });
  std::stable_partition(names.begin(), names.end(),
                        [&](const ValueName& name) { return name.scope == own || name.scope == none; });
  if (!names.empty()) explanation.access = names.front().whole;
}

std::optional<ExplainedFrame> allocator_caller(const CrashStack& stack) {
  for (const CrashFrame& frame : std::span(stack.frames).first(stack.known)) {
    for (const ExplainedFrame& one : frame.explained()) {
      if (!is_in_any(one.frame.file, {"mm/kasan/", "mm/kfence/", "mm/slub.c", "mm/slab", "mm/util.c", "linux/slab.h",
                                      "linux/kasan.h", "linux/kfence.h", "kernel/stacktrace.c"}) &&
          !is_in_any(one.frame.function, {"kasan", "kmalloc", "kfree", "kmem_cache"}))
        return one;
    }
  }
  return std::nullopt;
}

}  // namespace probeline
