#include "explain/log_explainer.h"

#include "explain/code_bytes.h"
#include "explain/conditions.h"
#include "explain/statements.h"
#include "kernel_log/report_bounds.h"

namespace probeline {
namespace {

using Kind = Explanation::Kind;

bool is_undiagnosed(const LoggedReport& report) {
  return report.kind == Kind::unknown ||
         (report.kind == Kind::oops && report.fault == AccessFault::none && !report.stray_target);
}

void mark_interrupted(std::vector<ExplainedFrame>& frames) {
  for (std::size_t index = 1; index < frames.size(); ++index)
    frames[index].is_interrupted = is_exception_entry(frames[index - 1].frame.function);
}

std::string_view text_of(std::span<const LogWord> words) {
  return {words.front().text.data(), words.back().text.data() + words.back().text.size()};
}

class ReportExplainer {
 public:
  ReportExplainer(BootDecoder& decoder, LoggedReport& report, Explanation& explanation)
      : decoder_(decoder), report_(report), explanation_(explanation) {}

  /// False if not even its first frame is in an image.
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
    MappedFunction& code = functions_.at(*located->image, located->site.position);
    const auto holds = [&](const Instruction& instruction) {
      return Range{instruction.address, instruction.end()}.holds(located->site.address());
    };
    const auto instruction = static_cast<std::uint32_t>(std::ranges::find_if(code.flow().instructions, holds) -
                                                        code.flow().instructions.begin());
    const bool is_sound =
        instruction < code.flow().instructions.size() &&
        (frame.is_return_address ? code.flow().instructions[instruction].is_call()
                                 : code.flow().instructions[instruction].address == located->site.address());
    return CrashFrame(code, located->site, is_sound ? instruction : none);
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

  void locate_owner(LockOwner& owner) {
    for (const TextFrame& frame : report_.owner->stack) {
      if (const auto found = frame_of(frame)) {
        std::ranges::move(found->explained(), std::back_inserter(owner.frames));
      } else {
        owner.frames.push_back({{std::string(frame.symbol)}});
      }
    }
    mark_interrupted(owner.frames);
    const CrashStack stack = stack_of(report_.owner->stack);
    if (const CrashFrame* waiter = find_waiter(stack)) owner.waits_at = own_line_of(*waiter);
  }

  /// x86-64's unwinder finds the caller for certain only where the address is 0.
  void add_caller_of_stray() {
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
    unwind_registers(stack);
  }

  void tell_story(CrashStack& stack) {
    const CrashFrame& top = stack.frames.front();
    if (report_.kind == Kind::warning || report_.kind == Kind::bug)
      find_condition(top, report_.stack.front(), explanation_);
    if (report_.kind == Kind::hung_task || report_.kind == Kind::lockup) find_wait(stack, explanation_);
    if (report_.is_seen_by_other_cpu && report_.arch != nullptr && report_.arch->kernel.lacks_nmi)
      explanation_.caveats.emplace_back(
          "Without NMIs, an arm64 CPU shows its stack only once it takes interrupts again, so it may have moved on.");
    const bool is_sanitizer = report_.kind == Kind::kasan || report_.kind == Kind::kfence;
    const bool is_about_free = is_sanitizer && report_.operation == Explanation::Operation::none;
    const bool has_culprit =
        report_.fault != AccessFault::none || report_.stray_target || report_.kind == Kind::divide_error;
    if (!has_culprit || is_about_free) return;
    if (top.instruction() != none) return find_culprit(report_, stack, explanation_);
    explanation_.caveats.emplace_back(
        "The instructions there are not at hand, or no known path leads to them, so the access cannot be told.");
  }

  BootDecoder& decoder_;
  LoggedReport& report_;
  Explanation& explanation_;
  MappedFunctions functions_;
  std::vector<std::pair<std::size_t, std::string>> unlocated_;  ///< Each with the number of located frames after it.
};

}  // namespace

Result<Explanation> LogExplainer::explain_one(LoggedReport& report, std::span<const LogWord> words) {
  Explanation explanation{.kind = report.kind,
                          .title = report.title,
                          .operation = report.operation,
                          .follows_other = std::exchange(has_reported_, true)};
  if (report.owner) explanation.owner = report.owner->task;
  if (is_undiagnosed(report))
    explanation.caveats.emplace_back("This kind of report is not known, so it gets no diagnosis.");
  const std::vector<TraceLine> lines = parse_trace(text_of(words));
  Workspace& workspace = *TRY(kernels_.for_lines(lines));
  const bool was_given = !workspace.options().vmlinux.empty();
  const auto kernel = workspace.open({});
  if (!kernel && (was_given || workspace.options().fetch)) return fail(kernel.error());
  if (kernel) {
    BootDecoder decoder(workspace, **kernel, target_);
    for (const TraceLine& line : lines) decoder.check(line);
    const bool is_explained = ReportExplainer(decoder, report, explanation).explain();
    // Without an image, it is no surprise that the running kernel is another.
    if (decoder.mismatch()) explanation.caveats.push_back(decoder.mismatch()->cause);
    if (was_given || target_.kind == Target::Kind::module) explanation.mismatch = decoder.mismatch();
    if (is_explained) return explanation;
  } else {
    explanation.caveats.push_back(kernel.error().cause);
    for (const TextFrame& frame : report.stack) explanation.frames.push_back({{std::string(frame.symbol)}});
  }
  if (report.stack.empty())
    explanation.caveats.emplace_back(report.kind == Kind::lockup ? "The report does not show where the stuck CPU was."
                                                                 : "The report has no frame.");
  explain_code(report, explanation);
  return explanation;
}

Result<std::vector<Explanation>> LogExplainer::explain(std::string_view text, bool is_last) {
  const std::string plain = std::exchange(pending_, "") + take_off_transport(split_lines(text));
  const std::vector<LogWord> words = words_of(plain);
  std::vector<Explanation> explanations;
  std::size_t done = 0;
  const auto note_boots = [&](std::size_t end) {
    for (; done < end; ++done) has_reported_ = has_reported_ && !follows(words, done + 2, {"Linux", "version"});
  };
  std::size_t kept = words.size() - std::min(words.size(), longest_heading);
  for (const auto& [first, end, has_ended] : find_reports(words, !has_reported_)) {
    note_boots(first);
    kept = has_ended || is_last ? std::max(kept, end) : first;
    const auto own = std::span(words).subspan(first, end - first);
    if (auto report = has_ended || is_last ? parse_report(own) : std::nullopt)
      explanations.push_back(TRY(explain_one(*report, own)));
  }
  note_boots(kept);
  if (kept < words.size()) pending_ = words[kept].text.data();
  return explanations;
}

}  // namespace probeline
