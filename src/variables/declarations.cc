#include "variables/declarations.h"

#include <map>

#include "base/text.h"
#include "btf/parameters.h"
#include "dwarf/variables.h"

namespace probeline {
namespace {

Failure ambiguous(const TypeName& name, std::size_t count, const Image& image) {
  return fail(
      ErrorKind::invalid,
      "{} has {} different types called {}, and this source file defines none of them. Give the offset: +N(...).",
      image.name, count, name.name);
}

std::string layout_of(const Type& type) {
  std::string layout = fmt::format("{} {}", type.size(), type.is_signed());
  for (const Member& member : type.members())
    layout += fmt::format(" {} {} {};", member.type.name(), member.name, member.bit_offset);
  return layout;
}

}  // namespace

Result<std::optional<Type>> Declarations::find_type(const TypeName& name) const {
  if (const auto btf = image_->debug ? fail(Error()) : image_->btf()) {
    const std::vector<Type> types = (*btf)->types().types_named(name);
    if (types.size() > 1) return ambiguous(name, types.size(), *image_);
    return types.empty() ? std::nullopt : std::optional(types.front());
  }
  VariableReader& reader = *TRY(image_->variables());
  if (auto own = unit_offset_ ? TRY(reader.type_named(*unit_offset_, name)) : std::nullopt) return own;
  // A kernel's BTF has all of its types, and tells much sooner than its units that there is no such one.
  const auto btf = image_->kind == Image::Kind::kernel ? image_->btf() : fail(Error());
  if (btf && (*btf)->types().types_named({name.name, true}).empty() && (*btf)->types().types_named(name).empty())
    return std::nullopt;
  // Copies of one definition may stand in several places.
  std::map<std::string, Type> by_layout;
  for (const auto& [line, units] : TRY(image_->dwarf())->definitions_of(name)) {
    if (const auto type = TRY(reader.type_named(units.front(), name))) by_layout.emplace(layout_of(*type), *type);
  }
  if (by_layout.size() > 1) return ambiguous(name, by_layout.size(), *image_);
  if (by_layout.size() == 1) return by_layout.begin()->second;
  return image_->kernel() == nullptr ? std::nullopt : TRY(Declarations(*image_->kernel(), {}).find_type(name));
}

Result<Type> Declarations::type_spelled(std::string_view spelling) const {
  // Whether `char` has a sign depends on the processor and the compiler's flags.
  if (const auto own = spelling == "char" ? find_type({spelling}).value_or(std::nullopt) : std::nullopt) return *own;
  if (const Type builtin = builtin_type(spelling); builtin.is_scalar() || spelling == "void") return builtin;
  std::string_view name = spelling;
  const bool is_tag =
      consume(name, "struct ") || consume(name, "union ") || consume(name, "enum ") || consume(name, "class ");
  if (const auto found = TRY(find_type({name, is_tag}))) return *found;
  return fail(ErrorKind::invalid, "{} has no type called {}.", image_->name, spelling);
}

Result<Type> Declarations::completed(const Type& type) const {
  return type.is_incomplete() ? TRY(find_type({type.tag(), true})).value_or(type) : type;
}

std::optional<std::uint64_t> Declarations::enumerator(std::string_view name) const {
  const auto reader = unit_offset_ ? image_->variables() : fail(Error());
  if (const auto own = reader ? (*reader)->enumerator_named(*unit_offset_, name).value_or(std::nullopt) : std::nullopt)
    return own;
  const auto btf = image_->btf();
  return btf ? (*btf)->types().enumerator_named(name) : std::nullopt;
}

std::vector<Syntax> Declarations::member_macros(const Type& record, std::string_view name) const {
  std::vector<Syntax> paths;
  const std::string file = record.declaring_file();
  const auto text = file.empty() ? fail(Error()) : image_->sources().find(file);
  for (std::size_t index = 0; text && index < (*text)->lines.size(); ++index) {
    if (!contains((*text)->lines[index], name)) continue;
    const std::vector<Token> tokens = tokens_of_text((*text)->lines[index]);
    const bool defines = tokens.size() > 3 && tokens[0].is("#") && tokens[1].is("define") && tokens[2].is(name);
    const auto path = defines ? as_member_path(parse_expression(Tokens(tokens).subspan(3))) : std::nullopt;
    if (path) paths.push_back(*path);
  }
  return paths;
}

}  // namespace probeline
