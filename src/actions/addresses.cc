#include "actions/addresses.h"

#include "code/instructions.h"
#include "resolve/frames.h"
#include "resolve/selection.h"

namespace probeline {
namespace {

bool follows_call(const Image& image, const Symbol& symbol, std::uint64_t offset) {
  const auto decoded = decode_range(image, {symbol.address, symbol.address + offset});
  return !decoded.empty() && decoded.back().instruction.flow == Instruction::Flow::call &&
         decoded.back().end() == symbol.address + offset;
}

}  // namespace

bool takes_runtime_addresses(Workspace& workspace, const Target& target) {
  if (target.kind == Target::Kind::process) return target.name.empty();
  // An image that is not running was never moved, as far as anybody can know.
  return target.kind != Target::Kind::program &&
         (!workspace.options().kallsyms.empty() || workspace.kernel().is_running());
}

Result<ImageAddress> place_number(Workspace& workspace, const Target& target, std::uint64_t number) {
  const bool is_module_offset = target.kind == Target::Kind::module && number <= UINT32_MAX;
  if (is_module_offset || !takes_runtime_addresses(workspace, target))
    return ImageAddress{TRY(workspace.resolver(target)), {number}};
  if (target.kind != Target::Kind::process) {
    const auto [resolver, address] = TRY(workspace.from_runtime({number}));
    return ImageAddress{resolver, address};
  }
  for (const Mapping& mapping : *TRY(workspace.mappings(target.pid))) {
    if (number >= mapping.image.start.value && number < mapping.image.end.value)
      return ImageAddress{TRY(workspace.resolver(target.pid, mapping)), mapping.to_link({number})};
  }
  return fail(ENOENT, "No program or library of process {} is mapped at {:#x}.", target.pid, number);
}

Result<std::vector<const Symbol*>> symbols_of_frame(Resolver& resolver, const TextFrame& frame) {
  std::vector<const Symbol*> symbols = resolver.symbols().named(frame.symbol);
  if (symbols.empty()) symbols = select_symbols(resolver, NamePattern(std::string(frame.symbol)), Clones::no);
  if (symbols.empty()) return fail(ENOENT, "There is no symbol {} in {}.", frame.symbol, resolver.image().name);
  if (resolver.image().has_made_up_addresses) return fail(resolver.image().no_debug);
  const std::uint32_t size_here = symbols.front()->kallsyms_size;
  std::erase_if(symbols, [&](const Symbol* symbol) { return frame.size && !has_size(*symbol, *frame.size); });
  if (symbols.empty()) {
    return fail(EINVAL,
                "The frame says that {} is {:#x} bytes long, but in {} it is {:#x}. The frame is from another build.",
                frame.symbol, *frame.size, resolver.image().name, size_here);
  }
  if (frame.symbol == "_text" || frame.symbol == "_stext") return symbols;  // tracefs counts from these.
  // A call that never returns can be a function's last instruction.
  std::erase_if(symbols, [&](const Symbol* symbol) {
    return frame.offset - (frame.is_return_address ? 1 : 0) >= std::max(symbol->size, symbol->kallsyms_size);
  });
  if (symbols.empty()) return fail(ERANGE, "The offset {:#x} is outside {}.", frame.offset, frame.symbol);
  return symbols;
}

Result<Position> locate_frame(Resolver& resolver, const TextFrame& frame) {
  std::vector<const Symbol*> symbols = TRY(symbols_of_frame(resolver, frame));
  const auto is_no_return = [&](const Symbol* symbol) {
    return !follows_call(resolver.image(), *symbol, frame.offset);
  };
  if (symbols.size() > 1 && frame.is_return_address && !std::ranges::all_of(symbols, is_no_return))
    std::erase_if(symbols, is_no_return);
  // The kernel takes every word on the stack for a return address, so a pointer to a function shows as the end of the
  // one before it.
  const bool is_pointer = !frame.is_reliable && frame.offset == frame.size && is_no_return(symbols.front());
  const std::uint64_t offset = frame.offset - (frame.is_return_address && !is_pointer ? 1 : 0);
  Position position = TRY(resolver.locate(symbols.front()->address + offset));
  for (const Symbol* other : std::span(symbols).subspan(1)) {
    // Copies of one function from a header give the same answer.
    if (frames_of(TRY(resolver.locate(other->address + offset))) != frames_of(position))
      return fail(EADDRNOTAVAIL, "{} different functions have this name and size.", symbols.size());
  }
  return position;
}

Result<Resolver*> image_of_frame(Workspace& workspace, const Target& target, const TextFrame& frame) {
  if (frame.module.empty()) return TRY(workspace.resolvers_with(target, std::string(frame.symbol), "")).front();
  if (frame.module == "kernel" || frame.module == "vmlinux") return workspace.resolver({});  // As profilers write it.
  if (target.kind == Target::Kind::module &&
      TRY(workspace.resolver(target))->image().name == module_name_of(frame.module))
    return workspace.resolver(target);
  if (target.kind == Target::Kind::process)
    return workspace.resolver({target.kind, std::string(frame.module), target.pid});
  return workspace.resolver({Target::Kind::module, std::string(frame.module)});
}

}  // namespace probeline
