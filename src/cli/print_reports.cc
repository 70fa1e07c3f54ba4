// The reports of a kernel log as text.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/printers.h"

namespace probeline::cli {
namespace {

std::string place_of(const Frame& frame) {
  return frame.file.empty() ? "" : fmt::format(" at {}:{}", frame.file, frame.line);
}

std::string is_text(const std::string& value_text, const std::string& meaning) {
  return value_text.empty() || meaning.starts_with(value_text) || meaning == "zero"
             ? meaning
             : fmt::format("{}, {}", value_text, meaning);
}

class ExplanationPrinter {
 public:
  ExplanationPrinter(const Context& context, const Explanation& report)
      : console_(context.console),
        report_(report),
        shows_all_(context.command.long_list || report.kind == Explanation::Kind::unknown) {}

  void print() {
    const std::vector<ExplainedFrame>& frames = report_.frames;
    const ExplainedFrame* first = report_.waits_at ? &*report_.waits_at : frames.empty() ? nullptr : frames.data();
    const auto real = std::ranges::find(frames, false, [](const ExplainedFrame& one) { return one.frame.inlined; });
    const std::string host = first == frames.data() && first != nullptr && first->frame.inlined && real != frames.end()
                                 ? fmt::format(" (inlined in {})", real->frame.function)
                                 : "";
    console_.print(
        report_.title +
        (first == nullptr ? "" : fmt::format(" in {}{}{}", first->frame.function, host, place_of(first->frame))));
    if (first != nullptr) print_source(*first);
    print_story();
    if (first != nullptr && !first->variables.empty()) console_.print("  " + join(value_texts(first->variables), " "));
    if (report_.allocated_at) print_frame("Allocated in", *report_.allocated_at);
    if (report_.freed_at) print_frame("Freed in", *report_.freed_at);
    print_callers(first);
    if (report_.owner) print_owner(*report_.owner);
    for (const std::string& line : report_.code)
      console_.print("  " + line, line.starts_with("=>") ? Colour::green : Colour::dim);
    for (const std::string& caveat : report_.caveats) console_.print("  " + caveat, Colour::red);
    for (const std::string& candidate : report_.candidates) console_.print("  ? " + candidate);
    if (report_.follows_other)
      console_.print("  This is not the log's first report, and may have been caused by that.", Colour::dim);
  }

 private:
  void print_source(const ExplainedFrame& frame) {
    if (!frame.source.empty()) console_.print("    " + frame.source, Colour::blue);
  }

  void print_frame(std::string_view label, const ExplainedFrame& frame) {
    const std::string values = join(value_texts(frame.variables), " ");
    console_.print(fmt::format("  {} {}{}{}", label, frame.frame.function, place_of(frame.frame),
                               values.empty() ? "" : "   [" + values + "]"));
    print_source(frame);
  }

  void print_story() {
    constexpr std::array<std::string_view, 6> operations{"",        "Reading",     "Writing",
                                                         "Calling", "Dividing by", "It waits on"};
    const std::string_view doing = operations.at(static_cast<std::size_t>(report_.operation));
    const std::string offset = report_.offset ? fmt::format(" (offset {:#x})", *report_.offset) : "";
    const std::string access = report_.access.empty() ? "" : fmt::format("{} {}{}", doing, report_.access, offset);
    if (!report_.condition.empty())
      console_.print(fmt::format("  This held: {}{}", report_.condition,
                                 report_.values.empty() ? "" : "   [" + join(value_texts(report_.values), ", ") + "]"),
                     Colour::green);
    if (!report_.culprit) return access.empty() ? void() : console_.print("  " + access + ".", Colour::green);
    const Culprit& culprit = *report_.culprit;
    const CulpritName& last = culprit.names.back();
    const bool is_here = culprit.names.size() == 1 && last.frame == report_.frames.front().frame;
    const std::string subject = last.expression == culprit.value_text ? "what was passed" : last.expression;
    console_.print(
        fmt::format("  {}{}{}{} is {}.", access, access.empty() ? "" : ": ", subject,
                    is_here ? "" : " in " + last.frame.function, is_text(culprit.value_text, culprit.meaning)),
        Colour::green);
    if (!culprit.origin.empty()) console_.print(fmt::format("  It has that from {}.", culprit.origin));
    std::vector<std::string> names;
    // Wrappers hand a value on under one name, so only the outermost of them is worth a mention.
    for (const CulpritName& name : culprit.names) {
      if (&name == &last || (&name)[1].expression != name.expression)
        names.push_back(fmt::format("{} in {}", name.expression, name.frame.function));
    }
    if (names.size() > 1) console_.print("  It is passed as: " + join(names, " < "), Colour::dim);
  }

  void print_outer_frames(std::span<const ExplainedFrame> frames, std::size_t start) {
    for (std::size_t index = start; index < frames.size(); ++index) {
      const std::string_view label = frames[index].is_interrupted      ? "It interrupted"
                                     : frames[index - 1].frame.inlined ? "Inlined in"
                                                                       : "Called from";
      print_frame(label, frames[index]);
    }
  }

  void print_owner(const LockOwner& owner) {
    const std::string_view role = owner.is_last_holder ? "last holder" : "owner";
    console_.print(fmt::format("  The kernel names {}:{} as the lock's likely {}.", owner.comm, owner.tid, role),
                   Colour::green);
    if (!owner.waits_at) return;
    print_frame(fmt::format("The {} is in", role), *owner.waits_at);
    const auto waiter = std::ranges::find(owner.frames, owner.waits_at->frame, &ExplainedFrame::frame);
    if (shows_all_) print_outer_frames(owner.frames, static_cast<std::size_t>(waiter - owner.frames.begin()) + 1);
  }

  /// Prints the frames through the one that the culprit is in, and a few more.
  void print_callers(const ExplainedFrame* first) {
    const std::vector<ExplainedFrame>& frames = report_.frames;
    const auto place = [&](const Frame& frame) {
      return static_cast<std::size_t>(std::ranges::find(frames, frame, &ExplainedFrame::frame) - frames.begin());
    };
    if (first == nullptr) return;
    const std::size_t start = place(first->frame) + 1;
    const std::size_t end =
        shows_all_
            ? frames.size()
            : std::min(frames.size(),
                       std::max(start + 2, report_.culprit ? place(report_.culprit->names.back().frame) + 1 : 0));
    print_outer_frames(std::span(frames).first(end), start);
    if (end < frames.size())
      console_.print(fmt::format("  ({} more; --long shows all)", counted(frames.size() - end, "frame")), Colour::dim);
  }

  Console& console_;
  const Explanation& report_;
  bool shows_all_;
};

}  // namespace

void print_text(const Context& context, const Explanation& report) { ExplanationPrinter(context, report).print(); }

}  // namespace probeline::cli
