#include "follow/roots.h"

#include "base/report.h"
#include "session/live_sites.h"

namespace probeline {
namespace {

Result<void> check_root(FollowedFunction& function, const WantedCalls& wanted) {
  const std::string& symbol = function.entry.position.symbol_name;
  if (wanted.returns && !function.result.expression)
    return fail(ErrorKind::invalid, "The calls of {} cannot be followed: {}.", symbol,
                availability(function.result) ? "it returns a structure" : function.result.why_missing.cause);
  if (wanted.returns && function.result.shape == Reading::Shape::hex) {
    note(function.image().options(), "The return type of {} is unknown. It is taken for int.", symbol);
    function.result = *plan_cast(read_register(function.image().arch->return_register), "s32");
    function.result.is_return_value = true;
  }
  return function.check();
}

}  // namespace

Result<std::vector<FollowedFunction*>> find_roots(Workspace& workspace, Follower& follower, const Request& request,
                                                  const TraceScope& scope, const WantedCalls& wanted,
                                                  const ProbeOptions& options) {
  std::vector<FollowedFunction*> roots;
  std::vector<Error> obstacles;
  std::size_t branches = 0;
  bool is_partial = false;
  for (const auto& [image, sites] : TRY(whole_functions(workspace, request, scope, options, &is_partial))) {
    for (const ResolvedSite& site : sites) {
      FollowedFunction& function = follower.function_at(*image, site);
      const auto checked = check_root(function, wanted);
      checked ? roots.push_back(&function) : obstacles.push_back(checked.error());
      if (checked)
        branches +=
            static_cast<std::size_t>(std::ranges::count_if(function.flow().instructions, &Instruction::is_decision));
    }
  }
  if (roots.empty()) return fail(obstacles.front());
  roots.front()->has_unprobed_copies = is_partial || !obstacles.empty();
  TRY(check_probe_count(request.spec, branches, options));
  for (const Error& obstacle : obstacles) warn(workspace.options(), "{}", obstacle);
  const auto lacks_source = [](FollowedFunction* root) {
    return root->entry.scope != none && root->code.source_of(root->entry.scope) == nullptr;
  };
  if (std::ranges::all_of(roots, lacks_source))
    note(workspace.options(),
         "Without the source, a line that the compiler merged into another can be taken for that one.",
         Advice{"Give the source tree with", Control::source_dir, "DIR"});
  return roots;
}

}  // namespace probeline
