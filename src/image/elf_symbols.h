#pragma once

#include <vector>

#include "image/elf_file.h"
#include "image/symbols.h"

namespace probeline {

/// The symbols of all the files of one image, each once. A dynamic symbol's name has its version: `f@@V2`.
/// With `near`, only those around that address.
Symbols read_elf_symbols(const std::vector<ElfFile::Shared>& files, std::optional<LinkAddress> near = {});

}  // namespace probeline
