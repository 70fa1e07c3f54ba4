#include "session/numbers.h"

namespace probeline {

bool takes_runtime_addresses(Workspace& workspace, const Target& target) {
  if (target.kind == Target::Kind::process) return target.name.empty();
  // An image that is not running was never moved, as far as anybody can know.
  return target.kind != Target::Kind::program &&
         (!workspace.options().kallsyms.empty() || workspace.kernel().is_running());
}

Result<ImageAddress> place_number(Workspace& workspace, const Target& target, std::uint64_t number) {
  const bool is_module_offset = target.kind == Target::Kind::module && number <= UINT32_MAX;
  if (is_module_offset || !takes_runtime_addresses(workspace, target))
    return ImageAddress{TRY(workspace.open(target)), {number}};
  if (target.kind != Target::Kind::process) return workspace.from_runtime({number});
  for (const Mapping& mapping : *TRY(workspace.mappings(target.pid))) {
    if (number >= mapping.image.start.value && number < mapping.image.end.value)
      return ImageAddress{TRY(workspace.open(target.pid, mapping)), mapping.to_link({number})};
  }
  return fail(ErrorKind::not_found, "No program or library of process {} is mapped at {:#x}.", target.pid, number);
}

}  // namespace probeline
