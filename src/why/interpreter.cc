#include "why/interpreter.h"

#include <algorithm>

#include "base/errno_names.h"
#include "base/text.h"
#include "why/c_arithmetic.h"
#include "why/path_objects.h"

namespace probeline {
namespace {

using SyntaxKind = Syntax::Kind;

constexpr int deepest_expansion = 12;
constexpr std::size_t most_outcomes = 64;
constexpr std::size_t most_evaluations = 300'000;  ///< For one call. That takes some tenths of a second.

bool is_operator(const Syntax& syntax, std::string_view sign) {
  return (syntax.kind == SyntaxKind::unary || syntax.kind == SyntaxKind::binary) && syntax.text == sign;
}

TypedValue truth_value(std::optional<bool> truth) {
  return int_value(truth ? std::optional<std::int64_t>(*truth ? 1 : 0) : std::nullopt);
}

class Interpreter {
 public:
  /// `choices` settle what the values do not, in their order. Further ones are added as false.
  Interpreter(CallEvidence& evidence, ScopeText& text, const StatementRun& run, SourceVariables variables,
              std::vector<bool>* choices, int depth = 0)
      : evidence_(evidence),
        text_(text),
        run_(run),
        statement_(text.source[run.statement]),
        objects_(evidence),
        variables_(std::move(variables)),
        choices_(choices),
        tokens_(statement_.tokens),
        depth_(depth) {
    pass_calls_up_to(run.between_calls.first);
  }

  /// One for each statement that can follow, given the choices.
  std::vector<StatementOutcome> run() {
    const StatementIds next = execute();
    const auto is_left_over = [&](const Landmark* landmark) {
      const std::string_view name = name_in(*landmark);
      return !landmark->is_optional && !name.empty() && statement_.has(name) && !used_.contains(landmark);
    };
    std::vector<StatementOutcome> outcomes;
    if (!is_feasible_ || std::ranges::any_of(run_.landmarks, is_left_over)) return outcomes;
    for (const std::uint32_t statement : next) outcomes.push_back({statement, variables_, shown_, doubts_});
    return outcomes;
  }

 private:
  // Statements.

  StatementIds execute() {
    const Syntax& syntax = text_.syntax_of(run_.statement);
    const StatementIds& next = statement_.next;
    if (statement_.kind == Statement::Kind::selector) return cases_for(evaluate(syntax));
    if (statement_.kind == Statement::Kind::loop_macro) {
      // It moves its cursors, which are among its arguments.
      for (const Syntax& argument : syntax.operands) forget(argument);
      use_landmarks_named_in(tokens_);
      return next;
    }
    if (statement_.kind == Statement::Kind::condition && next.size() == 2) {
      const auto truth = truth_of(syntax);
      if (operand_ != nullptr && operand_ != &without_hints(syntax)) shown_.operand = spelling(operand_->in(tokens_));
      return truth ? StatementIds{next[*truth ? 0 : 1]} : next;
    }
    TypedValue value = evaluate(syntax);
    // A macro may return, and what it returns is not known.
    if (statement_.kind != Statement::Kind::return_) value = {{.provenance = here(Provenance::Kind::other)}};
    if (std::ranges::count(next, SourceGraph::outside) != 0)
      variables_[result_variable] = settled(converted(value, text_.locals.function.type()), true);
    return next;
  }

  StatementIds cases_for(const TypedValue& selector) {
    StatementIds cases, otherwise;
    doubts_.needs_test = !selector.is_foreseeable;
    doubts_.is_guessed = !selector.known.number();
    for (const std::uint32_t next : statement_.next) {
      const Statement& label = text_.source[next];
      const bool is_own_case = label.kind == Statement::Kind::label && text_.encloses(run_.statement, next) &&
                               !label.tokens.front().is("default");
      const auto matches = is_own_case ? is_case_for(label.tokens, selector) : std::nullopt;
      if (matches == true) return {next};
      if (!matches) (is_own_case ? cases : otherwise).push_back(next);
    }
    std::ranges::copy(otherwise, std::back_inserter(cases));
    return cases;
  }

  std::optional<bool> is_case_for(Tokens label, const TypedValue& selector) {
    if (label.size() < 3 || !label.front().is("case")) return std::nullopt;
    const Tokens values = label.subspan(1, label.size() - 2);
    const auto dots = static_cast<std::size_t>(std::ranges::find(values, "...", &Token::text) - values.begin());
    const auto holds = [&](std::string_view sign, Tokens bound) {
      const auto [known, is_new] = evidence_.expansions.try_emplace(bound.data());
      if (is_new) known->second = {{bound.begin(), bound.end()}, parse_expression(bound)};
      return apply_operator(sign, selector, evaluate_aside(*known->second));
    };
    if (dots == values.size()) return holds("==", values).known.truth();
    return apply_operator("&", holds(">=", values.first(dots)), holds("<=", values.subspan(dots + 1))).known.truth();
  }

  // Truth.

  /// Nothing inside a macro, whose own tests are not the source's to choose.
  std::optional<bool> choose() {
    if (choices_ == nullptr || depth_ != 0) return std::nullopt;
    if (choices_made_ == choices_->size()) choices_->push_back(false);
    return (*choices_)[choices_made_++];
  }

  static const Syntax& without_hints(const Syntax& syntax) {
    return passes_truth_on(syntax) ? without_hints(syntax.operands.front()) : syntax;
  }

  std::optional<bool> truth_of(const Syntax& syntax) {
    if (passes_truth_on(syntax)) {
      use_landmarks_named_in(syntax.in(tokens_).first(1));
      for (const Syntax& other : std::span(syntax.operands).subspan(1)) use_landmarks_named_in(other.in(tokens_));
      return truth_of(syntax.operands.front());
    }
    std::optional<bool> truth;
    if (is_operator(syntax, "!")) {
      if (const auto inner = truth_of(syntax.operands.front())) truth = !*inner;
    } else if (is_operator(syntax, "||") || is_operator(syntax, "&&")) {
      const bool settles = syntax.text == "||";
      const auto first = truth_of(syntax.operands[0]);
      doubtful_operands_ += first ? 0 : 1;
      const auto second = first == settles ? first : truth_of(syntax.operands[1]);
      doubtful_operands_ -= first ? 0 : 1;
      if (second == settles) return settles;
      truth = first ? second : std::nullopt;
    } else {
      if (depth_ == 0) shown_.compared.clear();
      const TypedValue value = evaluate(syntax);
      doubts_.needs_test |= depth_ == 0 && !value.is_foreseeable && !value.is_constant;
      doubts_.is_guessed |= depth_ == 0 && !value.known.truth();
      doubts_.tests_unread_memory |= value.is_unread && !value.known.truth() && doubtful_operands_ == 0;
      truth = value.known.truth() ? value.known.truth() : choose();
      if (truth && !value.known.truth()) learn_from(syntax, *truth);
    }
    if (depth_ == 0) operand_ = &syntax;
    return truth;
  }

  void learn_from(const Syntax& test, bool truth) {
    const bool is_equality = is_operator(test, truth ? "==" : "!=");
    const std::uint32_t variable = variable_in(is_equality ? test.operands[0] : test);
    if (variable == none || (!is_equality && truth)) return;
    const bool has_plain_side = is_equality && test.operands[1].kind != SyntaxKind::call;
    const TypedValue equal = !is_equality ? int_value(0) : has_plain_side ? evaluate(test.operands[1]) : TypedValue();
    SourceValue& value = variables_[variable];
    value.known = value.known.with(converted(equal, text_.locals.variables[variable].type()).known);
    value.is_foreseeable = true;
    if (value.is_unwanted && evidence_.is_wanted(value.known)) is_feasible_ = false;
  }

  // Variables.

  Provenance here(Provenance::Kind kind, std::size_t number = 0) const { return {kind, run_.statement, number}; }

  std::uint32_t variable_in(const Syntax& syntax) const {
    const bool names_one = syntax.kind == SyntaxKind::name || syntax.kind == SyntaxKind::declaration;
    return names_one ? text_.variable_named(syntax.text, run_.statement) : none;
  }

  void forget(const Syntax& object) {
    const bool is_part = object.kind == SyntaxKind::member && tokens_[object.end - 2].is(".");
    if (const std::uint32_t variable = variable_in(object); variable != none) variables_.erase(variable);
    if (is_part) forget(object.operands.front());
  }

  /// A value that may become the result is either the wanted one or not, from here on.
  SourceValue settled(const TypedValue& typed, bool may_become_result) {
    SourceValue value = typed;
    value.is_foreseeable |= typed.is_constant;
    const bool has_source = value.provenance.kind != Provenance::Kind::none;
    if (!has_source)
      value.provenance = here(typed.is_constant ? Provenance::Kind::constant : Provenance::Kind::computed);
    const bool may_be_wanted = may_become_result && !value.is_unwanted && !value.known.number(32) &&
                               !value.known.contradicts(KnownBits::of(evidence_.wanted, low_mask(32))) &&
                               (has_source || evidence_.may_be_computed);
    if (may_be_wanted) {
      if (value.provenance.kind == Provenance::Kind::constant) value.provenance.kind = Provenance::Kind::other;
      if (choose().value_or(false)) value.known = converted({{KnownBits::of(evidence_.wanted)}}, typed.type).known;
    }
    if (!evidence_.is_wanted(value.known)) value.provenance = {};
    value.is_unwanted = (value.is_unwanted || may_become_result) && !value.known.number(32) && choices_ != nullptr;
    return value;
  }

  TypedValue assign(const Syntax& target, const TypedValue& value) {
    const std::uint32_t variable = variable_in(target);
    if (variable != none && depth_ == 0) {
      TypedValue stored = converted(value, text_.locals.variables[variable].type());
      static_cast<SourceValue&>(stored) = variables_[variable] = settled(stored, text_.may_carry_result(target.text));
      return stored;
    }
    forget(target);
    if (variable != none || target.kind == SyntaxKind::declaration) return value;
    evaluate_aside(target);
    const auto earlier = variables_.find(stored_variable);
    if (evidence_.is_wanted(value.known)) {
      variables_[stored_variable] = settled(value, true);
    } else if (earlier != variables_.end() &&
               text_.target_of(earlier->second.provenance.statement) == text_.target_of(run_.statement)) {
      variables_.erase(earlier);
    }
    return value;
  }

  /// Positions at which the debug information has the value that a variable has in this statement.
  std::vector<std::size_t> positions_for(std::uint32_t variable) const {
    constexpr std::size_t most_tried = 3;
    std::vector<std::size_t> positions;
    if (text_.assigns(run_.statement, variable)) return positions;
    for (const Landmark* landmark : run_.landmarks) {
      if (positions.size() < most_tried) positions.push_back(landmark->position);
    }
    const auto [first, end] = run_.between_landmarks;
    const bool has_one_place = !text_.locals.variables[variable].locations().is_list;
    if (first != end && (has_one_place || (run_.may_read_locations && text_.is_assigned_once(variable))))
      positions.insert(positions.end(), {std::min(end, evidence_.path.instructions.size() - 1), end - 1});
    return positions;
  }

  TypedValue read_variable(std::uint32_t index) {
    const Variable& variable = text_.locals.variables[index];
    TypedValue value{variables_.contains(index) ? variables_.at(index) : SourceValue(), variable.type()};
    const bool needs_place = !value.type.is_scalar() || statement_.takes_address_of(variable.name);
    for (const std::size_t position : positions_for(index)) {
      if (value.known.number() && (!needs_place || value.place)) break;
      const auto fetch = objects_.place_of(variable, position);
      if (!fetch) continue;
      value.known = value.known.with(objects_.read(*fetch).known);
      // What lies in memory can change through a pointer.
      if (fetch->storage.front().kind == Piece::Kind::value && value.known.mask != 0) variables_[index] = value;
      if (!value.place) value.place = fetch;
    }
    if (value.is_unwanted && evidence_.is_wanted(value.known)) is_feasible_ = false;
    return value;
  }

  TypedValue evaluate_name(const Syntax& syntax) {
    const std::string& name = syntax.text;
    if (const std::uint32_t variable = variable_in(syntax); variable != none) return read_variable(variable);
    const bool is_upper_case = std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
    TypedValue value;
    if (is_one_of(name, "NULL false true")) {
      value = int_value(name == "true" ? 1 : 0);
    } else if (const auto number = is_upper_case ? errno_by_name(name) : std::nullopt) {
      value = int_value(*number);
    } else if (const auto& expansion = expansion_of(syntax); expansion && expansion->syntax.text != name) {
      return evaluate_aside(*expansion);
    } else if (const auto enumerator = objects_.declarations.enumerator(name)) {
      value = literal_value({SyntaxKind::number, "0", *enumerator});
    } else if (is_upper_case && name.starts_with('E')) {
      value.provenance = here(Provenance::Kind::other);  // It may be another name for the error.
    }
    value.is_constant = value.known.number().has_value();
    return value;
  }

  // Calls.

  std::string_view name_in(const Landmark& landmark) const {
    return landmark.child != none ? text_.name_of(landmark.child) : landmark.is_call ? landmark.callee : "";
  }

  /// Memory is read between two calls, since each may change it.
  void pass_calls_up_to(std::size_t position) {
    objects_.window = {std::max(objects_.window.first, position), run_.between_calls.end};
    for (const Landmark* landmark : run_.landmarks) {
      if (landmark->is_call && landmark->position >= objects_.window.first)
        objects_.window.end = std::min(objects_.window.end, landmark->position);
    }
  }

  void use_landmarks_named_in(Tokens tokens) {
    for (const Landmark* landmark : run_.landmarks) {
      if (std::ranges::count(tokens, name_in(*landmark), &Token::text) != 0) used_.insert(landmark);
    }
  }

  const std::optional<ParsedExpression>& expansion_of(const Syntax& use) {
    const auto [known, is_new] = evidence_.expansions.try_emplace(&use);
    if (!is_new || depth_ == deepest_expansion) return known->second;
    std::optional<std::vector<Tokens>> arguments;
    if (use.kind == SyntaxKind::call) arguments.emplace();
    for (const Syntax& operand : use.operands) arguments->push_back(with_parentheses(operand));
    return known->second = text_.code.image().sources().macros_of(evidence_.macros_file).expand(use.text, arguments);
  }

  Tokens with_parentheses(const Syntax& argument) const {
    std::size_t first = argument.first, end = argument.end;
    while (first > 1 && end < tokens_.size() && tokens_[first - 1].is("(") && tokens_[end].is(")") &&
           !tokens_[first - 2].is_word())
      --first, ++end;
    return tokens_.subspan(first, end - first);
  }

  std::optional<TypedValue> evaluate_built_in(const Syntax& call, const std::vector<TypedValue>& arguments) {
    const std::string& name = call.text;
    if (arguments.empty()) return std::nullopt;
    const TypedValue& first = arguments.front();
    if (is_one_of(name, "READ_ONCE data_race rcu_dereference rcu_access_pointer")) return first;
    if (name == "PTR_ERR") return converted(first, integer_type(8, true));
    if (name == "ERR_PTR" || name == "ERR_CAST") return converted(first, Type().pointer());
    if (is_one_of(name, "IS_ERR IS_ERR_VALUE IS_ERR_OR_NULL PTR_ERR_OR_ZERO")) {
      TypedValue is_error = apply_operator(">=", converted(first, integer_type(8, false)), int_value(-largest_errno));
      is_error.is_foreseeable = first.is_foreseeable;
      if (name == "IS_ERR_OR_NULL" && first.known.number() == 0) is_error.known = KnownBits::of(1);
      if (name != "PTR_ERR_OR_ZERO") return is_error;
      return is_error.known.truth() == false ? int_value(0) : converted(first, integer_type(4, true));
    }
    if (is_one_of(name, "get_user __get_user unsafe_get_user")) forget(call.operands.front());
    if (name == "test_bit" && arguments.size() == 2 && first.known.number()) {
      const TypedValue byte = objects_.dereference(apply_operator(
          "+", converted(arguments[1], integer_type(1, false).pointer()), apply_operator("/", first, int_value(8))));
      return apply_operator("&", apply_operator(">>", byte, apply_operator("&", first, int_value(7))), int_value(1));
    }
    if (!is_one_of(name, "min max min_t max_t") || arguments.size() < 2) return std::nullopt;
    const Type type = arguments.size() == 2 ? first.type : type_named(spelling(call.operands[0].in(tokens_)), 0);
    const TypedValue a = converted(arguments.end()[-2], type), b = converted(arguments.back(), type);
    const auto is_less = apply_operator("<", a, b).known.truth();
    return !is_less ? TypedValue() : *is_less == name.starts_with("min") ? a : b;
  }

  TypedValue result_of_call(const Landmark& call, const std::vector<TypedValue>& arguments) {
    const ValueId id =
        evidence_.values.in(call.position + 1, static_cast<Location>(text_.code.image().arch->return_register));
    const unsigned bits = evidence_.values[id].used_bits == 0 ? 32 : evidence_.values[id].used_bits;
    TypedValue result = converted({{evidence_.values[id].known}}, integer_type(bits / 8, bits >= 32));
    if (evidence_.may_be_computed || evidence_.is_wanted(result.known))
      result.provenance = here(Provenance::Kind::call, call.position);
    used_.insert(&call);
    pass_calls_up_to(call.position + 1);
    for (const TypedValue& argument : arguments) {
      if (evidence_.passed_through == call.position && evidence_.is_wanted(argument.known)) return argument;
    }
    return result;
  }

  /// Only if the values settle each test in it.
  TypedValue result_of_helper(ScopeText& helper, const std::vector<TypedValue>& arguments) {
    constexpr int most_statements = 48;
    const std::vector<std::uint32_t> parameters = helper.parameters();
    SourceVariables variables;
    for (std::size_t index = 0; index < arguments.size() && parameters.size() == arguments.size(); ++index)
      variables[parameters[index]] = {
          converted(arguments[index], helper.locals.variables[parameters[index]].type()).known};
    StatementRun run{
        .statement = SourceGraph::header, .between_calls = objects_.window, .helper_depth = run_.helper_depth + 1};
    for (int count = 0; count < most_statements && run.statement != SourceGraph::outside; ++count) {
      auto outcomes = Interpreter(evidence_, helper, run, std::move(variables), nullptr).run();
      if (outcomes.size() != 1) return {{}, helper.locals.function.type()};
      run.statement = outcomes.front().next;
      variables = std::move(outcomes.front().variables);
    }
    return {{variables[result_variable].known}, helper.locals.function.type()};
  }

  TypedValue result_of_inlined(const Syntax& call, std::uint32_t scope, const std::vector<TypedValue>& arguments) {
    constexpr int deepest_helper = 4;
    std::vector<const Landmark*> inside;
    std::ranges::copy_if(run_.landmarks, std::back_inserter(inside), [&](const Landmark* landmark) {
      return landmark->child != none && name_in(*landmark) == text_.name_of(scope);
    });
    if (!inside.empty()) scope = inside.back()->child;
    const auto last_call =
        std::find_if(inside.rbegin(), inside.rend(), [](const Landmark* one) { return one->is_call; });
    ScopeText* helper =
        last_call == inside.rend() && run_.helper_depth < deepest_helper ? evidence_.text_of(scope) : nullptr;
    TypedValue result = helper != nullptr ? result_of_helper(*helper, arguments) : TypedValue();
    if (const auto locals = text_.code.image().locals(text_.code.entry(), scope))
      result.type = (*locals)->function.type();
    if (last_call != inside.rend()) pass_calls_up_to((*last_call)->position + 1);
    result.is_foreseeable = !inside.empty();
    if (choices_ == nullptr) return result;
    const auto is_foreseen = [](const TypedValue& argument) {
      return argument.is_foreseeable && !argument.is_constant;
    };
    doubts_.skips_inlined_code |= inside.empty() && depth_ == 0 && run_.code != nullptr &&
                                  run_.code->has_landmark(scope) && std::ranges::none_of(arguments, is_foreseen);

    const auto provenance_for = [&](bool stores_it) {
      InlinedCall inlined{scope, run_.between_landmarks, {}, stores_it};
      for (const TypedValue& argument : arguments) inlined.arguments.push_back(settled(argument, false));
      std::vector<InlinedCall>& all = evidence_.inlined_calls;
      const auto number = static_cast<std::size_t>(std::ranges::find(all, inlined) - all.begin());
      if (number == all.size()) all.push_back(std::move(inlined));
      return here(Provenance::Kind::inlined_call, number);
    };
    result.provenance = provenance_for(false);
    for (const Syntax& argument : call.operands) {
      const bool passes_place = argument.is_address() && variable_in(argument.operands.front()) != none;
      if (passes_place)
        assign(argument.operands.front(), {{.provenance = provenance_for(true), .is_foreseeable = true}});
    }
    return result;
  }

  TypedValue evaluate_call(const Syntax& call) {
    // The compiler may have found out where an indirect call goes.
    const bool is_indirect = call.text.empty() || text_.variable_named(call.text, run_.statement) != none;
    const auto is_it = [&](const Landmark* landmark) {
      return landmark->is_call && landmark->child == none && (depth_ != 0 || !used_.contains(landmark)) &&
             (is_indirect ? !statement_.has(landmark->callee) : landmark->callee == call.text);
    };
    const std::uint32_t inlined = text_.inlined_in(run_.statement, is_indirect ? "" : call.text);
    const bool is_function = inlined != none || is_indirect || std::ranges::any_of(run_.landmarks, is_it) ||
                             (run_.code != nullptr && run_.code->is_called(call.text));
    std::vector<TypedValue> arguments;
    for (const Syntax& operand : call.operands) arguments.push_back(evaluate(operand));

    if (const auto found = std::ranges::find_if(run_.landmarks, is_it); found != run_.landmarks.end())
      return result_of_call(**found, arguments);
    for (const Landmark* landmark : run_.landmarks) {
      if (landmark->child != none && name_in(*landmark) == call.text) used_.insert(landmark);
    }
    if (auto built_in = evaluate_built_in(call, arguments)) return std::move(*built_in);
    if (inlined != none) return result_of_inlined(call, inlined, arguments);
    const bool has_merged_copy =
        std::ranges::any_of(run_.landmarks, [&](const Landmark* landmark) { return name_in(*landmark) == call.text; });
    if (is_function && !has_merged_copy && !is_indirect && depth_ == 0) is_feasible_ = false;

    TypedValue result;
    if (const auto& expansion = is_function ? no_expansion_ : expansion_of(call)) {
      result = evaluate_aside(*expansion);
    } else if (const std::uint32_t copy = is_function ? none : evidence_.copy_of(call.text); copy != none) {
      // Nothing is left of this call. Another copy of the function has its source and its types.
      if (ScopeText* helper = run_.helper_depth < 2 ? evidence_.text_of(copy) : nullptr)
        result = result_of_helper(*helper, arguments);
    }
    if (result.known.number()) return result;
    objects_.window.end = run_.between_calls.end;
    result.is_foreseeable = !run_.landmarks.empty();
    // Clang may leave no trace of a function whose tests it has joined with the caller's.
    const bool may_be_returned =
        statement_.kind == Statement::Kind::return_ || text_.may_carry_result(text_.target_of(run_.statement));
    if (result.provenance.kind == Provenance::Kind::none &&
        (!run_.landmarks.empty() || evidence_.may_be_computed ||
         (may_be_returned && !is_indirect && evidence_.names_error(call.text))))
      result.provenance = here(Provenance::Kind::other);
    return result;
  }

  // Expressions.

  Type type_named(const std::string& name, std::uint64_t stars) const {
    Type type = name == "typeof" ? Type() : objects_.declarations.type_spelled(name).value_or(Type());
    for (; stars != 0; --stars) type = type.pointer();
    return type;
  }

  /// Without choices, and without a note of what it reads.
  TypedValue evaluate_aside(const Syntax& syntax) {
    ++depth_;
    TypedValue value = evaluate(syntax);
    --depth_;
    return value;
  }

  TypedValue evaluate_aside(const ParsedExpression& expression) {
    const Tokens outer = std::exchange(tokens_, expression.tokens);
    TypedValue value = evaluate_aside(expression.syntax);
    tokens_ = outer;
    return value;
  }

  TypedValue size_of(const Syntax& syntax) {
    Type type = syntax.operands.empty() ? type_named(syntax.text, syntax.number) : Type();
    if (!syntax.operands.empty()) {
      const Syntax& operand = syntax.operands.front();
      const TypedValue value = evaluate_aside(operand);
      type = value.place ? value.place->type : value.type;
      if (operand.kind == SyntaxKind::name && type.size() == 0) type = type_named(operand.text, 0);
      // An array that has no place here reads as a pointer.
      if (const std::uint32_t variable = variable_in(operand); variable != none)
        type = text_.locals.variables[variable].type();
    }
    return {{type.size() != 0 ? KnownBits::of(type.size()) : KnownBits()}, integer_type(8, false), true};
  }

  TypedValue evaluate_unary(const Syntax& syntax) {
    const Syntax& operand = syntax.operands.front();
    if (syntax.text == "*") return objects_.dereference(evaluate_part(operand));
    if (syntax.text == "&") {
      const TypedValue object = evaluate_part(operand);
      forget(operand);
      return {PathObjects::address_of(object.place), (object.place ? object.place->type : object.type).pointer()};
    }
    const TypedValue value = evaluate(operand);
    if (syntax.text == "++" || syntax.text == "--") {
      const bool comes_first = syntax.first != operand.first;
      const TypedValue counted = assign(operand, apply_operator(syntax.text.substr(1), value, int_value(1)));
      return comes_first ? counted : value;
    }
    TypedValue other = int_value(syntax.text == "~" ? -1 : 0);
    other.is_constant = true;
    TypedValue result = apply_operator(syntax.text == "~" ? "^" : syntax.text, other, value);
    if (!value.known.number()) result.provenance = value.provenance;
    return result;
  }

  TypedValue evaluate_binary(const Syntax& syntax) {
    const TypedValue left = evaluate(syntax.operands[0]);
    const TypedValue right = evaluate(syntax.operands[1]);
    if (syntax.text == ",") return right;
    if (depth_ == 0 && is_comparison(syntax.text) && left.known.number() && right.known.number())
      shown_.compared = {{left.known.value, left.type}, {right.known.value, right.type}};
    return apply_operator(syntax.text, left, right);
  }

  TypedValue evaluate_conditional(const Syntax& syntax) {
    const std::vector<Syntax>& parts = syntax.operands;
    TypedValue value;
    std::optional<bool> truth;
    if (parts.size() == 2) {
      static_cast<SourceValue&>(value) = settled(value = evaluate(parts[0]), depth_ == 0);
      truth = value.known.truth() ? value.known.truth() : choose();
    } else {
      truth = truth_of(parts[0]);
      if (truth == true) value = evaluate(parts[1]);
    }
    if (!truth) return {};
    if (!*truth) value = evaluate(parts.back());
    if (depth_ == 0) shown_.operand = spelling(parts[0].in(tokens_));
    value.is_foreseeable = true;
    return value;
  }

  /// A part of an object, which is shown only as a whole.
  TypedValue evaluate_part(const Syntax& syntax) {
    return is_object(syntax) ? evaluate_unnoted(syntax) : evaluate(syntax);
  }

  TypedValue evaluate(const Syntax& syntax) {
    TypedValue value = evaluate_unnoted(syntax);
    if (depth_ == 0 && is_object(syntax) && !value.is_constant && value.known.number() && value.type.is_scalar())
      shown_.objects.try_emplace(spelling(syntax.in(tokens_)), value.known.value, value.type);
    return value;
  }

  TypedValue evaluate_unnoted(const Syntax& syntax) {
    evidence_.is_exhausted |= ++evidence_.evaluations > most_evaluations;
    if (evidence_.is_exhausted) return {};
    if (passes_truth_on(syntax) || is_operator(syntax, "!") || is_operator(syntax, "||") || is_operator(syntax, "&&")) {
      TypedValue value = truth_value(truth_of(syntax));
      value.is_foreseeable = true;
      return value;
    }
    const std::vector<Syntax>& operands = syntax.operands;
    switch (syntax.kind) {
      case SyntaxKind::name:
        return evaluate_name(syntax);
      case SyntaxKind::number:
        return literal_value(syntax);
      case SyntaxKind::member:
        return objects_.member_in(evaluate_part(operands[0]), syntax.text);
      case SyntaxKind::index:
        return objects_.dereference(apply_operator("+", evaluate_part(operands[0]), evaluate(operands[1])));
      case SyntaxKind::unary:
        return evaluate_unary(syntax);
      case SyntaxKind::binary:
        return evaluate_binary(syntax);
      case SyntaxKind::conditional:
        return evaluate_conditional(syntax);
      case SyntaxKind::size_of:
        return size_of(syntax);
      case SyntaxKind::call:
        return evaluate_call(syntax);
      case SyntaxKind::cast: {
        const Type type = type_named(syntax.text, syntax.number);
        TypedValue value = converted(evaluate(operands[0]), type);
        if (!type.is_scalar() && !evidence_.is_wanted(value.known)) value.known = {};
        return value;
      }
      case SyntaxKind::assignment: {
        const TypedValue value = evaluate(operands[1]);
        const std::string_view sign = std::string_view(syntax.text).substr(0, syntax.text.size() - 1);
        return assign(operands[0], sign.empty() ? value : apply_operator(sign, evaluate_aside(operands[0]), value));
      }
      case SyntaxKind::declaration:
        return operands.empty() ? TypedValue() : assign(syntax, evaluate(operands[0]));
      case SyntaxKind::declarations:
        for (const Syntax& declaration : operands) evaluate(declaration);
        return {};
      default:
        use_landmarks_named_in(syntax.in(tokens_));
        objects_.window.end = run_.between_calls.end;
        return {};
    }
  }

  CallEvidence& evidence_;
  ScopeText& text_;
  const StatementRun& run_;
  const Statement& statement_;
  PathObjects objects_;
  SourceVariables variables_;
  std::vector<bool>* choices_;
  std::size_t choices_made_ = 0;
  Tokens tokens_;              ///< Those that the current syntax was parsed from.
  int depth_;                  ///< Of macros.
  int doubtful_operands_ = 0;  ///< How many `&&` and `||` around the current syntax may not have come to it.
  std::set<const Landmark*> used_;
  const Syntax* operand_ = nullptr;
  StatementValues shown_;
  bool is_feasible_ = true;
  Doubts doubts_;
  const std::optional<ParsedExpression> no_expansion_;
};

}  // namespace

std::vector<StatementOutcome> run_statement(CallEvidence& evidence, ScopeText& text, const StatementRun& run,
                                            const SourceVariables& variables) {
  std::vector<StatementOutcome> outcomes;
  std::vector<bool> choices;
  for (std::size_t count = 0; count == 0 || !choices.empty(); ++count) {
    evidence.is_exhausted |= count == most_outcomes || ++evidence.evaluations > most_evaluations;
    if (evidence.is_exhausted) break;
    std::ranges::move(Interpreter(evidence, text, run, variables, &choices).run(), std::back_inserter(outcomes));
    while (!choices.empty() && choices.back()) choices.pop_back();
    if (!choices.empty()) choices.back() = true;
  }
  return outcomes;
}

StatementIds successors_given(CallEvidence& evidence, ScopeText& text, std::uint32_t statement,
                              const SourceVariables& variables) {
  StatementIds next;
  const StatementRun run{statement};
  for (const StatementOutcome& outcome : Interpreter(evidence, text, run, variables, nullptr).run())
    next.push_back(outcome.next);
  return next;
}

}  // namespace probeline
