#pragma once

#include <bit>
#include <memory>
#include <string>
#include <vector>

#include "arch/arch.h"
#include "base/flat_array.h"
#include "base/result.h"
#include "probeline/address.h"

namespace probeline {

struct Section {
  std::string name;
  std::uint32_t type = 0;
  std::uint64_t flags = 0;
  LinkAddress address;  ///< In a module, our own layout sets this.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  std::uint64_t alignment = 0;

  bool is_loaded() const;
  bool is_code() const;
  bool holds(LinkAddress inside) const { return inside - address < size; }
};

struct Segment {
  std::uint32_t type = 0;
  std::uint32_t flags = 0;
  FileOffset offset;
  LinkAddress address;
  std::uint64_t file_size = 0;
  std::uint64_t alignment = 0;
  std::uint64_t memory_size = 0;
};

/// Nothing outside the parts of the file that are loaded.
std::optional<FileOffset> file_offset_in(std::span<const Segment> segments, LinkAddress address);
std::optional<LinkAddress> address_in(std::span<const Segment> segments, FileOffset offset);

/// One ELF file's headers and bytes. Safe to share between threads.
class ElfFile {
 public:
  using Shared = std::shared_ptr<const ElfFile>;

  /// A file compressed as a whole, such as a `.ko.xz`, is unpacked.
  static Result<Shared> open(const std::string& path);
  static Result<Shared> from_bytes(const std::string& name, Buffer bytes, std::optional<std::uint64_t> identity = {});

  /// For what has no ELF headers of its own, such as an arm64 kernel. Where sections overlap, the first counts.
  static Shared from_sections(const std::string& name, const Arch& arch, std::string build_id, Buffer bytes,
                              std::vector<Section> sections);

  const std::string& path() const { return path_; }
  /// Changes whenever the file does.
  std::uint64_t identity() const { return identity_; }
  Bytes whole() const { return bytes_.all(); }
  const Buffer& shared_bytes() const { return bytes_; }
  /// Null unless it is a 64-bit little-endian file of a supported machine.
  const Arch* arch() const { return arch_; }
  bool is_relocatable() const { return is_relocatable_; }
  /// In hex; empty if it has none.
  const Result<std::string>& build_id() const { return build_id_; }
  bool has_dwarf() const { return find_section(".debug_info") != nullptr || find_section(".zdebug_info") != nullptr; }

  const std::vector<Section>& sections() const { return sections_; }
  const std::vector<Segment>& segments() const { return segments_; }
  /// Null if it is missing or has no bytes in this file.
  const Section* find_section(std::string_view name) const;
  const Section* section_at(LinkAddress address) const;

  /// Gives the bytes as they lie in the file, or none if they do not.
  Buffer raw(const Section& section) const;
  /// Unpacked and, in a module, relocated. Empty if there is no such section.
  Result<Buffer> contents(std::string_view section_name) const;
  /// Gives the bytes from an address to the end of its section or segment.
  Bytes bytes_at(LinkAddress address) const;
  /// The pointer that is stored at an address, as a link address; 0 if there is none.
  LinkAddress pointer_at(LinkAddress address) const;

 private:
  Result<void> read_headers();
  void lay_out_module();
  Result<std::string> find_build_id(std::endian order) const;
  Result<Buffer> unpacked(const Section& section) const;
  Buffer relocated(const Section& section, Buffer bytes) const;

  std::string path_;
  Buffer bytes_;
  std::uint64_t identity_ = 0;
  const Arch* arch_ = nullptr;
  bool is_relocatable_ = false;
  Result<std::string> build_id_;
  std::vector<Section> sections_;
  std::vector<Segment> segments_;
};

}  // namespace probeline
