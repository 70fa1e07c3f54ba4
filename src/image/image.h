#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/cache.h"
#include "image/elf_file.h"
#include "image/locator.h"
#include "image/symbols.h"

namespace probeline {

/// It gives no bytes unless all can be read.
using MemoryReader = std::function<std::vector<std::uint8_t>(RuntimeAddress address, std::size_t size)>;

/// A vmlinux, module, program or library, with whatever was found of its files.
struct Image {
  enum class Kind { kernel, module, program };

  Kind kind = Kind::program;
  std::string name;            ///< A module's name, the path by which the kernel reaches a program, or "the kernel".
  std::string installed_path;  ///< What people call a program whose `name` leads through /proc.
  std::string build_id;
  const Arch* arch = nullptr;
  ElfFile::Shared binary;       ///< Has the instructions. Null if only a debug file or kallsyms was found.
  ElfFile::Shared debug;        ///< Has DWARF. Null if there is none.
  ElfFile::Shared symbol_file;  ///< Has the symbol table, where `debug` is null.
  Error no_debug;               ///< Why `debug` is null, and what to install.
  Error no_code;                ///< Why `binary` is null, where there is more to say than that.
  std::string btf_path;         ///< The running kernel has its BTF here.
  std::vector<Segment> segments;
  std::vector<std::string> roots;  ///< Its other files are looked for below these.
  Cache cache;
  bool is_reachable = true;  ///< Whether `name` opens the program, as a uprobe needs.
  bool download_timed_out = false;
  bool is_in_memory = false;  ///< `binary` is a copy of the running kernel, so its addresses are run-time ones.
  MemoryReader read_memory;   ///< With `is_in_memory`, this reads what is outside that copy.
  bool has_made_up_addresses = false;  ///< Symbols came from a kallsyms that hides theirs.

  /// Read on first use, which must not race with another.
  const Symbols& symbols() const;
  /// Lets `symbols` give only those around an address for as long as `work` runs, if that spares reading them all and
  /// changes no answer about it. Only the first call does, since a second is a sign of many.
  void with_symbols_near(LinkAddress address, const std::function<void()>& work) const;
  void set_symbols(Symbols symbols) { symbols_ = std::move(symbols); }

  bool is_in_kernel() const { return kind != Kind::program; }
  /// The file whose section headers describe the image; null if there is no file at all.
  const ElfFile* layout() const;
  Bytes bytes_at(LinkAddress address) const { return binary ? binary->bytes_at(address) : Bytes{}; }
  std::optional<FileOffset> to_file_offset(LinkAddress address) const { return file_offset_in(segments, address); }
  std::optional<LinkAddress> from_file_offset(FileOffset offset) const { return address_in(segments, offset); }

 private:
  std::vector<ElfFile::Shared> files() const;
  bool is_stripped_kernel() const;

  mutable std::optional<Symbols> symbols_;
  mutable bool was_read_in_part_ = false;
};

/// For a function whose bytes are missing.
Error why_no_code(const Image& image);

/// Searches for the debug file and puts the image together. `package` says what to install if there is none.
Result<Image> load_image(Image::Kind kind, const std::string& name, const DebugQuery& query, std::string_view package,
                         const Options& options);

}  // namespace probeline
