#include "statements/source_constants.h"

#include "dwarf/variables.h"

namespace probeline {
namespace {

std::string own_file_of(const Unit& unit) {
  const auto* const own =
      std::ranges::find_if(unit.files, [&](const SourceFile& file) { return unit.text(file.full).ends_with(".c"); });
  return own == unit.files.end() ? "" : std::string(unit.text(own->full));
}

std::optional<std::int64_t> calculate(std::string_view sign, std::int64_t a, std::int64_t b) {
  constexpr auto operations = std::to_array<std::pair<std::string_view, Operation>>({{"+", Operation::add},
                                                                                     {"-", Operation::subtract},
                                                                                     {"*", Operation::multiply},
                                                                                     {"|", Operation::bit_or},
                                                                                     {"&", Operation::bit_and},
                                                                                     {"^", Operation::bit_xor},
                                                                                     {"<<", Operation::shift_left}});
  const auto* const found = std::ranges::find(operations, sign, &std::pair<std::string_view, Operation>::first);
  if (found == operations.end()) return std::nullopt;
  return constant_in(
      combine(found->second, constant(static_cast<std::uint64_t>(a)), constant(static_cast<std::uint64_t>(b))));
}

}  // namespace

SourceConstants::SourceConstants(OpenImage& image, const Unit& unit)
    : image_(image), unit_(unit), macros_(image.sources().macros_of(own_file_of(unit))) {}

std::optional<std::int64_t> SourceConstants::value_of(const Syntax& syntax, Tokens tokens, int depth) const {
  constexpr int deepest = 32;
  const auto operand = [&](std::size_t index) { return value_of(syntax.operands.at(index), tokens, depth + 1); };
  const auto expanded = [&](const std::optional<std::vector<Tokens>>& arguments) {
    const auto body = macros_.expand(syntax.text, arguments);
    return body ? value_of(body->syntax, body->tokens, depth + 1) : std::nullopt;
  };
  if (depth > deepest) return std::nullopt;
  switch (syntax.kind) {
    case Syntax::Kind::number:
      return syntax.number;
    case Syntax::Kind::name: {
      if (syntax.text == "NULL" || syntax.text == "false" || syntax.text == "true")
        return syntax.text == "true" ? 1 : 0;
      if (const auto value = expanded(std::nullopt)) return value;
      const auto reader = image_.variables();
      return reader ? (*reader)->enumerator_named(unit_.offset, syntax.text).value_or(std::nullopt) : std::nullopt;
    }
    case Syntax::Kind::call: {
      const Tokens call = syntax.in(tokens);
      return syntax.text.empty() || call.size() < 4 ? std::nullopt
                                                    : expanded(split_at_commas(call.subspan(2, call.size() - 3)));
    }
    case Syntax::Kind::cast:
      return operand(0);
    case Syntax::Kind::unary: {
      const auto value = syntax.text == "-" || syntax.text == "~" ? operand(0) : std::nullopt;
      return value ? calculate("-", syntax.text == "-" ? 0 : -1, *value) : std::nullopt;
    }
    case Syntax::Kind::binary: {
      const auto left = operand(0), right = left ? operand(1) : std::nullopt;
      return right ? calculate(syntax.text, *left, *right) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace probeline
