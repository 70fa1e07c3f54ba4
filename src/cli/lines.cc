#include <algorithm>

#include "cli/actions.h"
#include "cli/json.h"
#include "probeline/inspect.h"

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
      object.flag("probeable", line.probeable).flag("traceable", line.traceable);
      context.console.write((line.source ? object.text("source", *line.source) : object.raw("source", "null")).line());
    } else if (line.traceable) {
      context.console.print(
          fmt::format("{:7}{} {}", line.number, line.probeable ? ' ' : '*', line.source.value_or("")));
    } else {
      context.console.print(fmt::format("{:9}{}", "", line.source.value_or("")), Colour::blue);
    }
  }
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
  const auto has_marked_line = [](const Listing& listing) {
    return std::ranges::any_of(listing.lines, [](const ListedLine& line) { return line.traceable && !line.probeable; });
  };
  if (!context.is_json() && std::ranges::any_of(listings, has_marked_line))
    context.console.print("* Only --trace takes this line.", Colour::dim);
  return {};
}

}  // namespace probeline::cli
