// Puts probes on functions, the roots, and on callees of theirs, so that each wanted call leaves a log.
#pragma once

#include <deque>

#include "follow/breakpoints.h"
#include "session/workspace.h"

namespace probeline {

class Follower {
 public:
  /// Fills in a function's `wanted_instructions`.
  using Planner = std::function<void(FollowedFunction&)>;
  Follower(Workspace& workspace, Planner plan)
      : workspace_(workspace), plan_(std::move(plan)), reader_(sites_), skipped_callers_(workspace) {
    for (std::uint32_t site = 0; site < Journal::stack_site_count; ++site)
      sites_.push_back({nullptr, none, {.site = site, .size = Journal::stack_event_size}});
  }

  /// An entry always gives the same object, which has no probes until it is added.
  FollowedFunction& function_at(OpenImage& image, const ResolvedSite& entry);
  FollowedFunction* function_at(OpenImage& image, LinkAddress address);
  /// `position` may be in a cold part.
  FollowedFunction* function_holding(OpenImage& image, const Position& position);
  /// What a direct call or tail call goes to; null if that is unknown.
  FollowedFunction* direct_callee(const FollowedFunction& caller, std::uint32_t instruction);
  /// What any call in a log went to, also an indirect one; null if that is unknown.
  FollowedFunction* callee_in(const CallLog& log, const Invocation& caller, std::size_t position);
  /// Null unless the event tells where an indirect call goes.
  FollowedFunction* target_of(const Event& event);
  /// The addresses of an event that holds a stack, innermost first.
  std::vector<RuntimeAddress> stack_in(const Event& event);
  /// Has the planner do its work, once.
  void plan(FollowedFunction& function);
  /// Planning takes seconds, and is given up when the trace has to end.
  bool must_stop() const { return tracer_ != nullptr && tracer_->must_stop(); }
  /// Makes each event hold the registers. This has to come before `start`.
  void keep_registers() { keeps_registers_ = true; }
  /// Estimates how many probes a function takes.
  std::size_t cost_of(FollowedFunction& function);

  /// This has to outlive the tracer's run, and so has `wanted`. With another tracer, all functions have to be added
  /// again.
  Result<void> start(Tracer& tracer, Journal::Features features);
  /// `emit_extra` may send a record of its own before each wanted call's last.
  using Extra = std::function<void(bpf::SiteProgram&)>;
  Result<void> add_root(FollowedFunction& function, const WantedCalls& wanted, const Extra& emit_extra = {});
  /// This also works while the tracer runs. The functions must have passed their `check`.
  Result<void> add_callees(const std::vector<FollowedFunction*>& functions);

  /// Gives the name of the function, if the owner is one.
  std::optional<std::string> note_drop(const void* owner);
  /// Gives the functions that have lost their probes, and lets them be added again.
  std::vector<FollowedFunction*> take_dropped();

  /// Their hits go into the journal of the task's innermost call, so the features must include callees.
  BreakpointWatch& breakpoints() { return breakpoints_; }

  std::optional<CallLog> take(const Record& record);
  std::vector<const FollowedFunction*> probed_functions() const;
  const std::vector<const FollowedFunction*>& roots() const { return roots_; }
  /// The calls of roots whose return has not been seen, but for the `replaced_calls`, whose frame another has taken.
  std::vector<CallLog> open_calls() const;
  Result<std::uint64_t> replaced_calls() const { return journal_->calls().replaced(); }
  Result<void> forget_open_calls() const { return journal_->clear(); }

 private:
  /// A function while it gets its probes.
  struct Pending {
    FollowedFunction* function;
    std::set<std::uint32_t> watched, refused;
  };

  std::vector<std::uint32_t> choose_instructions(Pending& pending);
  EventSite& add_site(FollowedFunction& function, std::uint32_t instruction, const bpf::SiteProgram& program,
                      bool is_entry);
  Result<bpf::SiteProgram> program_for(FollowedFunction& function, std::uint32_t instruction, bool is_breakpoint);
  Result<void> emit_entry(bpf::SiteProgram& program, FollowedFunction& root, const WantedCalls& wanted,
                          const ExitWatch* exits, bpf::Label done);
  void emit_exit(bpf::SiteProgram& program, FollowedFunction& root, const WantedCalls& wanted, const Extra& emit_extra,
                 const Exit& exit, bpf::Label done);
  Result<void> add_unprobed_root(FollowedFunction& root, const WantedCalls& wanted, const Extra& emit_extra);
  Result<void> attach_instructions(std::vector<Pending> all);

  Workspace& workspace_;
  Planner plan_;
  MappedFunctions mapped_;
  std::map<const Symbol*, FollowedFunction> functions_;
  std::set<const FollowedFunction*> planned_;
  std::vector<const FollowedFunction*> roots_;
  std::deque<EventSite> sites_;
  CallLogReader reader_;
  SkippedCallers skipped_callers_;
  bool keeps_registers_ = false;
  Tracer* tracer_ = nullptr;
  std::unique_ptr<Journal> journal_;
  std::vector<std::unique_ptr<ExitWatch>> exits_;
  BreakpointWatch breakpoints_{
      workspace_, [this](FollowedFunction& function, std::uint32_t instruction) {
        plan(function);
        return program_for(function, instruction, true).map([this](const bpf::SiteProgram& body) {
          return tracer_->filtered(body, [this](bpf::Assembler& program) { journal_->emit_flush(program); });
        });
      }};
};

}  // namespace probeline
