// A kernel's crash dump, in the kdump or ELF format, through libkdumpfile. Only the pages that are asked for are read.
#pragma once

#include <memory>
#include <unordered_map>

#include "arch/page_tables.h"
#include "base/shared_library.h"
#include "image/kernel_identity.h"

struct _kdump_ctx;  // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

namespace probeline {

class CrashDump {
 public:
  static Result<std::unique_ptr<CrashDump>> open(const std::string& path);
  CrashDump(std::string path, Descriptor file, const char* library_name);

  const std::string& path() const { return path_; }
  const Arch& arch() const { return *tables_.arch; }
  KernelIdentity identity();
  /// This is how far KASLR has moved the kernel.
  std::uint64_t slide() const { return number("KERNELOFFSET").value_or(0); }

  /// It takes an address of the kernel's. False if any of the bytes is not mapped, or is missing from the dump.
  bool read(std::uint64_t address, std::span<std::uint8_t> bytes);
  /// How many reads have failed for a page that the kernel had and the dump lacks.
  std::uint64_t missed_reads() const { return missed_reads_; }

 private:
  /// These give a value of VMCOREINFO.
  std::string text(std::string_view key) const;
  std::optional<std::uint64_t> number(std::string_view key) const;
  bool read_physical(std::uint64_t address, std::span<std::uint8_t> bytes);

  std::string path_;
  Descriptor file_;
  SharedLibrary library_;
  std::unique_ptr<_kdump_ctx, void (*)(_kdump_ctx*)> context_;
  PageTables tables_;
  std::unordered_map<std::uint64_t, std::uint64_t> physical_pages_;
  std::uint64_t missed_reads_ = 0;
};

}  // namespace probeline
