#include "image/program.h"
#include "probeline/build_id.h"
#include "session/workspace.h"

namespace probeline {
namespace {

/// This spares the search for debug information that opening the image would start.
Result<std::string> build_id_or_empty(Workspace& workspace, const Target& target) {
  switch (target.kind) {
    case Target::Kind::kernel:
      return workspace.kernel().build_id();
    case Target::Kind::module:
      return workspace.kernel().module_build_id(target.name);
    case Target::Kind::program:
      return TRY(ElfFile::open(TRY(find_program(target.name, target.pid, workspace.options()))))->build_id();
    default:
      return TRY(workspace.open(target, Download::no))->build_id;
  }
}

}  // namespace

Result<std::vector<MappedImage>> mapped_images(int pid) {
  std::vector<MappedImage> images;
  std::ranges::transform(TRY(read_mappings(pid)), std::back_inserter(images), &Mapping::image);
  return images;
}

Result<std::string> build_id(Session& session, const Target& target) {
  std::string id = TRY(build_id_or_empty(workspace_of(session), target));
  if (id.empty())
    return fail(ErrorKind::no_data, "{} has no build-id. Link it with --build-id.",
                target.name.empty() ? "The image" : target.name);
  return id;
}

Result<std::string> find_debug_file(Session& session, const Target& target) {
  return TRY(TRY(workspace_of(session).open(target))->dwarf())->file().elf->path();
}

Result<void> build_index(Session& session, const Target& target) {
  OpenImage& image = *TRY(workspace_of(session).open(target));
  if (!image.cache.enabled() && image.debug) {
    return fail(ErrorKind::invalid,
                "There is nowhere to keep an index: it is switched off, or neither XDG_CACHE_HOME nor HOME is set.");
  }
  DebugInfo& debug = *TRY(image.dwarf());
  image.symbols();
  image.refusals();
  return debug.build_whole_index();
}

}  // namespace probeline
