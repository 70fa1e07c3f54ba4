#include "trace/hooks.h"

#include "session/anchors.h"

namespace probeline {

Result<bpf::Hook> hook_at(const OpenImage& image, const Position& position, bool is_return) {
  if (is_return && !position.is_at_entry())
    return fail(ErrorKind::invalid, "A return probe has to be at a function's entry.");
  if (!image.is_in_kernel()) {
    const UserLocation location = TRY(user_location_of(image, position.address));
    return bpf::Hook{true, is_return, "", location.path, location.offset.value};
  }
  const KernelLocation location = TRY(kernel_location_of(image, position, Anchor::text));
  return bpf::Hook{false, is_return, location.module,  location.symbol,       location.offset,
                   0,     &image,    position.address, position.offset() == 0};
}

bpf::Placer placer_of(Workspace& workspace) {
  return [&workspace](const Image& image, LinkAddress place) { return workspace.to_runtime(image, place); };
}

bpf::SiteProgram program_at(Workspace& workspace, const OpenImage& image, LinkAddress address) {
  return bpf::SiteProgram{!image.is_in_kernel(), &image, address, placer_of(workspace)};
}

}  // namespace probeline
