// tracefs's own syntax for arguments, so that a spec means the same to --add and --trace.
#include "base/text.h"
#include "dwarf/variables.h"
#include "image/runtimes.h"
#include "values/reading.h"
#include "values/renderings.h"
#include "variables/site_variables.h"

namespace probeline {
namespace {

struct RawOperand {
  Expression expression;
  bool is_in_memory = false;  ///< Then the expression is its address.

  Expression word() const { return is_in_memory ? load(expression, 8) : expression; }
};

Result<RawOperand> parse_special(std::string_view text, const Arch& arch, const ResolvedSite& site) {
  const Expression stack = read_register(arch.stack_pointer);
  if (text == "$retval") return RawOperand{read_register(arch.return_register)};
  if (text == "$stack") return RawOperand{stack};
  if (std::string_view rest = text; consume(rest, "$stack") && parse_decimal(rest))
    return RawOperand{plus(stack, *parse_decimal(rest) * 8), true};
  const std::uint64_t number = text.starts_with("$arg") ? parse_decimal(text.substr(4)).value_or(0) : 0;
  if (number == 0 || number > arch.argument_registers.size())
    return fail(ErrorKind::invalid, "A live trace cannot read '{}'.", text);
  if (!site.position.is_at_entry()) return fail(ErrorKind::invalid, "{} is there only at a function's entry.", text);
  return RawOperand{read_register(arch.argument_registers[number - 1])};
}

Result<RawOperand> parse_operand(std::string_view text, OpenImage& image, const ResolvedSite& site) {
  const std::string_view whole = text;
  if (text.starts_with('$')) return parse_special(text, *image.arch, site);
  if (const auto number = text.starts_with('%') ? image.arch->register_number(text.substr(1)) : std::nullopt)
    return RawOperand{read_register(*number)};
  if (consume(text, "\\") && parse_signed(text))
    return RawOperand{constant(static_cast<std::uint64_t>(*parse_signed(text)))};
  if (consume(text, "@")) {
    if (const auto address = parse_number(text)) return RawOperand{constant(*address), true};
    const std::string_view name = before_any(text, "+-");
    const auto symbols = image.symbols().named(name);
    const auto offset = name == text ? 0 : parse_signed(text.substr(name.size()));
    if (symbols.size() != 1 || !offset)
      return fail(ErrorKind::not_found, "In '{}', {} is not one symbol of {}.", whole, name, image.name);
    return RawOperand{
        plus(TRY(static_address_in(image, symbols.front()->address)), static_cast<std::uint64_t>(*offset)), true};
  }
  std::string offset(before_any(text, "("));
  std::erase(offset, 'u');  // User memory is told by its address.
  if (!contains(text, "(") || !text.ends_with(')') || !parse_signed(offset))
    return fail(ErrorKind::invalid, "A live trace cannot read '{}'.", whole);
  text = text.substr(text.find('(') + 1);
  const RawOperand base = TRY(parse_operand(text.substr(0, text.size() - 1), image, site));
  return RawOperand{plus(base.word(), static_cast<std::uint64_t>(*parse_signed(offset))), true};
}

Result<Reading> plan_unnamed(OpenImage& image, const ResolvedSite& site, const Argument& argument) {
  if (argument.expression == "$comm") return Reading{.shape = Reading::Shape::comm};
  if (argument.expression == "$retval" && argument.type.empty()) return plan_return_value(image, site);
  const RawOperand operand = TRY(parse_operand(argument.expression, image, site));
  if (is_rendering(argument.type))
    return plan_reading(computed(integer_type(8, false), operand.word()), argument, &image);
  const std::string type = argument.type.empty()       ? "x64"
                           : argument.type.size() == 1 ? argument.type + "64"
                                                       : argument.type;
  Reading reading = TRY(plan_cast(operand.expression, type));
  if (operand.is_in_memory && reading.shape != Reading::Shape::text)
    reading = TRY(plan_cast(load(operand.expression, reading.size), type));
  reading.is_return_value = argument.expression == "$retval";
  reading.is_untyped = argument.type.empty();
  return reading;
}

}  // namespace

Reading plan_return_value(OpenImage& image, const ResolvedSite& site) {
  Reading reading = *plan_cast(read_register(image.arch->return_register), "x64");
  reading.is_untyped = true;
  const Position& position = site.position;
  const auto locals = image.locals(position, position.real);
  // Assembly has an entry without a type, and Go describes its results as parameters.
  if (locals && !is_go_function(image, *position.symbol) &&
      (position.real == none || position.unit->function_of(position.real).declaration.line != 0)) {
    const auto result = result_of((*locals)->function, *image.arch);
    if (!result) return missing_reading("", result.error());
    reading = *plan_reading(*result, {}, &image);
  }
  reading.is_return_value = true;
  return reading;
}

Result<Reading> plan_raw_reading(OpenImage& image, const ResolvedSite& site, const Argument& argument) {
  Reading reading = TRY(plan_unnamed(image, site, argument));
  reading.name = argument.name.empty() ? default_name(argument) : argument.name;
  return reading;
}

Reading plan_marker_operand(const MarkerOperand& operand, const Image& image) {
  const auto [kind, base, number] = operand.place;
  if (operand.variable)
    return *plan_cast(load(image_address(image, *operand.variable), plan_cast(constant(0), operand.type)->size),
                      operand.type);
  if (kind == Operand::Kind::other)
    return missing_reading("", make_error(ErrorKind::unsupported, "'{}' cannot be read", operand.text));
  if (kind == Operand::Kind::constant) return *plan_cast(constant(static_cast<std::uint64_t>(number)), operand.type);
  const Reading in_register = *plan_cast(read_register(base), operand.type);
  if (kind == Operand::Kind::in_register) return in_register;
  return *plan_cast(load(plus(read_register(base), static_cast<std::uint64_t>(number)), in_register.size),
                    operand.type);
}

}  // namespace probeline
