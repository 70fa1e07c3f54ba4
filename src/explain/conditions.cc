// A report gives the line of the macro that fired. Macros are not expanded here, so an argument is taken for the
// condition only if the macro is one of the kernel's own, and no other check can have that line.
// Else the condition is that of the branch which leads to the trap.
#include "explain/conditions.h"

#include "base/text.h"
#include "c/expressions.h"
#include "explain/branch_condition.h"
#include "values/reading.h"

namespace probeline {
namespace {

struct CheckMacro {
  enum class Fires { if_true, if_false, always };

  std::string_view names;
  Fires fires;
  std::size_t argument = 0;  ///< Which of them is the condition.
};

const CheckMacro* check_macro(std::string_view name) {
  using enum CheckMacro::Fires;
  static constexpr auto macros = std::to_array<CheckMacro>({
      {"WARN WARN_ON WARN_ONCE WARN_ON_ONCE WARN_TAINT WARN_TAINT_ONCE WARN_RATELIMIT WARN_ON_RATELIMIT WARN_ON_SMP "
       "WARN_ON_ONCE_GFP WARN_ON_FPU BUG_ON CHECK_DATA_CORRUPTION DEBUG_LOCKS_WARN_ON DEBUG_NET_WARN_ON_ONCE "
       "SCHED_WARN_ON KVM_BUG KVM_BUG_ON VIRTUAL_BUG_ON VM_BUG_ON VM_BUG_ON_FOLIO VM_BUG_ON_MM VM_BUG_ON_PAGE "
       "VM_BUG_ON_VMA VM_WARN VM_WARN_ON VM_WARN_ONCE VM_WARN_ON_FOLIO VM_WARN_ON_ONCE VM_WARN_ON_ONCE_FOLIO "
       "VM_WARN_ON_ONCE_MM VM_WARN_ON_ONCE_PAGE VM_WARN_ON_ONCE_VMA VM_WARN_ON_PAGE VFS_BUG_ON VFS_BUG_ON_INODE "
       "VFS_WARN_ON VFS_WARN_ON_INODE VFS_WARN_ON_ONCE",
       if_true},
      {"dev_WARN_ONCE pci_WARN pci_WARN_ONCE drm_WARN drm_WARN_ON drm_WARN_ONCE drm_WARN_ON_ONCE", if_true, 1},
      {"ASSERT J_ASSERT lockdep_assert lockdep_assert_once", if_false},
      {"J_ASSERT_BH J_ASSERT_JH", if_false, 1},
      {"BUG __WARN dev_WARN netdev_WARN netdev_WARN_ONCE", always},
  });
  const auto* const found = std::ranges::find_if(
      macros, [&](const CheckMacro& macro) { return std::ranges::count(split(macro.names), name) != 0; });
  return found == macros.end() ? nullptr : found;
}

bool is_named_like_check(std::string_view name) {
  return contains(name, "WARN") || (contains(name, "BUG") && !name.starts_with("BUILD_BUG")) ||
         contains(to_lower(name), "assert") || name.starts_with("CHECK_");
}

bool may_hide_check(std::string_view name, const Macros& macros, int depth = 0) {
  constexpr int deepest = 3;
  const auto macro = macros.find(name);
  if (macro == macros.end() || depth == deepest) return is_named_like_check(name);
  return std::ranges::any_of(macro->second, [&](const Token& token) {
    return token.is_word() && may_hide_check(token.text, macros, depth + 1);
  });
}

struct Check {
  const Statement* statement;
  std::string_view name;
  std::vector<Tokens> arguments;
};

/// GCC gives a macro the line of its name, and clang that of its last parenthesis.
std::vector<Check> checks_on_line(const SourceGraph& source, std::uint32_t line, const Macros& macros) {
  std::vector<Check> checks;
  for (std::uint32_t index = SourceGraph::header + 1; index < source.size(); ++index) {
    source[index].syntax.for_each([&](const Syntax& part) {
      const Tokens call = part.in(source[index].tokens);
      if (part.kind == Syntax::Kind::call && call.size() > 2 && call.front().start.line <= line &&
          line <= call.back().start.line && may_hide_check(part.text, macros))
        checks.push_back({&source[index], part.text, split_at_commas(call.subspan(2, call.size() - 3))});
    });
  }
  return checks;
}

bool is_constant(Tokens tokens) {
  return tokens.empty() ||
         (tokens.size() == 1 && (!tokens[0].is_word() || tokens[0].is("true") || tokens[0].is("false")));
}

struct Condition {
  Tokens tokens;
  bool was_true = true;
  std::vector<std::string_view> changed;  ///< The variables that may have other values by the time of the report.
};

/// The test that alone leads to a statement, perhaps through some that print.
std::optional<Condition> test_before(const SourceGraph& source, const Statement* statement) {
  constexpr int most_passed = 4;
  Condition condition{.changed = statement->assigned()};
  for (int passed = 0; passed < most_passed && statement->previous.size() == 1; ++passed) {
    const Statement& before = source[statement->previous.front()];
    std::ranges::copy(before.assigned(), std::back_inserter(condition.changed));
    if (before.kind == Statement::Kind::condition && !is_constant(before.tokens)) {
      condition.tokens = before.tokens;
      condition.was_true = &source[before.next.front()] == statement;
      return condition;
    }
    if (before.kind != Statement::Kind::plain) break;
    statement = &before;
  }
  return std::nullopt;
}

std::optional<Condition> condition_of(const Check& check, const CheckMacro& macro, const SourceGraph& source) {
  const bool has_condition = macro.fires != CheckMacro::Fires::always && macro.argument < check.arguments.size();
  const Tokens tokens = has_condition ? check.arguments[macro.argument] : Tokens();
  if (is_constant(tokens)) return test_before(source, check.statement);
  return Condition{tokens, macro.fires == CheckMacro::Fires::if_true, check.statement->assigned()};
}

/// A member's value is known if it was loaded into a register that still has it.
std::optional<Value> value_called(const CrashFrame& frame, std::uint32_t scope, const std::string& text) {
  for (unsigned number = 0; frame.instruction() != none && number < frame.code().image().arch->registers.size();
       ++number) {
    const auto held = frame.number_in(number);
    const SymbolicValue value = frame.in_register(number);
    const auto load = frame.code().values().load_of(value.term);
    if (!held || !load || value.offset != 0) continue;
    for (const ValueName& name : frame.code().names().names_of(frame.instruction(), value)) {
      const bool is_whole = name.type.size() == load->size && (!value.is_narrow || name.type.size() <= 4);
      if (name.text == text && name.is_exact && name.scope == scope && is_whole && !name.is_part)
        return evaluate_reading(*plan_reading({name.type, {{Piece::Kind::value, constant(*held)}}}, {.name = text}),
                                {});
    }
  }
  return std::nullopt;
}

Macros macros_of_file(const CrashFrame& frame) {
  const SourceLine line = frame.site().source;
  const auto text = frame.code().image().sources().find(std::string(frame.code().unit().full_path(line.file)));
  return text ? macros_above((*text)->lines, line.line) : Macros();
}

void show(const Condition& condition, const CrashFrame& frame, Explanation& explanation) {
  const std::string text = spelling(condition.tokens);
  explanation.condition = condition.was_true ? text : fmt::format("!({})", text);
  const std::vector<Value>& variables = explanation.frames.front().variables;
  for (const std::string& object : objects_in(condition.tokens)) {
    if (std::ranges::count(condition.changed, split(object, "*->.[").front()) != 0) continue;
    const auto own = std::ranges::find(variables, object, &Value::name);
    if (const auto value = own != variables.end() ? *own : value_called(frame, frame.site().scope, object))
      explanation.values.push_back(*value);
  }
}

}  // namespace

void find_condition(const CrashFrame& frame, const TextFrame& logged, Explanation& explanation) {
  const auto doubt = [&](std::string_view why) {
    if (find_branch_condition(frame, explanation) || !explanation.message.empty()) return;
    explanation.caveats.push_back(fmt::format("{}, so the condition is not known.", why));
  };
  const SourceGraph* source = frame.code().source_of(frame.site().scope);
  if (source == nullptr) return void(find_branch_condition(frame, explanation));
  // Checks that have no line to tell them apart may share one trap.
  if (logged.line != frame.site().source.line) return doubt("The report does not confirm this line");
  const Macros macros = macros_of_file(frame);
  const std::vector<Check> checks = checks_on_line(*source, logged.line, macros);
  if (checks.empty()) return doubt("The check is inside a macro");
  if (checks.size() > 1) return doubt("The line has several checks");
  const Check& check = checks.front();
  const CheckMacro* macro = macros.contains(check.name) ? nullptr : check_macro(check.name);
  if (macro == nullptr) return doubt(fmt::format("What {} tests is inside that macro", check.name));
  if (const auto condition = condition_of(check, *macro, *source)) return show(*condition, frame, explanation);
  doubt("No single test leads to this line");
}

}  // namespace probeline
