// The objects of the running kernel, or of one in a crash dump. Reading them takes no lock and stops nothing, so any of
// them may change or be freed meanwhile. Every walk has a bound, and a caller checks that an object is still what it
// was.
#pragma once

#include <unordered_map>

#include "image/crash_dump.h"
#include "objects/kernel_types.h"
#include "session/workspace.h"

namespace probeline {

class KernelState;

/// A value in the kernel's memory. One that could not be reached is false, and so is all that is reached from it.
class KernelObject {
 public:
  KernelObject() = default;
  KernelObject(KernelState& kernel, const Type& type, std::uint64_t address)
      : kernel_(&kernel), type_(type), address_(address) {}

  explicit operator bool() const { return address_ != 0; }
  std::uint64_t address() const { return address_; }
  const Type& type() const { return type_; }
  KernelState& kernel() const { return *kernel_; }
  friend bool operator==(const KernelObject& a, const KernelObject& b) { return a.address_ == b.address_; }

  /// The path is as for `KernelTypes::route`. Where it ends at a pointer to a structure, this is that structure.
  KernelObject operator[](std::string_view path) const;
  KernelObject element(std::uint64_t index) const;
  /// This is `container_of`.
  KernelObject container(std::string_view tag, std::string_view member) const;
  /// It takes anything of up to 8 bytes, an `atomic_t` too, and is 0 if that cannot be read.
  std::uint64_t number() const;
  std::int64_t signed_number() const;
  /// It takes an array of characters, or a pointer to them.
  std::string text() const;
  /// The structures that are linked through `member` in the `list_head` or `hlist_head` that this is.
  std::vector<KernelObject> list(std::string_view tag, std::string_view member) const;

 private:
  KernelState* kernel_ = nullptr;
  Type type_;
  std::uint64_t address_ = 0;
  std::uint64_t bit_offset_ = 0, bit_size_ = 0;
};

class KernelState {
 public:
  /// It fails if the kernel has no BTF.
  static Result<std::unique_ptr<KernelState>> open(Workspace& workspace);
  KernelState(Workspace& workspace, OpenImage& image, BtfTypes& btf, CrashDump* dump = nullptr)
      : types(btf), workspace_(workspace), image_(image), dump_(dump) {}

  /// Else this machine's /proc and /sys say nothing about it.
  bool is_running() const { return dump_ == nullptr; }
  /// This is how far a dump's kernel was moved.
  std::uint64_t slide() const { return dump_->slide(); }
  /// It is 0 for a symbol that the kernel lacks.
  std::uint64_t address_of(std::string_view name);

  KernelObject object(std::string_view tag, std::uint64_t address);
  KernelObject variable(std::string_view name, std::string_view tag);
  /// In a dump, the first idle task stands for it.
  KernelObject own_task();
  /// False if any of the bytes cannot be read.
  bool read(std::uint64_t address, std::span<std::uint8_t> bytes);
  std::uint64_t word_at(std::uint64_t address);
  /// What was read is kept until this is called.
  void forget() { lines_.clear(); }
  Workspace& workspace() const { return workspace_; }
  OpenImage& image() const { return image_; }

  KernelTypes types;

 private:
  static constexpr std::size_t line_size = 256;
  struct Line {
    std::uint64_t error = 1;
    std::uint64_t reader = 0;  ///< This is the task that has read it.
    std::array<std::uint8_t, line_size> bytes{};
  };
  Result<void> load_reader();
  const Line& line_at(std::uint64_t address);

  Workspace& workspace_;
  OpenImage& image_;
  CrashDump* dump_;
  std::optional<Result<void>> has_reader_;  ///< Most traces never read an object.
  Descriptor reader_, last_line_;
  std::unordered_map<std::uint64_t, Line> lines_;
};

}  // namespace probeline
