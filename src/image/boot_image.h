// A kernel as it is booted: vmlinuz. It has the code, the build-id, BTF and kallsyms, but no symbol table.
#pragma once

#include <string>

#include "image/elf_file.h"
#include "image/kallsyms.h"

namespace probeline {

/// An ELF file as it is, or the kernel in x86-64's bzImage or in arm64's Image, which may be packed whole or for EFI.
Result<ElfFile::Shared> open_kernel_file(const std::string& path);

/// The parts of a kernel that its symbols mark, without their offsets.
std::vector<Section> sections_by_symbols(const Kallsyms& kallsyms);

/// Reads the kernel's own tables, which a file without a symbol table has too.
std::optional<Kallsyms> kallsyms_in(const ElfFile& kernel);

/// What follows `Linux version `; empty if the file has no such line.
std::string_view banner_of(const ElfFile& kernel);

}  // namespace probeline
