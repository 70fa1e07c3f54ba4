#include "explain/log_explainer.h"

#include "base/hash_index.h"
#include "explain/code_bytes.h"
#include "explain/program_fault.h"
#include "explain/report_explainer.h"
#include "kernel_log/report_bounds.h"
#include "kernel_log/report_message.h"

namespace probeline {
namespace {

using Kind = Explanation::Kind;

bool is_undiagnosed(const LoggedReport& report) {
  return report.kind == Kind::unknown ||
         (report.kind == Kind::oops && report.fault == AccessFault::none && !report.stray_target);
}

std::string_view text_of(std::span<const LogWord> words) {
  return {words.front().text.data(), words.back().text.data() + words.back().text.size()};
}

/// A sanitizer's report is often followed by the fault that it has foreseen, and FORTIFY's by a BUG.
std::string call_of(const LoggedReport& report, const Explanation& explanation) {
  if (!report.tid || !explanation.blames) return "";
  std::string call = std::to_string(*report.tid);
  const auto blamed = std::ranges::find(explanation.frames, explanation.blames->frame, &ExplainedFrame::frame);
  for (auto frame = blamed; frame != explanation.frames.end(); ++frame)
    call += fmt::format(" {}:{}", frame->frame.function, frame->frame.line);
  return call;
}

/// The last report may be the panic that the one before has led to, in the same task.
std::size_t start_of_crash(std::span<const LogWord> words, const std::vector<ReportWords>& reports) {
  std::optional<std::pair<std::size_t, LoggedReport>> panic;
  for (auto one = reports.rbegin(); one != reports.rend(); ++one) {
    auto report = parse_report(words.subspan(one->first, one->end - one->first));
    if (!report) continue;
    if (panic)
      return report->tid == panic->second.tid && contains(panic->second.message, "panic_on_warn") ? one->first
                                                                                                  : panic->first;
    if (report->kind != Kind::panic) return one->first;
    panic.emplace(one->first, std::move(*report));
  }
  return panic ? panic->first : SIZE_MAX;
}

}  // namespace

// A report without a stack may be about anything, but for a program's, which has its instruction.
std::uint64_t LogExplainer::first_like(const LoggedReport& report) {
  constexpr std::size_t most_remembered = 1 << 14;
  std::string key =
      report.program ? fmt::format("{}+{}", report.program->file, report.program->offset.value_or(count_)) : "";
  for (const TextFrame& frame : report.stack) key += fmt::format("{}+{} ", frame.symbol, frame.offset);
  if (key.empty()) return 0;
  if (firsts_.size() == most_remembered) firsts_.clear();
  const auto [first, is_new] = firsts_.try_emplace(hash_bytes(as_bytes(report.title + key), 0), count_);
  return is_new ? 0 : first->second;
}

Result<Explanation> LogExplainer::explain_one(LoggedReport& report, std::span<const LogWord> words,
                                              bool is_end_of_dump) {
  Explanation explanation{.kind = report.kind,
                          .title = report.title,
                          .operation = report.operation,
                          .follows_other = std::exchange(has_reported_, true),
                          .message = report.message,
                          .message_values = report.values,
                          .remark = std::string(report.row != nullptr ? report.row->remark : ""),
                          .number = ++count_,
                          .repeat_of = first_like(report)};
  if (report.program) {
    explain_program_fault(kernels_.own(), target_, report, explanation);
    return explanation;
  }
  if (report.owner) explanation.owner = report.owner->task;
  if (is_undiagnosed(report))
    explanation.caveats.emplace_back("This kind of report is not known, so it gets no diagnosis.");
  const std::vector<TraceLine> lines = parse_trace(text_of(words));
  Workspace& workspace = *TRY(kernels_.for_lines(lines));
  const bool was_given = !workspace.options().vmlinux.empty();
  const auto kernel = workspace.open({});
  if (!kernel && (was_given || workspace.options().fetch)) return fail(kernel.error());
  if (kernel) {
    const Target in_kernel = target_.kind == Target::Kind::module ? target_ : Target();
    BootDecoder decoder(workspace, **kernel, in_kernel);
    for (const TraceLine& line : lines) decoder.check(line);
    // The models of functions serve the next reports too, but must not pile up.
    constexpr std::uint64_t reports_for_each_model = 256;
    if (count_ % reports_for_each_model == 0) functions_ = {};
    const bool has_memory = is_end_of_dump && report.tid && dumped_->has_stopped_in(*report.tid);
    const std::uint64_t missed = has_memory ? dumped_->dump().missed_reads() : 0;
    const bool is_explained = explain_report(decoder, functions_, has_memory ? dumped_ : nullptr, report, explanation);
    if (has_memory && dumped_->dump().missed_reads() != missed)
      explanation.caveats.emplace_back(
          "Some memory is missing from the dump, so values that were there are not shown.");
    if (is_end_of_dump && !has_memory)
      explanation.caveats.emplace_back(
          "The kernel has not stopped at this report, so the dump's memory is of a later time, and is not used.");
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
  const std::vector<ReportWords> reports = find_reports(words, !has_reported_);
  const std::size_t last_of_dump = dumped_ != nullptr ? start_of_crash(words, reports) : SIZE_MAX;
  for (const auto& [first, end, has_ended] : reports) {
    note_boots(first);
    const auto message = message_before(std::span(words).first(first));
    kept =
        has_ended || is_last ? std::max(kept, end) : first - (message.empty() ? 0 : message.size() + words_of_cut_mark);
    const auto own = std::span(words).subspan(first, end - first);
    if (auto report = has_ended || is_last ? parse_report(own) : std::nullopt) {
      if (report->kind == Kind::warning && report->message.empty()) report->message = joined(message);
      Explanation& explanation = explanations.emplace_back(TRY(explain_one(*report, own, first == last_of_dump)));
      const std::string call = call_of(*report, explanation);
      explanation.is_same_call =
          !call.empty() && call == foreseen_call_ && (report->kind <= Kind::divide_error || report->kind == Kind::bug);
      foreseen_call_ = report->kind == Kind::kasan || report->kind == Kind::fortify ? call : "";
    }
  }
  note_boots(kept);
  if (kept < words.size()) pending_ = words[kept].text.data();
  return explanations;
}

}  // namespace probeline
