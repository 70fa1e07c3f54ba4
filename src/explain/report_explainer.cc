#include "explain/report_explainer.h"

#include "explain/blame.h"
#include "explain/code_bytes.h"
#include "explain/conditions.h"
#include "explain/statements.h"

namespace probeline {
namespace {

using Kind = Explanation::Kind;

void mark_interrupted(std::vector<ExplainedFrame>& frames) {
  for (std::size_t index = 1; index < frames.size(); ++index)
    frames[index].is_interrupted = is_exception_entry(frames[index - 1].frame.function);
}

class ReportExplainer {
 public:
  ReportExplainer(BootDecoder& decoder, MappedFunctions& functions, DumpedKernel* dumped, LoggedReport& report,
                  Explanation& explanation)
      : decoder_(decoder), functions_(functions), dumped_(dumped), report_(report), explanation_(explanation) {}

  bool explain() {
    if (report_.stray_target) add_caller_of_stray();
    CrashStack stack = stack_of(report_.stack);
    if (report_.lacks_first_frame) {
      stack.known = 0;
      explanation_.frames.push_back({{"an unknown function"}});
      explanation_.caveats.emplace_back("The line that names the instruction is missing or damaged, or has no symbol.");
    }
    // Code that could not be fetched may have been freed, as init text is.
    const bool was_fetched = !report_.stray_target && report_.operation != Explanation::Operation::call;
    if (stack.known != 0 && was_fetched && !report_.code.empty() && !matches_code(report_, stack.frames.front())) {
      OpenImage& image = stack.frames.front().code().image();
      decoder_.discredit(image, compose("The bytes of the Code: line are not those of {} in {}.",
                                        stack.frames.front().site().position.symbol_name, image.name));
      unlocated_.clear();
      stack.frames.clear();
      stack.known = stack_of(report_.stack).known;
    }
    const auto unlocated = std::exchange(unlocated_, {});
    if (stack.known != 0) follow_registers(stack);
    std::size_t index = 0;
    const auto add_unlocated = [&](std::size_t left) {
      for (; index < unlocated.size() && unlocated[index].first >= left; ++index)
        explanation_.frames.push_back({{unlocated[index].second}});
    };
    for (std::size_t left = stack.frames.size(); const CrashFrame& frame : stack.frames) {
      add_unlocated(left--);
      std::ranges::move(frame.explained(), std::back_inserter(explanation_.frames));
    }
    add_unlocated(0);
    mark_interrupted(explanation_.frames);
    if (stack.known != 0) tell_story(stack);
    if (report_.owner) locate_owner(*explanation_.owner);
    for (const LoggedStack& other : report_.related) add_related(other);
    explanation_.allocated_at = allocator_caller(stack_of(report_.allocation));
    explanation_.freed_at = allocator_caller(stack_of(report_.release));
    return stack.known != 0;
  }

 private:
  std::optional<CrashFrame> frame_of(const TextFrame& frame) {
    const auto located = decoder_.locate(frame);
    if (!located && &frame == report_.stack.data())
      explanation_.caveats.push_back(fmt::format("{}: {}", frame.symbol, located.error().cause));
    if (!located) return std::nullopt;
    return CrashFrame::at(functions_, *located, frame.is_return_address);
  }

  CrashStack stack_of(const std::vector<TextFrame>& frames) {
    CrashStack stack{functions_};
    bool is_unbroken = true;
    const std::size_t first_unlocated = unlocated_.size();
    for (const TextFrame& frame : frames) {
      auto found = frame_of(frame);
      is_unbroken = is_unbroken && found && (stack.frames.empty() || frame.is_return_address);
      stack.known += is_unbroken ? 1 : 0;
      found ? stack.frames.push_back(std::move(*found))
            : void(unlocated_.emplace_back(stack.frames.size(), frame.symbol));
    }
    for (auto& [place, name] : std::span(unlocated_).subspan(first_unlocated)) place = stack.frames.size() - place;
    return stack;
  }

  std::vector<ExplainedFrame> frames_of_other(const std::vector<TextFrame>& stack) {
    std::vector<ExplainedFrame> frames;
    for (const TextFrame& frame : stack) {
      if (const auto found = frame_of(frame)) {
        std::ranges::move(found->explained(), std::back_inserter(frames));
      } else {
        frames.push_back({{std::string(frame.symbol)}});
      }
    }
    mark_interrupted(frames);
    return frames;
  }

  std::string_view helpers() const { return report_.row != nullptr ? report_.row->helpers : ""; }

  void add_related(const LoggedStack& logged) {
    const auto blame = find_blame(stack_of(logged.frames), helpers());
    explanation_.related.push_back({logged.role, logged.object, frames_of_other(logged.frames),
                                    blame ? std::optional(blame->line) : std::nullopt});
  }

  void locate_owner(LockOwner& owner) {
    owner.frames = frames_of_other(report_.owner->stack);
    const CrashStack stack = stack_of(report_.owner->stack);
    if (const CrashFrame* waiter = find_waiter(stack)) owner.waits_at = own_line_of(*waiter);
  }

  /// x86-64's unwinder finds the caller for certain only where the address is 0.
  void add_caller_of_stray() {
    const auto& pointer = report_.registers.at(report_.arch != nullptr ? report_.arch->stack_pointer : 0);
    if (const auto pushed =
            dumped_ != nullptr && pointer && !report_.link_register ? dumped_->memory()(*pointer, 8) : std::nullopt) {
      FrameRegisters registers = report_.registers;
      *registers.at(report_.arch->stack_pointer) += report_.arch->pushed_by_call();
      if (auto frames = dumped_->unwind(*pushed, registers).frames; frames.size() > 1)
        return void(report_.stack = std::move(frames));
    }
    if (report_.link_register) return put_link_register_at(0);
    const auto is_indirect_call = [&](const TextFrame& guess) {
      const auto frame = frame_of(guess);
      return frame && frame->instruction() != none && frame->decoded().callee.empty() &&
             frame->decoded().target_register() &&
             report_.registers.at(*frame->decoded().target_register()) == report_.stray_target;
    };
    const auto last_entry = std::find_if(report_.guesses.rbegin(), report_.guesses.rend(), [](const TextFrame& guess) {
                              return is_exception_entry(guess.symbol);
                            }).base();
    if (report_.stray_target != 0 && last_entry != report_.guesses.end() && is_indirect_call(*last_entry))
      report_.stack.insert(report_.stack.begin(), *last_entry);
  }

  void put_link_register_at(std::size_t place) {
    const TextFrame& caller = *report_.link_register;
    const bool is_there = place < report_.stack.size() && report_.stack[place].symbol == caller.symbol &&
                          report_.stack[place].offset == caller.offset;
    if (!is_there) report_.stack.insert(report_.stack.begin() + static_cast<std::ptrdiff_t>(place), caller);
  }

  void follow_registers(CrashStack& stack) {
    // arm64 follows frame records, so a function that has made none yet hides its caller.
    const CrashFrame& top = stack.frames.front();
    const Arch& arch = *top.code().image().arch;
    const auto is_as_entered = [&](unsigned number) {
      return top.in_register(number) == SymbolicValue{{Definition::Kind::at_entry, static_cast<std::uint8_t>(number)}};
    };
    if (arch.link_register && !report_.stray_target && top.instruction() != none && is_as_entered(arch.frame_pointer)) {
      const auto caller =
          report_.link_register && is_as_entered(*arch.link_register) ? frame_of(*report_.link_register) : std::nullopt;
      if (!caller) stack.known = 1;
      if (caller && (stack.known == 1 || stack.frames[1].site().address() != caller->site().address())) {
        stack.frames.insert(stack.frames.begin() + 1, *caller);
        ++stack.known;
      }
    }
    if (report_.stray_target) add_stray_tail_call(stack);
    // The call has pushed its return address since, or put it in a register.
    if (auto& pointer = report_.registers.at(arch.stack_pointer); report_.stray_target && pointer &&
                                                                  stack.frames.front().instruction() != none &&
                                                                  stack.frames.front().decoded().is_call())
      *pointer += arch.pushed_by_call();
    stack.frames.front().take_registers(report_);
    if (dumped_ != nullptr) stack.memory = &dumped_->memory();
    unwind_registers(stack);
  }

  std::optional<Blame> blame_line(const CrashStack& stack) {
    if (report_.kind == Kind::unknown ||
        (report_.row != nullptr && report_.row->subject == ReportKind::Subject::bystander))
      return std::nullopt;
    if (auto call = report_.kind == Kind::stack_overflow ? find_recursion(stack) : std::nullopt) {
      explanation_.remark = "The stack has this call again and again.";
      return call;
    }
    auto blame = find_blame(stack, helpers());
    // The name of a module's function is more than that of the helper, even without its line.
    const auto missing =
        std::ranges::find_if(report_.stack, [&](const TextFrame& frame) { return !decoder_.locate(frame); });
    if (!blame && blame.error().kind == ErrorKind::not_found && missing != report_.stack.end() &&
        !missing->module.empty() && !explanation_.waits_at) {
      explanation_.caveats.push_back(
          fmt::format("The first frame outside the kernel's helpers is in the module {}, whose lines are not here.",
                      missing->module));
      return Blame{0, none, {{std::string(missing->symbol)}}};
    }
    // Without lines, a warning has said so already.
    if (!blame && stack.frames.front().site().position.unit && !explanation_.waits_at)
      explanation_.caveats.push_back(blame.error().cause);
    return blame ? std::optional(std::move(*blame)) : std::nullopt;
  }

  void tell_story(CrashStack& stack) {
    diagnose(stack);
    const auto blame = blame_line(stack);
    if (!blame) return;
    explanation_.blames = blame->line;
    explanation_.helper = blame->helper;
    const bool is_named = explanation_.culprit && is_passed_at(*explanation_.culprit, blame->line.frame, stack);
    if (const auto holder = checked_register(stack, *blame); holder && !is_named && report_.fault != AccessFault::none)
      name_bad_argument(report_, stack, blame->frame, *holder, explanation_);
    if (auto& culprit = explanation_.culprit; culprit && is_passed_at(*culprit, blame->line.frame, stack))
      culprit->passed_to = blame->helper;
    if (!explanation_.access.empty() || explanation_.culprit ||
        explanation_.operation == Explanation::Operation::wait || report_.kind == Kind::lockup)
      return;
    const bool is_about_memory =
        report_.kind == Kind::kasan || report_.kind == Kind::kfence || report_.kind == Kind::slab_corruption;
    explanation_.access =
        is_about_memory && explanation_.operation != Explanation::Operation::none ? "" : passed_object(stack, *blame);
    if (!explanation_.access.empty())
      explanation_.operation =
          report_.kind == Kind::ubsan ? Explanation::Operation::check : Explanation::Operation::pass;
    if (!explanation_.access.empty() || report_.wanted_lock.empty()) return;
    explanation_.access = report_.wanted_lock;
    explanation_.operation = Explanation::Operation::lock;
  }

  static bool is_passed_at(const Culprit& culprit, const Frame& line, const CrashStack& stack) {
    return line != stack.frames.front().lines().front() &&
           std::ranges::count(culprit.names, line, &CulpritName::frame) != 0;
  }

  void diagnose(CrashStack& stack) {
    const CrashFrame& top = stack.frames.front();
    if (report_.is_at_check) find_condition(top, report_.stack.front(), explanation_);
    if (report_.kind == Kind::hung_task || report_.kind == Kind::lockup) find_wait(stack, explanation_);
    if (report_.is_seen_by_other_cpu && report_.arch != nullptr && report_.arch->kernel.lacks_nmi)
      explanation_.caveats.emplace_back(
          "Without NMIs, an arm64 CPU shows its stack only once it takes interrupts again, so it may have moved on.");
    const bool is_sanitizer = report_.kind == Kind::kasan || report_.kind == Kind::kfence;
    const bool is_about_free = is_sanitizer && report_.operation == Explanation::Operation::none;
    const bool has_culprit =
        report_.fault != AccessFault::none || report_.stray_target || report_.kind == Kind::divide_error;
    if (!has_culprit || is_about_free || report_.kind == Kind::double_free) return;
    if (top.instruction() != none) return find_culprit(report_, stack, explanation_);
    explanation_.caveats.emplace_back(
        "The instructions there are not at hand, or no known path leads to them, so the access cannot be told.");
  }

  BootDecoder& decoder_;
  MappedFunctions& functions_;
  DumpedKernel* dumped_;
  LoggedReport& report_;
  Explanation& explanation_;
  std::vector<std::pair<std::size_t, std::string>> unlocated_;  ///< Each with the number of located frames after it.
};

}  // namespace

bool explain_report(BootDecoder& decoder, MappedFunctions& functions, DumpedKernel* dumped, LoggedReport& report,
                    Explanation& explanation) {
  return ReportExplainer(decoder, functions, dumped, report, explanation).explain();
}

}  // namespace probeline
