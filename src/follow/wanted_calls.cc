#include "follow/wanted_calls.h"

#include "base/errno_names.h"
#include "trace/conditions.h"
#include "trace/hooks.h"
#include "variables/site_variables.h"

namespace probeline {

bool WantedReturn::holds_for(std::int64_t number) const {
  if (is_any_error) return is_error_number(number);
  // By Relation.
  return std::array{number == value, number != value, number<value, number <= value, number> value, number >= value,
                    (number & value) != 0}
      .at(static_cast<std::size_t>(relation));
}

Result<WantedCalls> WantedCalls::parse(const CallOptions& options) {
  WantedCalls wanted;
  if (!options.condition.empty()) wanted.condition = TRY(parse_condition(options.condition));
  if (!options.returns.empty()) {
    const auto [relation, value] = TRY(parse_wanted_return(options.returns));
    wanted.returns = {relation, value};
  }
  if (options.slower_than) wanted.slower_than_ns = static_cast<std::uint64_t>(options.slower_than->count());
  return wanted;
}

WantedCalls WantedCalls::or_any_error() const {
  WantedCalls wanted = *this;
  if (!returns && !slower_than_ns) wanted.returns = {.is_any_error = true};
  return wanted;
}

WantedCalls WantedCalls::of_system_call_function() const {
  WantedCalls wanted = or_any_error();
  wanted.wants_interrupted = slower_than_ns || wanted.returns->holds_for(-EINTR);
  // The system call takes a little longer than its function.
  if (slower_than_ns) wanted.slower_than_ns = *slower_than_ns / 2;
  return wanted;
}

Result<TracedSite> bare_site(OpenImage& image, const ResolvedSite& site) {
  TracedSite traced{.image = &image, .site = site, .hook = TRY(hook_at(image, site.position))};
  if (site.is_entry && site.scope == site.position.real) traced.readings = plan_parameters(image, site);
  return traced;
}

Result<void> emit_condition_at(bpf::SiteProgram& program, const TracedSite& traced,
                               const std::optional<Condition>& condition, bpf::Label otherwise) {
  if (!condition) return {};
  const ResolvedSite& site = traced.site;
  const auto emitted = emit_condition(
      program, *condition, [&](const Argument& term) { return read_term(traced, term); }, otherwise);
  if (emitted) return {};
  return fail(emitted.error(), "The condition cannot be tested at {}+{}. {}", site.position.symbol_name,
              site.position.offset(), emitted.error());
}

void emit_return_test(bpf::SiteProgram& program, const Reading& result, const WantedReturn& wanted,
                      bpf::Label otherwise) {
  // An error is one whatever the type says: `unsigned int` and pointers carry them too.
  const bool is_below_zero = wanted.value == 0 && wanted.relation == Relation::less;
  const bool is_about_errors = wanted.is_any_error || wanted.value < 0 || is_below_zero;
  program.evaluate(is_about_errors && result.size == 4 ? extract(result.expression, 0, 32, true) : result.expression,
                   otherwise);
  // Every kernel pointer is negative, so there `< 0` means an error.
  const bool is_any_error = wanted.is_any_error || (result.size == 8 && !result.type.is_signed() && is_below_zero);
  program.set(bpf::r1, static_cast<std::uint64_t>(is_any_error ? -largest_errno : wanted.value));
  emit_relation(program, is_any_error ? Relation::greater_or_equal : wanted.relation,
                !is_any_error && (is_about_errors || result.type.is_signed()), otherwise);
}

std::vector<Reading> plan_parameters(OpenImage& image, const ResolvedSite& entry) {
  std::vector<Reading> readings;
  auto scope = VariablesAt::open(image, entry);
  if (!scope) return readings;
  for (VariablesAt::Visible& local : scope->locals()) {
    if (!local.variable->is_parameter) continue;
    if (auto passed = scope->by_convention(*local.variable)) local.fetch.storage = std::move(*passed);
    readings.push_back(*plan_reading(local.fetch, {.name = std::string(local.variable->name)}, &image));
  }
  return readings;
}

}  // namespace probeline
