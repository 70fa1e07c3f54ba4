// The one search for debug files, for kernels, modules, programs and libraries alike.
#pragma once

#include <string>
#include <vector>

#include "image/elf_file.h"
#include "probeline/session.h"

namespace probeline {

/// Whether debuginfod may be asked. A look through all loaded modules for a mistyped name must not fetch them all.
enum class Download { no, yes };

struct DebugQuery {
  std::string build_id;
  ElfFile::Shared binary;                 ///< The image itself, if it is available.
  std::string path;                       ///< The image is installed here, if that is known.
  std::vector<std::string> roots;         ///< Folders laid out like `/`, to search in this order.
  std::vector<std::string> usual_places;  ///< Distributions put the image's debug file here.
  Download download = Download::yes;

  bool needs_search() const { return !binary || !binary->has_dwarf(); }
};

struct DebugSearch {
  ElfFile::Shared debug;                 ///< Has DWARF.
  ElfFile::Shared symbols;               ///< Failing that, a file of the same build with a symbol table.
  bool timed_out = false;                ///< debuginfod did.
  std::vector<std::string> passed_over;  ///< "PATH: why", for what exists or was asked and did not serve.
};

/// Tells each candidate and its verdict to `options` as a detail.
DebugSearch find_debug_file(const DebugQuery& query, const Options& options);

/// The file that dwz moved the shared parts of `debug` to; null if it has none.
Result<ElfFile::Shared> find_alternate_file(const ElfFile& debug, const std::vector<std::string>& roots,
                                            const Options& options);

/// `--debug-dir`, then `usr/lib/debug` under each root.
std::vector<std::string> debug_directories(const std::vector<std::string>& roots, const Options& options);

/// `path` as seen from inside `root`.
std::string under_root(std::string_view root, std::string_view path);

}  // namespace probeline
