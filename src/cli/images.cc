// The actions that are about a target's files.
#include "cli/actions.h"
#include "cli/json.h"
#include "probeline/build_id.h"

namespace probeline::cli {

Result<void> run_build_id(const Context& context) {
  const Target& target = context.command.target;
  if (target.kind != Target::Kind::process || !target.name.empty()) {
    const std::string id = TRY(build_id(context.session, target));
    context.console.write(context.is_json() ? JsonObject().text("build_id", id).line() : id + "\n");
    return {};
  }
  for (const MappedImage& image : TRY(mapped_images(target.pid))) {
    if (context.is_json()) {
      JsonObject object;
      object.text_or_null("build_id", image.build_id).text("path", image.path);
      context.console.write(object.address("start", image.start.value).address("end", image.end.value).line());
    } else {
      context.console.print(fmt::format("{} {}", image.build_id.empty() ? "-" : image.build_id, image.path));
    }
  }
  return {};
}

Result<void> run_find_debug(const Context& context) {
  const std::string path = TRY(find_debug_file(context.session, context.command.target));
  context.console.write(context.is_json() ? JsonObject().text("path", path).line() : printable(path) + "\n");
  return {};
}

Result<void> run_index(const Context& context) {
  TRY(build_index(context.session, context.command.target));
  if (context.is_json()) context.console.write(JsonObject().flag("indexed", true).line());
  return {};
}

}  // namespace probeline::cli
