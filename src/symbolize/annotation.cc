#include "symbolize/annotation.h"

#include <set>

#include "arch/disassembler.h"
#include "code/function_code.h"
#include "resolve/frames.h"
#include "resolve/line_scopes.h"
#include "statements/mapped_function.h"
#include "statements/near_source.h"

namespace probeline {
namespace {

std::string name_target(const OpenImage& image, const LinkedInstruction& linked) {
  const auto address = linked.decoded.target ? linked.decoded.target : linked.decoded.data;
  if (!address) return linked.import;
  const Symbol* symbol = image.symbols().function_at(*address);
  if (const auto nearest = image.symbols().nearest(*address);
      symbol == nullptr && !nearest.empty() && nearest.front().holds(*address))
    symbol = &nearest.front();
  if (symbol == nullptr) return std::string(import_through(image, *address));
  const std::uint64_t offset = *address - symbol->address;
  return image.shown_name(*symbol) + (offset == 0 ? "" : fmt::format("+{:#x}", offset));
}

/// Without what only saves a register, which the frame's variables may seem to overlap.
std::vector<std::string> accesses_of(MappedFunction& function, std::uint32_t instruction) {
  std::vector<std::string> texts;
  if (writes_to(function.flow().instructions[instruction].operations, function.image().arch->stack_pointer))
    return texts;
  for (const MemoryAccess& access : function.values().accesses(instruction)) {
    if (const std::vector<Object> objects = function.names().accessed(instruction, access); !objects.empty())
      texts.push_back(objects.front().text);
  }
  return texts;
}

std::set<LinkAddress> line_starts_in(const Position& entry, const std::vector<Instruction>& code) {
  std::set<LinkAddress> starts{entry.address};
  for (const LinkedInstruction& linked : code) {
    if (!entry.unit || linked.address != linked.part->address) continue;
    for (const LineStart& start : line_starts(*entry.unit, {linked.address, linked.address + linked.part->size}, none,
                                              [](SourceLine) { return true; }))
      starts.insert(start.address);
  }
  return starts;
}

}  // namespace

Result<Annotation> annotate_function(OpenImage& image, const Position& entry) {
  MappedFunction function(image, entry);
  const std::vector<Instruction>& code = function.flow().instructions;
  if (code.empty())
    return fail(
        ErrorKind::no_data,
        "The instructions of {} are not available: only symbols or debug information of {} were found.{}",
        entry.symbol_name, image.name,
        image.no_code.cause.empty() && !image.is_in_memory ? Error() : make_error(0, " {}", why_no_code(image)));
  const std::unique_ptr<Disassembler> disassembler = TRY(Disassembler::open(*image.arch));
  const std::set<LinkAddress> starts = line_starts_in(entry, code);
  Annotation annotation{entry.symbol_name};
  for (const LinkedInstruction& linked : code) {
    const Position position = image.locate_in(entry.unit, linked.address).value_or(entry);
    AnnotatedInstruction& shown = annotation.instructions.emplace_back();
    shown.site = {linked.address, linked.part == entry.symbol ? entry.symbol_name : image.shown_name(*linked.part),
                  linked.address - linked.part->address, frames_of(position)};
    shown.text = disassembler->text(image.bytes_at(linked.address),
                                    image.kind == Image::Kind::module ? std::nullopt : std::optional(linked.address));
    if (shown.text.empty())
      shown.text = linked.is_valid ? "(an instruction without a known name)" : "(not an instruction)";
    shown.target = name_target(image, linked);
    // Before relocation a module's branch leads to itself, and LLVM prints a distance. Neither is worth showing.
    if (linked.decoded.flow != DecodedInstruction::Flow::next && !shown.target.empty() && !linked.decoded.data)
      shown.text = trim(std::string_view(shown.text).substr(0, shown.text.rfind(' ')));
    shown.source = source_of_frames(image, position).front();
    shown.accesses = accesses_of(function, count_of(annotation.instructions) - 1);
    shown.probeable = starts.contains(linked.address) && !image.refusals().at(linked.address);
  }
  return annotation;
}

}  // namespace probeline
