#pragma once

#include <libelf.h>

#include <memory>

#include "base/file.h"

namespace probeline {

using ElfHandle = std::unique_ptr<Elf, ReleaseWith<elf_end>>;

/// libelf's view of a file's bytes, which have to outlive it. Null if they are no ELF file.
inline ElfHandle elf_in_memory(Bytes bytes) {
  elf_version(EV_CURRENT);
  return ElfHandle(elf_memory(const_cast<char*>(as_text(bytes).data()), bytes.size()));
}

}  // namespace probeline
