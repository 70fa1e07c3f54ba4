#include <algorithm>

#include "base/text.h"
#include "cli/actions.h"
#include "cli/json.h"
#include "probeline/inspect.h"

namespace probeline::cli {
namespace {

std::vector<std::string> ranges_of(const ListedVariable& variable, std::string_view format) {
  std::vector<std::string> ranges;
  for (const auto& [low, high] : variable.ranges) ranges.push_back(fmt::format(fmt::runtime(format), low, high));
  return ranges;
}

std::string to_json_line(const std::string& spec, const SiteVariables& found) {
  std::vector<std::string> variables;
  for (const ListedVariable& variable : found.variables) {
    JsonObject object;
    object.text("name", variable.name)
        .text("type", variable.type)
        .flag("available", variable.available)
        .flag("external", variable.external);
    object.text_or_null("reason", variable.reason).array("ranges", ranges_of(variable, "[{},{}]"));
    variables.push_back(object.finish());
  }
  JsonObject object;
  object.text("spec", spec)
      .address("address", found.site.address.value)
      .text("symbol", found.site.symbol)
      .number("offset", found.site.offset);
  return object.frames(found.site.frames).array("variables", variables).line();
}

void print_variables(const Context& context, const SiteVariables& found) {
  std::vector<std::string> rows;
  for (const ListedVariable& variable : found.variables) {
    std::string row = fmt::format("{}\t{}", variable.type, variable.name);
    if (context.command.range && variable.external) row.insert(0, "[EXT]\t");
    if (context.command.range && !variable.external) {
      row = fmt::format("[{}]\t{}\t@<{}+[{}]>", variable.available ? "VAL" : "INV", row, found.site.symbol,
                        join(ranges_of(variable, "{}-{}"), ","));
    }
    if (variable.available || (context.command.range && !variable.external && !variable.ranges.empty()))
      rows.push_back(std::move(row));
  }
  std::ranges::sort(rows);
  if (rows.empty()) rows.emplace_back("(No matched variables)");
  context.console.print(fmt::format("\t@<{}+{}>", found.site.symbol, found.site.offset));
  for (const std::string& row : rows) context.console.print("\t\t" + row);
}

}  // namespace

Result<void> run_variables(const Context& context) {
  const Command& command = context.command;
  const VariableOptions wanted{command.externs, either_filter(command.filters, VariableOptions().filter)};
  for (const std::string& spec : values_of(command.requests)) {
    const auto sites = TRY(list_variables(context.session, target_for(command), spec, wanted, command.probe));
    context.console.start_pager();
    if (!context.is_json()) context.console.print("Available variables at " + spec);
    for (const SiteVariables& found : sites) {
      if (context.is_json()) context.console.write(to_json_line(spec, found));
      if (!context.is_json()) print_variables(context, found);
    }
  }
  return {};
}

}  // namespace probeline::cli
