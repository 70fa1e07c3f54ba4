// The reports of a kernel log as text.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/html.h"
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

const ExplainedFrame* leading_frame(const Explanation& report) {
  if (report.waits_at) return &*report.waits_at;
  if (report.blames) return &*report.blames;
  return report.frames.empty() ? nullptr : report.frames.data();
}

class ExplanationPrinter {
 public:
  ExplanationPrinter(const Context& context, const Explanation& report)
      : context_(context),
        console_(context.console),
        report_(report),
        shows_all_(context.command.long_list || report.kind == Explanation::Kind::unknown) {}

  void print() {
    const ExplainedFrame* first = leading_frame(report_);
    if (report_.is_same_call && !shows_all_) {
      console_.print(fmt::format("The same call then caused report {}: {}", report_.number, report_.title));
      return report_.culprit ? print_story(first) : void();
    }
    context_.is_html() ? print_html_heading(context_, headline_of(report_)) : console_.print(headline_of(report_));
    if (first != nullptr) print_source(*first);
    for (const std::string_view sentence : split_lines(report_.message))
      console_.print(fmt::format("  The kernel says: {}", sentence), Colour::green);
    if (!report_.remark.empty()) console_.print("  " + report_.remark);
    print_story(first);
    if (first != nullptr && !first->variables.empty()) console_.print("  " + join(value_texts(first->variables), " "));
    print_helper(first);
    if (report_.object) print_object(*report_.object);
    for (const RelatedStack& other : report_.related) print_related(other);
    if (report_.allocated_at) print_frame("Allocated in", *report_.allocated_at);
    if (report_.freed_at) print_frame("Freed in", *report_.freed_at);
    print_callers(first);
    if (report_.owner) print_owner(*report_.owner);
    for (const std::string& line : report_.code)
      console_.print("  " + line, line.starts_with("=>") ? Colour::green : Colour::dim);
    for (const std::string& caveat : report_.caveats) console_.print("  " + caveat, Colour::red);
    for (const std::string& candidate : report_.candidates) console_.print("  ? " + candidate);
    if (report_.follows_other)
      console_.print(
          fmt::format("  This is report {}. It is not the log's first, and may have been caused by an earlier one.",
                      report_.number),
          Colour::dim);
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

  bool is_in_helper(const ExplainedFrame* first) const {
    return first != nullptr && !report_.waits_at && first->frame != report_.frames.front().frame;
  }

  void print_condition() {
    if (report_.condition.empty()) return;
    const std::string values = report_.values.empty() ? "" : "   [" + join(value_texts(report_.values), ", ") + "]";
    console_.print(fmt::format("  This held: {}{}", report_.condition, values), Colour::green);
  }

  /// The frames of a report that only dumps its stack start in the printing, which is of no interest.
  void print_helper(const ExplainedFrame* first) {
    const bool has_failed_there = !report_.condition.empty() || report_.culprit || !report_.candidates.empty();
    if (!is_in_helper(first) || (!has_failed_there && !shows_all_)) return;
    print_frame("It came to light in", report_.frames.front());
    print_condition();
    const auto own = std::ranges::find(report_.frames, first->frame, &ExplainedFrame::frame);
    if (shows_all_) print_outer_frames({report_.frames.begin(), own}, 1);
  }

  void print_object(const BrokenObject& object) {
    console_.print(fmt::format("  {} points to {:#x}, which has:", object.expression, object.address));
    constexpr std::size_t most_members = 24;
    const std::vector<std::string> members = value_texts(object.members);
    for (const std::string& member :
         std::span(members).first(shows_all_ ? members.size() : std::min(members.size(), most_members)))
      console_.print("    " + member);
    if (!shows_all_ && members.size() > most_members)
      console_.print(fmt::format("    ({} more; --long shows all)", counted(members.size() - most_members, "member")),
                     Colour::dim);
  }

  void print_related(const RelatedStack& other) {
    constexpr auto labels =
        std::to_array<std::string_view>({"The task holds {}, taken in", "In the other order, {} was once taken in",
                                         "Preemption was turned off in{}", "CPU {} is stuck too, in"});
    if (other.frames.empty()) return;
    const ExplainedFrame& line = other.blames ? *other.blames : other.frames.front();
    print_frame(fmt::format(fmt::runtime(labels.at(static_cast<std::size_t>(other.role))), other.object), line);
    const auto own = std::ranges::find(other.frames, line.frame, &ExplainedFrame::frame);
    if (shows_all_) print_outer_frames(other.frames, static_cast<std::size_t>(own - other.frames.begin()) + 1);
  }

  std::string access_text() const {
    constexpr auto operations =
        std::to_array<std::string_view>({"Using", "Reading", "Writing", "Calling", "Dividing by", "It waits on",
                                         "It passes", "It takes a lock of the class", "The bad value is that of"});
    if (report_.access.empty()) return "";
    const bool passes = report_.operation == Explanation::Operation::pass && !report_.helper.empty();
    return fmt::format("{} {}{}", operations.at(static_cast<std::size_t>(report_.operation)), report_.access,
                       passes           ? " to " + report_.helper
                       : report_.offset ? fmt::format(" (offset {:#x})", *report_.offset)
                                        : "");
  }

  void print_story(const ExplainedFrame* first) {
    if (!is_in_helper(first)) print_condition();
    const std::string access = access_text();
    if (!report_.culprit) return access.empty() ? void() : console_.print("  " + access + ".", Colour::green);
    const Culprit& culprit = *report_.culprit;
    const CulpritName& last = culprit.names.back();
    const bool is_here =
        first != nullptr && last.frame == first->frame && (culprit.names.size() == 1 || is_in_helper(first));
    const std::string subject = last.expression == culprit.value_text ? "what was passed" : last.expression;
    const std::string verdict = fmt::format("{}{} is {}", subject, is_here ? "" : " in " + last.frame.function,
                                            is_text(culprit.value_text, culprit.meaning));
    if (culprit.passed_to.empty()) {
      console_.print(fmt::format("  {}{}{}.", access, access.empty() ? "" : ": ", verdict), Colour::green);
    } else {
      console_.print(fmt::format("  {}, and {}was passed to {}.", verdict,
                                 culprit.is_part_passed ? "an address inside it " : "", culprit.passed_to),
                     Colour::green);
    }
    if (culprit.lies_at) console_.print(fmt::format("  The dump has that value at {:#x}.", *culprit.lies_at));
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

  const Context& context_;
  Console& console_;
  const Explanation& report_;
  bool shows_all_;
};

}  // namespace

std::string headline_of(const Explanation& report) {
  const ExplainedFrame* first = leading_frame(report);
  if (first == nullptr) return report.title;
  const auto own = std::ranges::find(report.frames, first->frame, &ExplainedFrame::frame);
  const auto real =
      std::find_if(own, report.frames.end(), [](const ExplainedFrame& one) { return !one.frame.inlined; });
  const bool names_host = !report.waits_at && real != own && real != report.frames.end();
  return fmt::format("{} in {}{}{}", report.title, first->frame.function,
                     names_host ? fmt::format(" (inlined in {})", real->frame.function) : "", place_of(first->frame));
}

void print_text(const Context& context, const Explanation& report) {
  ExplanationPrinter(context, report).print();
  if (!report.is_same_call) print_html_frames(context, report);
}

}  // namespace probeline::cli
