// Each part of a statement needs a witness in its code: a call its callee and each argument's value, a member an
// access, a constant an immediate, and an operator a column of the line table. Each call, access and immediate of the
// code needs a part in turn. A statement with anything else, such as a macro that computes, has no witness.
#include "statements/line_witness.h"

#include <set>

#include "base/text.h"
#include "statements/source_constants.h"

namespace probeline {
namespace {

struct CompiledCall {
  std::string callee;
  std::uint32_t instruction = none;  ///< It is the call or, if that was inlined, the first of the copy.
  std::uint32_t copy = none;
};

/// What the code of one statement does.
struct StatementCode {
  std::vector<CompiledCall> calls;
  std::vector<std::vector<std::string>> accesses;  ///< Each has the names of the members that its bytes are in.
  std::set<std::string> pointers;                  ///< These members are followed to another.
  std::set<std::int64_t> immediates;
  std::set<std::int64_t> operands;  ///< These are the immediates that only the source can have asked for.
  std::set<SourcePoint> points;
  std::set<SourcePoint> starts;   ///< The compiler saw a statement start at each, as it does inside `READ_ONCE()`.
  std::set<std::uint32_t> lines;  ///< These have instructions.
  std::set<std::uint32_t> tests;  ///< These instructions set the flags that it reads.
  bool tests_order = false;
};

bool is_made_up_by_compiler(std::string_view callee) {
  return callee.empty() || callee == "__fentry__" || callee == "_mcount" || callee == "__stack_chk_fail" ||
         callee.starts_with("__ubsan_") || callee.starts_with("__x86_");
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

const Syntax& without_members(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::member ? without_members(syntax.operands.front()) : syntax;
}

class CodeCollector {
 public:
  CodeCollector(MappedFunction& code, std::uint32_t scope, const SourceGraph& source)
      : code_(code), unit_(code.unit()), function_(unit_.function_of(scope)), scope_(scope), source_(source) {}

  std::map<std::uint32_t, StatementCode> collect() {
    for (const Range range : unit_.ranges_of(unit_.chain_to(scope_).front())) {
      for (const Row& row : unit_.rows_in(range)) {
        if (!function_.owns(row.source())) continue;
        StatementCode& statement = at({row.line, row.column});
        if (row.is_statement != 0 && &row != &unit_.rows_covering(row.address).back())
          statement.starts.insert({row.line, row.column});
      }
    }
    for (std::uint32_t copy = scope_ + 1; copy < unit_.scopes[scope_].end; copy = unit_.scopes[copy].end)
      add_copy(copy);
    for (std::uint32_t index = 0; index < code_.flow().instructions.size(); ++index) add_instruction(index);
    return std::move(statements_);
  }

 private:
  StatementCode& at(SourcePoint point) {
    StatementCode& statement = statements_[source_.at(point)];
    statement.points.insert(point);
    return statement;
  }

  void add_copy(std::uint32_t copy) {
    const Scope& call = unit_.scopes[copy];
    if (call.is_piece || !function_.owns(call.call)) return;
    StatementCode& statement = at({call.call.line, call.call_column});
    statement.calls.push_back(
        {std::string(unit_.text(unit_.function_of(copy).name)), code_.flow().instruction_at(call.entry), copy});
    statement.lines.insert(call.call.line);
  }

  void add_instruction(std::uint32_t index) {
    const Instruction& instruction = code_.flow().instructions[index];
    const auto rows = unit_.rows_covering(instruction.address);
    if (code_.scope_at(index) != scope_ || rows.empty() || !function_.owns(rows.back().source()) ||
        !code_.values().reaches(index))
      return;
    StatementCode& statement = at({rows.back().line, rows.back().column});
    statement.lines.insert(rows.back().line);
    if (const std::string_view callee = symbol_stem(instruction.callee); !is_made_up_by_compiler(callee))
      statement.calls.push_back({std::string(callee), index});
    for (const MemoryAccess& access : code_.values().accesses(index)) add_access(index, access, statement);
    for (const MicroOperation& operation : instruction.operations) {
      if (operation.opcode == Opcode::condition) {
        statement.tests.insert(code_.values().in(index, flags_location).definition.instruction);
        statement.tests_order |= operation.condition > FlagCondition::not_equal;
      }
      const Input& input = operation.opcode == Opcode::copy ? operation.a : operation.b;
      const bool has_operand = operation.opcode <= Opcode::compare_sum || operation.opcode == Opcode::store;
      if (!input.is_constant() || !has_operand) continue;
      statement.immediates.insert(static_cast<std::int32_t>(input.number));
      if (input.number != 0 && (operation.opcode == Opcode::store || operation.opcode == Opcode::compare ||
                                operation.opcode == Opcode::bit_or || operation.opcode == Opcode::bit_and))
        statement.operands.insert(static_cast<std::int32_t>(input.number));
    }
  }

  void add_access(std::uint32_t index, const MemoryAccess& access, StatementCode& statement) {
    std::vector<std::string> names;
    for (const Object& object : code_.names().accessed(index, access)) {
      const std::vector<std::string_view> words = split(object.text, "->.[]()*& ");
      if (!object.is_typed || !contains_one_of(object.text, {"->", "."})) continue;
      names.insert(names.end(), words.begin() + 1, words.end());
      if (object.type.is_pointer()) statement.pointers.emplace(words.back());
    }
    if (!names.empty()) statement.accesses.push_back(std::move(names));
  }

  MappedFunction& code_;
  const Unit& unit_;
  const Function& function_;
  std::uint32_t scope_;
  const SourceGraph& source_;
  std::map<std::uint32_t, StatementCode> statements_;
};

class StatementWitness {
 public:
  StatementWitness(MappedFunction& code, const SourceConstants& constants, const Locals& locals,
                   const Statement& statement, const StatementCode& done)
      : code_(code), constants_(constants), locals_(locals), statement_(statement), done_(done) {}

  bool bears_out() {
    const auto is_spelled = [&](const std::string& name) {
      return constants_.macros().may_spell(statement_.tokens, name);
    };
    const auto is_asked_for = [&](std::int64_t number) { return explained_.contains(number); };
    const auto is_own_start = [&](SourcePoint point) {
      return point <= statement_.tokens.front().start || statement_.decides();
    };
    return !statement_.tokens.empty() && std::ranges::all_of(done_.starts, is_own_start) &&
           is_witnessed(statement_.syntax) &&
           std::ranges::all_of(done_.calls, [&](const CompiledCall& call) { return statement_.has(call.callee); }) &&
           std::ranges::all_of(done_.accesses,
                               [&](const auto& names) { return std::ranges::any_of(names, is_spelled); }) &&
           std::ranges::all_of(done_.operands, is_asked_for) && has_all_tests() && has_all_variables();
  }

 private:
  bool is_ordered() const {
    return statement_.has("<") || statement_.has(">") || statement_.has("<=") || statement_.has(">=");
  }

  bool has_all_tests() const {
    const auto joins =
        std::ranges::count_if(statement_.tokens, [](const Token& token) { return token.is("&&") || token.is("||"); });
    return std::ssize(done_.tests) <= joins + (statement_.decides() ? 1 : 0) && (is_ordered() || !done_.tests_order);
  }

  /// A macro such as `max()` declares some where it is used.
  bool has_all_variables() const {
    return std::ranges::all_of(locals_.variables, [&](const Variable& variable) {
      return variable.line < statement_.first.line || variable.line > statement_.last.line || variable.is_parameter ||
             statement_.has(variable.name);
    });
  }

  bool are_operands_witnessed(const Syntax& syntax) {
    return std::ranges::all_of(syntax.operands, [&](const Syntax& operand) { return is_witnessed(operand); });
  }

  bool is_witnessed(const Syntax& syntax) {
    using enum Syntax::Kind;
    if (syntax.kind == name && std::ranges::count(locals_.variables, syntax.text, &Variable::name) != 0) return true;
    if (const auto number = constants_.value_of(syntax, statement_.tokens))
      return has_immediate(static_cast<std::int32_t>(*number));
    switch (syntax.kind) {
      case name:
        return syntax.text == "current" || !code_.image().symbols().named(syntax.text).empty();
      case member:
        return has_access(syntax.text) && is_noted_from(syntax.first + 1) && has_each_hop(syntax) &&
               is_witnessed(without_members(syntax));
      case call:
        return syntax.text == "likely" || syntax.text == "unlikely" ? are_operands_witnessed(syntax) : has_call(syntax);
      case binary:
        return has_operator(syntax) && are_operands_witnessed(syntax);
      case unary:
        if (syntax.text == "++" || syntax.text == "--") explained_.insert({1, -1});
        return (syntax.first != syntax.operands.front().first || is_noted_from(syntax.end - 1)) &&
               are_operands_witnessed(syntax);
      case declaration:
        return !syntax.operands.empty() && has_type(syntax) && are_operands_witnessed(syntax);
      case assignment:
        return is_noted_from(syntax.operands.front().end) && are_operands_witnessed(syntax);
      case declarations:
      case index:
        return are_operands_witnessed(syntax);
      default:
        return false;
    }
  }

  /// A compiler turns `x < 5` into `x <= 4`, and `x - 5` into `x + -5`.
  bool has_immediate(std::int64_t number) {
    const std::initializer_list<std::int64_t> forms{number, number - 1, number + 1, -number};
    bool is_there = false;
    for (const std::int64_t form : forms) {
      if (form != number && !(form == -number ? statement_.has("-") || statement_.has("-=") : is_ordered())) continue;
      explained_.insert(form);
      is_there |= done_.immediates.contains(form);
    }
    return is_there;
  }

  /// Whether the line table has the column of a token, or of a later one on its line. That fixes the width of all
  /// before.
  bool is_noted_from(std::uint32_t token) const {
    const SourcePoint start = statement_.tokens[std::min<std::size_t>(token, statement_.tokens.size() - 1)].start;
    const auto noted = done_.points.lower_bound(start);
    return noted != done_.points.end() && noted->line == start.line;
  }

  bool has_access(const std::string& member) const {
    return std::ranges::any_of(done_.accesses,
                               [&](const auto& names) { return std::ranges::count(names, member) != 0; });
  }

  /// In `a->b->c`, `b` is loaded too.
  bool has_each_hop(const Syntax& member) const {
    const Syntax& before = member.operands.front();
    if (before.kind != Syntax::Kind::member) return true;
    const bool is_followed = statement_.tokens[member.end - 2].is("->");
    return (!is_followed || done_.pointers.contains(before.text)) && has_each_hop(before);
  }

  bool has_type(const Syntax& declaration) const {
    return std::ranges::any_of(locals_.variables, [&](const Variable& variable) {
      const std::string type = variable.type().name();
      const std::vector<std::string_view> words = split(type, " *[]()");
      return variable.name == declaration.text && std::ranges::all_of(words, [&](std::string_view word) {
               return statement_.has(word) || (word == "int" && words.size() > 1);
             });
    });
  }

  /// `<` and `<=` start in one column, so only a later column tells them apart.
  bool has_operator(const Syntax& binary) const {
    return is_noted_from(binary.operands.front().end + (contains_any(binary.text, "<>") ? 1 : 0));
  }

  bool has_call(const Syntax& call) {
    if (call.text.empty()) return false;
    return std::ranges::any_of(done_.calls, [&](const CompiledCall& compiled) {
      return compiled.callee == call.text && compiled.instruction != none &&
             code_.values().reaches(compiled.instruction) && has_arguments(call, compiled);
    });
  }

  const Locals* locals_of(const CompiledCall& call) const {
    OpenImage& image = code_.image();
    if (call.copy != none) return image.locals(code_.entry(), call.copy).value_or(nullptr);
    const Instruction& instruction = code_.flow().instructions[call.instruction];
    // A clone may take other arguments than its function does.
    if (instruction.callee != call.callee) return nullptr;
    OpenImage& home = instruction.import.empty() || image.kernel() == nullptr ? image : *image.kernel();
    const auto address =
        instruction.import.empty() ? instruction.decoded.target : home.symbols().address_of(instruction.import);
    const auto entry = address ? home.locate(*address) : fail(Error());
    return entry && entry->real != none ? home.locals(*entry, entry->real).value_or(nullptr) : nullptr;
  }

  bool has_arguments(const Syntax& call, const CompiledCall& compiled) {
    const Locals* callee = locals_of(compiled);
    if (callee == nullptr || parameters_of(*callee).size() != call.operands.size()) return false;
    const auto registers = code_.image().arch->argument_registers;
    std::size_t number = 0;
    for (const Variable* parameter : parameters_of(*callee)) {
      const auto value = compiled.copy != none ? code_.names().value_of(*parameter, compiled.instruction)
                         : number < registers.size()
                             ? std::optional(code_.values().in_register(compiled.instruction, registers[number]))
                             : std::nullopt;
      if (!is_argument(call.operands[number++], value, compiled.instruction)) return false;
    }
    return true;
  }

  bool is_argument(const Syntax& argument, std::optional<SymbolicValue> value, std::uint32_t instruction) {
    if (const auto number = constants_.value_of(argument, statement_.tokens))
      return value && value->is_constant() &&
             static_cast<std::int32_t>(value->offset) == static_cast<std::int32_t>(*number);
    if (argument.kind == Syntax::Kind::call) return has_call(argument);
    if (!value) return false;
    const std::string text = without_spaces(spelling(argument.in(statement_.tokens)));
    return std::ranges::any_of(code_.names().names_of(instruction, *value), [&](const ValueName& name) {
      return without_spaces(name.whole) == text || (name.is_exact && without_spaces(name.text) == text);
    });
  }

  MappedFunction& code_;
  const SourceConstants& constants_;
  const Locals& locals_;
  const Statement& statement_;
  const StatementCode& done_;
  std::set<std::int64_t> explained_;
};

}  // namespace

std::vector<const Variable*> parameters_of(const Locals& locals) {
  std::vector<const Variable*> parameters;
  for (const Variable& variable : locals.variables) {
    if (variable.is_parameter) parameters.push_back(&variable);
  }
  std::ranges::sort(parameters, {}, &Variable::order);
  return parameters;
}

std::vector<std::uint32_t> witnessed_lines(MappedFunction& code, std::uint32_t scope, const SourceGraph& source) {
  const auto locals = code.image().locals(code.entry(), scope);
  if (!locals) return {};
  const SourceConstants constants(code.image(), code.unit());
  std::map<std::uint32_t, StatementCode> compiled = CodeCollector(code, scope, source).collect();
  std::set<std::uint32_t> lines, doubtful;
  for (std::uint32_t index = SourceGraph::header + 1; index < source.size(); ++index) {
    const Statement& statement = source[index];
    const bool holds = statement.kind == Statement::Kind::end ||
                       StatementWitness(code, constants, **locals, statement, compiled[index]).bears_out();
    lines.insert(compiled[index].lines.begin(), compiled[index].lines.end());
    for (std::uint32_t line = statement.first.line; !holds && line <= statement.last.line; ++line)
      doubtful.insert(line);
  }
  std::vector<std::uint32_t> witnessed;
  std::ranges::set_difference(lines, doubtful, std::back_inserter(witnessed));
  return witnessed;
}

}  // namespace probeline
