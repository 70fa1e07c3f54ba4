#include "symbolize/text_frames.h"

#include "base/path.h"
#include "code/instructions.h"
#include "resolve/frames.h"
#include "resolve/selection.h"

namespace probeline {
namespace {

/// The instruction that ends at an offset, if one does.
std::optional<PlacedInstruction> instruction_before(const Image& image, const Symbol& symbol, std::uint64_t offset) {
  if (offset == 0) {
    const auto before = image.symbols().nearest(symbol.address - 1);
    if (before.empty() || before.front().address >= symbol.address) return std::nullopt;
    return instruction_before(image, before.front(), symbol.address - before.front().address);
  }
  const std::uint64_t size = image.arch->fixed_instruction_size;
  const auto decoded = decode_range(
      image, {symbol.address + (size != 0 && offset >= size ? offset - size : 0), symbol.address + offset});
  return !decoded.empty() && decoded.back().end() == symbol.address + offset ? std::optional(decoded.back())
                                                                             : std::nullopt;
}

bool follows_call(const Image& image, const Symbol& symbol, std::uint64_t offset) {
  const auto before = instruction_before(image, symbol, offset);
  return before && before->decoded.flow == DecodedInstruction::Flow::call;
}

/// A terminal or a mail program may have put the last digits on the next line.
bool is_cut_size(const TextFrame& frame, const Symbol& symbol) {
  return frame.ends_line && fmt::format("{:x}", symbol.kallsyms_size).starts_with(fmt::format("{:x}", *frame.size));
}

/// A stack may end at an exception, and the next one start after it with a return address.
bool means_call(const Image& image, const Symbol& symbol, const TextFrame& frame) {
  using enum TextFrame::Doubt;
  // The kernel also puts the starts of its trampolines in place of return addresses.
  if (frame.offset == 0) return frame.is_return_address && follows_call(image, symbol, 0);
  if (frame.doubt == none || frame.doubt == after_exception || !follows_call(image, symbol, frame.offset))
    return frame.is_return_address;
  const LinkAddress address = symbol.address + frame.offset;
  return frame.doubt == may_start_stack ||
         std::ranges::none_of(image.arch->lift(image.bytes_at(address), address), &MicroOperation::is_access);
}

}  // namespace

Result<std::vector<const Symbol*>> symbols_of_frame(OpenImage& image, const TextFrame& frame) {
  std::vector<const Symbol*> symbols = image.symbols().named(frame.symbol);
  // A kernel that clang has linked as a whole prints `f` for `f.llvm.123`.
  for (const Symbol* symbol : image.symbols().family(frame.symbol)) {
    if (std::string_view name = image.symbols().name(*symbol);
        consume(name, frame.symbol) && name.starts_with(".llvm."))
      symbols.push_back(symbol);
  }
  if (symbols.empty()) symbols = select_symbols(image, NamePattern(std::string(frame.symbol)), Clones::no);
  if (symbols.empty()) return fail(ErrorKind::not_found, "There is no symbol {} in {}.", frame.symbol, image.name);
  if (image.has_made_up_addresses) return fail(image.no_debug);
  const std::uint32_t size_here = symbols.front()->kallsyms_size;
  std::erase_if(symbols, [&](const Symbol* symbol) {
    return frame.size && !has_size(*symbol, *frame.size) && !is_cut_size(frame, *symbol);
  });
  if (symbols.empty()) {
    return fail(ErrorKind::other_build,
                "The frame says that {} is {:#x} bytes long, but in {} it is {:#x}. The frame is from another build.",
                frame.symbol, *frame.size, image.name, size_here);
  }
  if (frame.symbol == "_text" || frame.symbol == "_stext") return symbols;  // tracefs counts from these.
  // A call that never returns can be a function's last instruction.
  std::erase_if(symbols, [&](const Symbol* symbol) {
    return frame.offset - (frame.is_return_address && frame.offset != 0 ? 1 : 0) >=
           std::max(symbol->size, symbol->kallsyms_size);
  });
  if (symbols.empty()) return fail(ErrorKind::too_many, "The offset {:#x} is outside {}.", frame.offset, frame.symbol);
  return symbols;
}

Result<Position> locate_frame(OpenImage& image, const TextFrame& frame) {
  std::vector<const Symbol*> symbols = TRY(symbols_of_frame(image, frame));
  const auto is_no_return = [&](const Symbol* symbol) { return !follows_call(image, *symbol, frame.offset); };
  if (symbols.size() > 1 && frame.is_return_address && !std::ranges::all_of(symbols, is_no_return))
    std::erase_if(symbols, is_no_return);
  // The kernel takes every word on the stack for a return address, so a pointer to a function shows as the end of the
  // one before it.
  const bool is_pointer = !frame.is_reliable && frame.offset == frame.size && is_no_return(symbols.front());
  const std::uint64_t offset = frame.offset - (means_call(image, *symbols.front(), frame) && !is_pointer ? 1 : 0);
  Position position = TRY(image.locate(symbols.front()->address + offset));
  for (const Symbol* other : std::span(symbols).subspan(1)) {
    // Copies of one function from a header give the same answer.
    if (frames_of(TRY(image.locate(other->address + offset))) != frames_of(position))
      return fail(EADDRNOTAVAIL, "{} different functions have this name and size.", symbols.size());
  }
  return position;
}

// The trap of a warning can have the line of whatever was compiled before it.
ResolvedSite site_of_frame(const OpenImage& image, const Position& position, const TextFrame& frame) {
  const auto site_at = [](const Position& at) {
    return ResolvedSite{at, at.innermost(), at.unit ? line_at(at, at.innermost()) : SourceLine()};
  };
  if (frame.line == 0 || position.real == none) return site_at(position);
  const Unit& unit = *position.unit;
  for (const std::uint64_t back : {0U, 1U}) {
    const Position near = image.locate_in(position.unit, position.address - back).value_or(position);
    for (std::uint32_t scope = near.innermost(); scope != none; scope = unit.scopes[scope].parent) {
      const SourceLine said{unit.function_of(scope).declaration.file, frame.line};
      if (unit.function_of(scope).owns(said) && base_name(unit.path(said.file)) == base_name(frame.file))
        return {position, scope, said};
    }
  }
  return site_at(position);
}

std::string doubt_about(OpenImage& image, const Position& position, const TextFrame& frame) {
  const bool was_taken_for_call = position.offset() != frame.offset;
  if (frame.offset == 0 && was_taken_for_call)
    return fmt::format("This is the address after {}, which ends in a call that never returns.", position.symbol_name);
  if (!frame.is_reliable || !position.unit || (!frame.is_return_address && frame.doubt == TextFrame::Doubt::none))
    return "";
  const auto other = image.locate_in(position.unit, was_taken_for_call ? position.address + 1 : position.address - 1);
  if (!other || other->symbol != position.symbol ||
      line_at(*other, other->innermost()) == line_at(position, position.innermost()))
    return "";
  const auto before = instruction_before(image, *position.symbol, frame.offset);
  const bool is_after_call = before && before->decoded.flow == DecodedInstruction::Flow::call;
  // The kernel patches calls in and out.
  const bool is_open = frame.is_return_address
                           ? before && !is_after_call && !image.refusals().is_patched(before->address) &&
                                 !image.refusals().at(before->address)
                           : is_after_call;
  if (!is_open) return "";
  const Frame innermost = frames_of(*other).front();
  return fmt::format("The text does not tell whether this is a return address. If it is{}, the line is {}:{}.",
                     was_taken_for_call ? " not" : "", innermost.file, innermost.line);
}

Result<OpenImage*> image_of_frame(Workspace& workspace, const Target& target, const TextFrame& frame) {
  if (frame.module.empty()) return TRY(workspace.images_with(target, std::string(frame.symbol), "")).front();
  if (frame.module == "kernel" || frame.module == "vmlinux") return workspace.open({});  // As profilers write it.
  if (target.kind == Target::Kind::module && TRY(workspace.open(target))->name == module_name_of(frame.module))
    return workspace.open(target);
  if (target.kind == Target::Kind::process) return workspace.open({target.kind, std::string(frame.module), target.pid});
  return workspace.open({Target::Kind::module, std::string(frame.module)});
}

std::optional<std::uint64_t> number_in(Workspace& workspace, const Target& target, std::string_view text) {
  // `add` and `f` are hex too.
  constexpr std::size_t longest_likely_name = 7;
  if (text.ends_with(">]") && consume(text, "[<")) text.remove_suffix(2);
  const auto number = parse_hex(text);
  if (!number || is_digit(text.front()) || text.size() > longest_likely_name) return number;
  const auto image = workspace.open(target);
  return image && !(*image)->symbols().family(text).empty() ? std::nullopt : number;
}

Result<ImageAddress> place_text(Workspace& workspace, const Target& target, std::string_view text) {
  if (const auto number = number_in(workspace, target, text)) return place_number(workspace, target, *number);
  const auto frame = parse_frame(text);
  if (!frame) return fail(ErrorKind::invalid, "'{}' is neither an address nor SYMBOL+OFFSET[/SIZE].", text);
  OpenImage* image = TRY(image_of_frame(workspace, target, *frame));
  const auto symbols = TRY(symbols_of_frame(*image, *frame));
  if (symbols.size() == 1) return ImageAddress{image, symbols.front()->address + frame->offset};
  std::vector<std::string> candidates;
  for (const Symbol* symbol : symbols)
    candidates.push_back(
        fmt::format("{:#x} (size {:#x})", symbol->address.value + frame->offset, symbol->kallsyms_size));
  return fail(EADDRNOTAVAIL, "{} can be any of {}. Give the /SIZE or the address.", text, list_some(candidates, 8));
}

}  // namespace probeline
