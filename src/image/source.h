#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "c/macro_table.h"
#include "image/kernel.h"

namespace probeline {

struct SourceText {
  std::string path;  ///< This is the file that was opened.
  std::string contents;
  std::string other_version;  ///< This is its tree's version of Linux, if that is not the kernel's.
  std::vector<std::string_view> lines;
  /// Whether the text is what was compiled, by the first line of each function that has been checked, or 0 for all.
  mutable std::map<std::uint32_t, bool> agreement;
  /// Of another version: the lines that a copy of a function confirms, by the offset of its DWARF entry.
  mutable std::map<std::uint64_t, std::map<std::uint32_t, std::string_view>> confirmed;

  /// Line ends do not count, since a checkout may have changed them.
  bool has_md5(std::span<const std::uint8_t, 16> md5) const;
  /// Counting from 1; empty past the end.
  std::string_view line(std::uint32_t number) const { return number - 1 < lines.size() ? lines[number - 1] : ""; }
};

/// Finds and keeps an image's source files.
class Sources {
 public:
  Sources(const Image& image, const Options& options) : image_(image), options_(options) {}

  /// The kernel has the trees that were given, and its own for the images that are part of it.
  void look_in(Kernel& kernel, bool is_part_of_it) {
    kernel_ = &kernel;
    is_part_of_kernel_ = is_part_of_it;
  }

  /// `path` is as the debug information has it. A failure says where it looked.
  Result<const SourceText*> find(const std::string& path);
  /// Those of a source file and of its headers.
  MacroTable& macros_of(const std::string& path);

 private:
  std::vector<std::string> ends_of(const std::string& path) const;
  std::vector<std::string> places_outside_trees(const std::string& path) const;
  /// It has no lines yet.
  Result<SourceText> read(const std::string& path) const;

  const Image& image_;
  const Options& options_;
  Kernel* kernel_ = nullptr;
  bool is_part_of_kernel_ = false;
  std::map<std::string, Result<std::unique_ptr<SourceText>>> files_;
  std::map<std::string, Result<std::string>> headers_;  ///< A file has hundreds, and needs the lines of few.
  std::map<std::string, MacroTable> macros_;
};

}  // namespace probeline
