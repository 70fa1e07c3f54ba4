#include "cli/stacks.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/path.h"
#include "base/text.h"
#include "cli/actions.h"
#include "cli/json.h"

namespace probeline::cli {
namespace {

std::string_view kind_name(StackFrame::Kind kind) {
  constexpr std::array<std::string_view, 4> names{"kernel", "native", "jit", "label"};
  return names.at(static_cast<std::size_t>(kind));
}

struct ThreadStack : StackCollector {
  std::vector<StackFrame> frames;
  std::vector<std::string> gaps;

  void frame(const StackFrame& frame) override { frames.push_back(frame); }
  void gap(std::string_view why) override { gaps.emplace_back(why); }
};

}  // namespace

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

std::string stack_json(const std::vector<StackFrame>& stack) {
  std::vector<std::string> objects;
  for (const StackFrame& frame : stack) {
    JsonObject object;
    object.frame(frame.frame).text("kind", kind_name(frame.kind)).text_or_null("image", frame.image);
    object.address("address", frame.address.value == 0 ? std::nullopt : std::optional(frame.address.value));
    if (frame.size != 0) object.number("offset", frame.offset).number("size", frame.size);
    if (frame.kind == StackFrame::Kind::label)
      object.text("category", frame.category).text_or_null("dynamic", frame.dynamic);
    objects.push_back(object.finish());
  }
  return json_array(objects);
}

std::string folded_stack(std::string_view comm, const std::vector<StackFrame>& stack) {
  std::vector<std::string> names{std::string(comm)};
  for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
    const std::string unknown = fmt::format("[{}]", frame->image.empty() ? "unknown" : base_name(frame->image));
    names.push_back(frame->frame.function.empty() ? unknown : frame->frame.function);
  }
  for (std::string& name : names) std::ranges::replace(name, ';', ':');
  return join(names, ";");
}

void print_stack(Console& console, const std::vector<StackFrame>& stack, std::string_view problem) {
  for (const StackFrame& frame : stack)
    console.print("    " + stack_frame_text(frame),
                  frame.kind == StackFrame::Kind::kernel ? Colour::blue : Colour::plain);
  if (!problem.empty()) console.print(fmt::format("    (frames are missing: {})", problem), Colour::red);
}

Result<void> run_stacks(const Context& context) {
  const int pid = context.command.scope.pid;
  std::map<std::string, std::uint64_t> folded;
  std::vector<Error> errors;
  for (const Thread& thread : TRY(list_threads(pid))) {
    ThreadStack stack;
    if (const auto collected =
            collect_stack(context.session, pid, thread.tid, {.privacy = context.command.privacy}, stack);
        !collected) {
      if (collected.error().code != ESRCH) errors.push_back(collected.error());  // Else the thread has just ended.
    } else if (context.command.format == Format::folded) {
      ++folded[folded_stack(thread.name, stack.frames)];
    } else if (context.is_json()) {
      JsonObject object;
      object.number("pid", pid)
          .number("tid", thread.tid)
          .text("comm", thread.name)
          .raw("stack", stack_json(stack.frames));
      context.console.write(object.text_or_null("stack_error", join(stack.gaps, "; ")).line());
    } else {
      context.console.print(fmt::format("{}/{}", thread.name, thread.tid));
      print_stack(context.console, stack.frames, join(stack.gaps, "; "));
    }
  }
  for (const auto& [line, count] : folded) context.console.print(fmt::format("{} {}", line, count));
  return fail_with_all(errors);
}

}  // namespace probeline::cli
