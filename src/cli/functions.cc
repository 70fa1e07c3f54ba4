#include "cli/actions.h"
#include "cli/json.h"
#include "probeline/inspect.h"

namespace probeline::cli {

Result<void> run_functions(const Context& context) {
  std::vector<std::string> filters = values_of(context.command.requests);
  filters.insert(filters.end(), context.command.filters.begin(), context.command.filters.end());
  const auto names =
      TRY(list_functions(context.session, context.command.target, either_filter(filters, usual_functions)));
  context.console.start_pager();
  for (const std::string& name : names)
    context.console.write(context.is_json() ? JsonObject().text("function", name).line() : printable(name) + "\n");
  return {};
}

}  // namespace probeline::cli
