// A .dwp file has the sections of many .dwo files end to end, and an index of what belongs to each unit.
#pragma once

#include <cstdint>

#include "image/elf_file.h"

namespace probeline {

/// The unit's part of each section, as if it were its .dwo file.
Result<ElfFile::Shared> unit_of_package(const ElfFile& package, std::uint64_t dwo_id);

}  // namespace probeline
