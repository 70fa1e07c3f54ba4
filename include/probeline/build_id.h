// Which build an image is, and where its debug information lies. Build-ids are lower-case hex, of any length.
#pragma once

#include <string>
#include <vector>

#include "probeline/address.h"
#include "probeline/result.h"
#include "probeline/session.h"

namespace probeline {

/// A program or library in a process's memory.
struct MappedImage {
  std::string path;      ///< As it was when loaded. The file may since have been replaced or deleted.
  std::string build_id;  ///< Empty if the image has none.
  RuntimeAddress start;
  RuntimeAddress end;
};

/// Reads each build-id from the process's memory, so it is that of the code that really runs.
Result<std::vector<MappedImage>> mapped_images(int pid);

/// The same for the calling process. It opens no file, so it works in a sandbox.
Result<std::vector<MappedImage>> own_mapped_images();

/// Of a kernel, module or program; ENODATA if it has none.
Result<std::string> build_id(Session& session, const Target& target);

/// The path of the file with the target's DWARF. Each candidate is reported as a detail.
Result<std::string> find_debug_file(Session& session, const Target& target);

/// Builds the whole index of the target now, rather than each part when it is first needed.
Result<void> build_index(Session& session, const Target& target);

}  // namespace probeline
