// tracefs's own syntax for arguments, so that a spec means the same to --add and --trace.
#include "base/text.h"
#include "dwarf/variables.h"
#include "resolve/machine_state.h"
#include "trace/reading.h"

namespace probeline {
namespace {

struct Operand {
  Expression expression;
  bool is_in_memory = false;  ///< Then the expression is its address.

  Expression word() const { return is_in_memory ? load(expression, 8) : expression; }
};

Result<Operand> parse_special(std::string_view text, const Arch& arch, const ResolvedSite& site) {
  const Expression stack = read_register(arch.stack_pointer);
  if (text == "$retval") return Operand{read_register(0)};
  if (text == "$stack") return Operand{stack};
  if (std::string_view rest = text; consume(rest, "$stack") && parse_decimal(rest))
    return Operand{plus(stack, *parse_decimal(rest) * 8), true};
  const std::uint64_t number = text.starts_with("$arg") ? parse_decimal(text.substr(4)).value_or(0) : 0;
  if (number == 0 || number > arch.argument_registers.size()) return fail(EINVAL, "--trace cannot read '{}'.", text);
  if (!site.position.is_at_entry()) return fail(EINVAL, "{} is there only at a function's entry.", text);
  return Operand{read_register(arch.argument_registers[number - 1])};
}

Result<Operand> parse_operand(std::string_view text, Resolver& resolver, const ResolvedSite& site) {
  const Image& image = resolver.image();
  const std::string_view whole = text;
  if (text.starts_with('$')) return parse_special(text, *image.arch, site);
  if (const auto number = text.starts_with('%') ? register_number(text, *image.arch) : std::nullopt)
    return Operand{read_register(*number)};
  if (consume(text, "\\") && parse_signed(text))
    return Operand{constant(static_cast<std::uint64_t>(*parse_signed(text)))};
  if (consume(text, "@")) {
    if (const auto address = parse_number(text)) return Operand{constant(*address), true};
    const std::string_view name = before_any(text, "+-");
    const auto symbols = resolver.symbols().named(name);
    const auto offset = name == text ? 0 : parse_signed(text.substr(name.size()));
    if (symbols.size() != 1 || !offset)
      return fail(ENOENT, "In '{}', {} is not one symbol of {}.", whole, name, image.name);
    return Operand{plus(TRY(static_address_in(image, symbols.front()->address)), static_cast<std::uint64_t>(*offset)),
                   true};
  }
  std::string offset(before_any(text, "("));
  std::erase(offset, 'u');  // User memory is told by its address.
  if (!contains(text, "(") || !text.ends_with(')') || !parse_signed(offset))
    return fail(EINVAL, "--trace cannot read '{}'.", whole);
  text = text.substr(text.find('(') + 1);
  const Operand base = TRY(parse_operand(text.substr(0, text.size() - 1), resolver, site));
  return Operand{plus(base.word(), static_cast<std::uint64_t>(*parse_signed(offset))), true};
}

Result<Reading> plan_unnamed(Resolver& resolver, const ResolvedSite& site, const Argument& argument) {
  if (argument.expression == "$comm") return Reading{.shape = Reading::Shape::comm};
  if (argument.expression == "$retval" && argument.type.empty()) return plan_return_value(resolver, site);
  const Operand operand = TRY(parse_operand(argument.expression, resolver, site));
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

Reading plan_return_value(Resolver& resolver, const ResolvedSite& site) {
  Reading reading = *plan_cast(read_register(0), "x64");
  reading.is_untyped = true;
  const auto reader = site.position.real == none ? fail(ENOENT, "") : resolver.variables();
  const auto locals =
      reader.and_then([&](VariableReader* found) { return found->locals(*site.position.unit, site.position.real); });
  // Assembly has an entry without a type.
  if (locals && site.position.unit->function_of(site.position.real).declaration.line != 0) {
    const Type type = Type::of((*locals)->function);
    if (type.kind() == Type::Kind::nothing) return missing_reading("", {ENOENT, "the function returns nothing"});
    if (type.kind() == Type::Kind::floating || type.size() > 8)
      return missing_reading("", {ENOTSUP, fmt::format("a {} is not returned in one general register", type.name())});
    reading = *plan_reading({type, {{Piece::Kind::value, read_register(0)}}}, {});
  }
  reading.is_return_value = true;
  return reading;
}

Result<Reading> plan_raw_reading(Resolver& resolver, const ResolvedSite& site, const Argument& argument) {
  Reading reading = TRY(plan_unnamed(resolver, site, argument));
  reading.name = argument.name.empty() ? default_name(argument) : argument.name;
  return reading;
}

}  // namespace probeline
