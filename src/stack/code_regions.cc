#include "stack/code_regions.h"

#include <elf.h>

namespace probeline {
namespace {

CodeRegion code_region(Workspace& workspace, int pid, const Mapping& mapping) {
  RuntimeAddress code_end = mapping.image.end;
  for (const Segment& segment : mapping.segments) {
    if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0)
      code_end = {mapping.bias + segment.address.value + segment.file_size};
  }
  return {mapping.image.start, code_end, mapping.bias, mapping.image.path, opener_of(workspace, pid, mapping),
          mapping.image.end};
}

}  // namespace

std::function<OpenImage*(Download)> opener_of(Workspace& workspace, int pid, const Mapping& mapping) {
  return [&workspace, pid, mapping](Download download) {
    return workspace.open(pid, mapping, download).value_or(nullptr);
  };
}

Result<std::vector<CodeRegion>> code_regions_of(Workspace& workspace, int pid) {
  std::vector<CodeRegion> regions;
  for (const Mapping& mapping : TRY(read_mappings(pid))) regions.push_back(code_region(workspace, pid, mapping));
  return regions;
}

}  // namespace probeline
