// Which calls are wanted, and the tests of that in BPF.
#pragma once

#include "base/errno_names.h"
#include "probeline/calls.h"
#include "spec/condition.h"
#include "trace/plan.h"

namespace probeline {

struct WantedReturn {
  Relation relation = Relation::greater_or_equal;
  std::int64_t value = 0;
  bool is_any_error = false;

  /// The value has to be sign-extended.
  bool holds_for(std::int64_t number) const;
  bool is_exactly(std::int64_t number) const { return !is_any_error && relation == Relation::equal && value == number; }
};

struct WantedCalls {
  static Result<WantedCalls> parse(const CallOptions& options);

  /// Wants the calls that fail, unless a value or a time is wanted.
  WantedCalls or_any_error() const;
  bool wants_only_errors() const {
    return !slower_than_ns && returns &&
           (returns->is_any_error || (returns->relation == Relation::equal && is_error_number(returns->value)));
  }
  /// The runs of a system call's function that the wanted system calls can be made of.
  WantedCalls of_system_call_function() const;

  std::optional<Condition> condition;
  std::optional<WantedReturn> returns;
  std::optional<std::uint64_t> slower_than_ns;
  bool wants_interrupted = false;  ///< Each call that a signal interrupts is wanted, whatever the rest says.
};

/// A site at which no argument has been asked for yet.
Result<TracedSite> bare_site(OpenImage& image, const ResolvedSite& site);

/// Falls through if there is no condition, or it holds.
Result<void> emit_condition_at(bpf::SiteProgram& program, const TracedSite& traced,
                               const std::optional<Condition>& condition, bpf::Label otherwise);

/// At a return: falls through if the value is wanted.
void emit_return_test(bpf::SiteProgram& program, const Reading& result, const WantedReturn& wanted,
                      bpf::Label otherwise);

/// A function's parameters at its entry.
std::vector<Reading> plan_parameters(OpenImage& image, const ResolvedSite& entry);

}  // namespace probeline
