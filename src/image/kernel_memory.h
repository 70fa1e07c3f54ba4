// The running kernel as a file: a copy of its code and tables from /proc/kcore, at their run-time addresses. The code
// is as the kernel has patched it.
#pragma once

#include <string>

#include "image/image.h"
#include "image/kallsyms.h"

namespace probeline {

/// Whether it is certain that nobody's probe has replaced an instruction.
bool is_kernel_code_unprobed();

MemoryReader open_kernel_memory();
/// Functions with a probe inside have no bytes in it.
Result<ElfFile::Shared> copy_running_kernel(const Kallsyms& kallsyms, const std::string& build_id);

}  // namespace probeline
