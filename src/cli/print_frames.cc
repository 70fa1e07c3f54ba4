// Frames, stacks and instructions as text.
#include <algorithm>
#include <array>

#include "base/path.h"
#include "base/text.h"
#include "cli/printers.h"

namespace probeline::cli {
namespace {

std::string stack_frame_text(const StackFrame& frame) {
  if (frame.kind == StackFrame::Kind::label) {
    return fmt::format("{}{}{} [label{}{}, line {}]", frame.frame.function, frame.dynamic.empty() ? "" : ": ",
                       frame.dynamic, frame.category.empty() ? "" : " ", frame.category, frame.frame.line);
  }
  const std::string name =
      frame.frame.function.empty() ? fmt::format("{:#x}", frame.address.value) : describe(frame.frame);
  const std::string_view place = frame.image.empty() ? kind_name(frame.kind) : base_name(frame.image);
  // As the kernel writes it, with arm64's mark for an address that is no return address.
  if (frame.size != 0)
    return fmt::format("{}+{:#x}/{:#x} [{}]{}", name, frame.offset, frame.size, place,
                       frame.is_return_address ? "" : " (P)");
  return place == "native" ? name : fmt::format("{} [{}]", name, place);
}

void print_decoded(Console& console, const DecodedFrame& frame) {
  if (!frame.problem.empty()) console.print(fmt::format("        ({})", frame.problem), Colour::red);
  for (std::size_t index = 0; index < frame.frames.size(); ++index) {
    console.print("        " + describe(frame.frames[index]), frame.reliable ? Colour::green : Colour::dim);
    // What lies on the stack by chance gets no more room than it must have.
    if (frame.reliable && !trim(frame.source[index]).empty())
      console.print(fmt::format("            {}", trim(frame.source[index])), Colour::blue);
  }
  if (!frame.caveat.empty()) console.print(fmt::format("        ({})", frame.caveat), Colour::red);
}

std::string share(std::uint64_t samples, std::uint64_t total) {
  if (total == 0) return "";
  return samples == 0 ? std::string(8, ' ')
                      : fmt::format("{:6.2f}% ", 100.0 * static_cast<double>(samples) / static_cast<double>(total));
}

void print_source_line(Console& console, const AnnotatedInstruction& instruction, std::string_view prefix) {
  const std::vector<Frame>& frames = instruction.site.frames;
  const Frame& frame = frames.front();
  std::string text = fmt::format("{}{}:{}", prefix, frame.file, frame.line);
  if (!trim(instruction.source).empty()) text += fmt::format("  {}", trim(instruction.source));
  std::vector<std::string> chain;
  for (const Frame& level : frames) chain.push_back(level.function);
  if (frames.size() > 1)
    text += fmt::format("  [inlined: {} at {}:{}]", join(chain, " < "), frames.back().file, frames.back().line);
  console.print(text, Colour::blue);
}

void print_instruction(Console& console, const AnnotatedInstruction& instruction, std::uint64_t total) {
  const char mark = !instruction.probes.empty() ? 'P' : instruction.probeable ? '*' : ' ';
  std::string text = fmt::format("{}  {} {:>7}  {}", share(instruction.samples, total), mark,
                                 fmt::format("+{:#x}", instruction.site.offset), instruction.text);
  if (!instruction.target.empty()) text += fmt::format(" <{}>", instruction.target);
  if (!instruction.accesses.empty()) text = fmt::format("{:52} ; {}", text, join(instruction.accesses, ", "));
  if (!instruction.probes.empty()) text += fmt::format("  ({})", join(instruction.probes, ", "));
  const bool is_hot = instruction.samples * 20 >= total;
  console.print(text, instruction.samples == 0 ? Colour::plain : is_hot ? Colour::red : Colour::green);
}

}  // namespace

void append_frame(std::string& out, const Frame& frame) {
  append_printable(out, frame.function);
  if (!frame.file.empty()) append_printable(out.append(" at "), frame.file);
  if (const fmt::format_int line(frame.line); !frame.file.empty() && frame.line != 0)
    (out += ':').append(line.data(), line.size());
  if (frame.inlined) out += " (inlined)";
}

std::string describe(const Frame& frame) {
  std::string text;
  append_frame(text, frame);
  return text;
}

std::string_view kind_name(StackFrame::Kind kind) {
  constexpr std::array<std::string_view, 4> names{"kernel", "native", "jit", "label"};
  return names.at(static_cast<std::size_t>(kind));
}

void FoldedStacks::add(std::string_view comm, const std::vector<StackFrame>& stack, std::uint64_t count) {
  std::vector<std::string> names{std::string(comm)};
  for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
    const std::string unknown = fmt::format("[{}]", frame->image.empty() ? "unknown" : base_name(frame->image));
    names.push_back(frame->frame.function.empty() ? unknown : frame->frame.function);
  }
  for (std::string& name : names) std::ranges::replace(name, ';', ':');
  counts_[join(names, ";")] += count;
}

void FoldedStacks::print(Console& console) const {
  for (const auto& [line, count] : counts_) console.print(fmt::format("{} {}", line, count));
}

void print_stack(Console& console, const std::vector<StackFrame>& stack, std::string_view problem) {
  for (const StackFrame& frame : stack)
    console.print("    " + stack_frame_text(frame),
                  frame.kind == StackFrame::Kind::kernel ? Colour::blue : Colour::plain);
  if (!problem.empty()) console.print(fmt::format("    (frames are missing: {})", problem), Colour::red);
}

void print_text(const Context& context, const Thread& thread, const ThreadStack& stack) {
  context.console.print(fmt::format("{}/{}", thread.name, thread.tid));
  print_stack(context.console, stack.frames, join(stack.gaps, "; "));
}

void print_text(const Context& context, const DecodedLine& line) {
  context.console.print(line.text);
  for (const DecodedFrame& frame : line.frames) print_decoded(context.console, frame);
}

void print_text(const Context& context, const Annotation& annotation) {
  std::map<std::pair<std::string, std::uint32_t>, std::uint64_t> line_samples;
  for (const AnnotatedInstruction& instruction : annotation.instructions)
    line_samples[{instruction.site.frames.front().file, instruction.site.frames.front().line}] += instruction.samples;
  const std::vector<Frame>* previous = nullptr;
  for (const AnnotatedInstruction& instruction : annotation.instructions) {
    const Site& site = instruction.site;
    const Frame& frame = site.frames.front();
    if (site.offset == 0) {
      const bool has_total = previous == nullptr && annotation.samples != 0;
      context.console.print(fmt::format("{:#x} <{}>:{}", site.address.value, site.symbol,
                                        has_total ? " " + counted(annotation.samples, "sample") : ""));
    }
    if ((previous == nullptr || site.offset == 0 || *previous != site.frames) && frame.line != 0)
      print_source_line(context.console, instruction,
                        share(line_samples[{frame.file, frame.line}], annotation.samples));
    previous = &site.frames;
    print_instruction(context.console, instruction, annotation.samples);
  }
}

}  // namespace probeline::cli
