// -L, -V and -F.
#include "probeline/inspect.h"

#include <algorithm>

#include "base/text.h"
#include "cli/actions.h"
#include "cli/json.h"

namespace probeline::cli {
namespace {

void print_listing(const Context& context, const Listing& listing) {
  const std::string& path = listing.path.empty() ? listing.file : listing.path;
  if (!context.is_json())
    context.console.print(
        fmt::format("<{}{}{}:{}>", listing.function, listing.function.empty() ? "" : "@", path, listing.start));
  for (const ListedLine& line : listing.lines) {
    if (context.is_json()) {
      JsonObject object;
      object.text_or_null("function", listing.function)
          .text("file", listing.file)
          .number("line", line.line)
          .number("number", line.number);
      object.flag("probeable", line.probeable);
      context.console.write((line.text ? object.text("text", *line.text) : object.raw("text", "null")).line());
    } else if (line.probeable) {
      context.console.print(fmt::format("{:7}  {}", line.number, line.text.value_or("")));
    } else {
      context.console.print(fmt::format("{:9}{}", "", line.text.value_or("")), Colour::blue);
    }
  }
}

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
    object.text_or_null("reason", variable.reason)
        .raw("ranges", fmt::format("[{}]", join(ranges_of(variable, "[{},{}]"), ",")));
    variables.push_back(object.finish());
  }
  JsonObject object;
  object.text("spec", spec)
      .address("address", found.site.address.value)
      .text("symbol", found.site.symbol)
      .number("offset", found.site.offset);
  return object.frames(found.site.frames).raw("variables", fmt::format("[{}]", join(variables, ","))).line();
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

Result<void> run_lines(const Context& context) {
  const Command& command = context.command;
  if (command.requests.size() > 1)
    context.console.say("Warning: more than one --line options are detected. Only the first one is valid.");
  const auto listings =
      TRY(list_lines(context.session, target_for(command), command.requests.front().spec, command.probe));
  context.console.start_pager();
  for (const Listing& listing : listings) print_listing(context, listing);
  return {};
}

Result<void> run_variables(const Context& context) {
  const Command& command = context.command;
  const VariableOptions wanted{command.externs, either_filter(command.filters, VariableOptions().filter)};
  for (const std::string& spec : values_of(command.requests)) {
    const auto sites = TRY(list_variables(context.session, {target_for(command), spec}, wanted, command.probe));
    context.console.start_pager();
    if (!context.is_json()) context.console.print("Available variables at " + spec);
    for (const SiteVariables& found : sites) {
      if (context.is_json()) context.console.write(to_json_line(spec, found));
      if (!context.is_json()) print_variables(context, found);
    }
  }
  return {};
}

Result<void> run_functions(const Context& context) {
  std::vector<std::string> filters = values_of(context.command.requests);
  filters.insert(filters.end(), context.command.filters.begin(), context.command.filters.end());
  const auto names =
      TRY(list_functions(context.session, context.command.target, either_filter(filters, "!_* & !*@plt")));
  context.console.start_pager();
  for (const std::string& name : names)
    context.console.write(context.is_json() ? JsonObject().text("function", name).line() : printable(name) + "\n");
  return {};
}

}  // namespace probeline::cli
