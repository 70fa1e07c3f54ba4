#include "btf/parameters.h"

#include "base/file.h"
#include "base/text.h"
#include "image/boot_image.h"

namespace probeline {
namespace {

Result<Buffer> bytes_of_btf(const Image& image) {
  // That of a module from outside the kernel's tree fits the kernel's own only once it is loaded.
  const bool tries_sysfs = (image.kind == Image::Kind::module || !image.binary) && !is_absent(image.btf_path);
  const auto loaded = tries_sysfs ? read_file(image.btf_path) : fail(ErrorKind::no_data, "{} has no BTF.", image.name);
  if (loaded) return Buffer(std::vector<std::uint8_t>(loaded->begin(), loaded->end()));
  if (!image.binary || image.binary->find_section(".BTF") == nullptr ||
      image.binary->find_section(".BTF.base") != nullptr)
    return fail(loaded.error());
  return image.binary->raw(*image.binary->find_section(".BTF"));
}

/// GCC renames a function whose parameters it has changed. Clang does not.
bool is_built_by_gcc(const Image& kernel) {
  const std::string banner =
      kernel.binary ? std::string(banner_of(*kernel.binary)) : read_file("/proc/version").value_or("");
  return contains(to_lower(banner), "gcc") && !contains(banner, "clang");
}

bool takes_one_word(const Type& type) { return type.size() - 1 < 8 && type.kind() != Type::Kind::floating; }

Storage place_of(std::size_t number, const Arch& arch) {
  if (number < arch.argument_registers.size())
    return {{Piece::Kind::value, read_register(arch.argument_registers[number])}};
  const std::uint64_t offset = arch.pushed_by_call() + 8 * (number - arch.argument_registers.size());
  return {{Piece::Kind::memory, plus(read_register(arch.stack_pointer), offset)}};
}

}  // namespace

Result<std::unique_ptr<BtfParameters>> BtfParameters::open(const Image& image, BtfParameters* kernel) {
  auto types =
      TRY(BtfTypes::parse(TRY(bytes_of_btf(image)).all(), image.name, kernel == nullptr ? nullptr : &kernel->types()));
  auto parameters = std::make_unique<BtfParameters>(image, std::move(types));
  parameters->is_vouched_for_ =
      kernel != nullptr ? kernel->is_vouched_for_ : parameters->types().vouches_for_conventions();
  parameters->trusts_local_functions_ =
      kernel != nullptr ? kernel->trusts_local_functions_ : parameters->is_vouched_for_ || is_built_by_gcc(image);
  return parameters;
}

// pahole before 1.25 describes the first function that it meets under a symbol's name, even one that has been inlined
// away in another file. The linker keeps a file's functions together, and so does pahole.
bool BtfParameters::is_among_its_neighbours(const Symbol& function, std::uint32_t run) {
  const auto all = image_.symbols().all();
  const auto run_towards = [&](std::ptrdiff_t direction) {
    for (std::ptrdiff_t index = &function - &all[0]; index >= 0 && index < std::ssize(all); index += direction) {
      const Symbol& other = all[static_cast<std::size_t>(index)];
      const auto prototypes = types_->prototypes(image_.symbols().name(other));
      if (prototypes.size() == 1 && other.address != function.address) return prototypes.front().run;
    }
    return run;
  };
  // The first function of a file lies next to the file before it, which may well have a static namesake.
  const int sides = (run_towards(-1) == run ? 1 : 0) + (run_towards(1) == run ? 1 : 0);
  return sides >= (function.is_global ? 1 : 2);
}

Result<BtfTypes::Prototype> BtfParameters::prototype_of(const Symbol& function) {
  const Symbols& symbols = image_.symbols();
  const std::string_view name = symbols.name(function);
  if (symbol_stem(name) != name)
    return fail(ErrorKind::unsupported, "it is a clone or a piece, which the compiler gave other parameters");
  const auto prototypes = types_->prototypes(name);
  if (prototypes.empty()) return fail(ErrorKind::no_data, "it has no entry for the function");
  const auto is_namesake = [&](const Symbol* other) {
    return other->is_code() && other->address != function.address && !is_piece_symbol(symbols.name(*other));
  };
  if (prototypes.size() > 1 || std::ranges::any_of(symbols.family(name), is_namesake))
    return fail(ErrorKind::unsupported, "several functions have this name");
  if (!function.is_global && !trusts_local_functions_)
    return fail(ErrorKind::unsupported,
                "clang may change how a static function is called, and this BTF is too old to rule that out");
  if (!is_vouched_for_ && !is_among_its_neighbours(function, prototypes.front().run))
    return fail(ErrorKind::unsupported,
                "its entry may be that of another file's function, and this BTF is too old to rule that out");
  if (prototypes.front().result.size() > 16) return fail(ErrorKind::unsupported, "it returns a structure by value");
  return prototypes.front();
}

Variable BtfParameters::add(std::string_view name, Entry entry) {
  entries_.push_back(std::move(entry));
  return {.source = this, .id = count_of(entries_) - 1, .name = name};
}

Result<const Locals*> BtfParameters::of(const Symbol& function) {
  if (const auto known = functions_.find(&function); known != functions_.end()) return &known->second;
  const BtfTypes::Prototype prototype = TRY(prototype_of(function));
  Locals& locals =
      functions_[&function] = {.function = add(image_.symbols().name(function), {prototype.result}), .blocks = {{}}};
  const Locations at_entry{{{{function.address, 0}, {function.address + 1, 0}}}, true, true};
  std::optional<Error> doubt;
  for (const auto& [name, type] : prototype.parameters) {
    if (!doubt && !takes_one_word(type))
      doubt =
          make_error(ErrorKind::unsupported, "BTF does not tell where it is, since {} is passed by value", type.name());
    Storage storage = doubt ? missing_storage(*doubt) : place_of(locals.variables.size(), *image_.arch);
    locals.variables.push_back(add(name, {type, at_entry, std::move(storage)}));
    locals.variables.back().is_parameter = true;
  }
  std::erase_if(locals.variables, [](const Variable& variable) { return variable.name.empty(); });
  return &locals;
}

}  // namespace probeline
