// Members of kernel objects that a probe copies at once, since they may be gone by the time that its record is read.
#pragma once

#include "bpf/site_program.h"
#include "objects/kernel_types.h"

namespace probeline {

class Capture {
 public:
  /// A pointer to a structure. Without an expression, the program has it in `saved`.
  struct Root {
    std::string_view tag;
    Expression pointer;
  };
  class Values;

  explicit Capture(KernelTypes& types) : types_(&types) {}

  /// A path that does not fit the kernel's types is left out. The whole member is copied, unless `size` is given.
  void add(std::string name, const Root& root, std::string_view path, std::uint32_t size = 0);
  /// The path ends at a pointer to characters.
  void add_text(std::string name, const Root& root, std::string_view path, std::uint32_t size);
  void add_number(std::string name, const Expression& value);

  std::uint32_t size() const { return size_; }
  /// Fills `size` bytes at `record + offset`. What cannot be read is zeros.
  void emit(bpf::SiteProgram& program, std::int64_t offset) const;
  Values decode(Bytes bytes) const;

 private:
  struct Field {
    enum class Kind { bytes, text, number };
    Kind kind;
    Expression root;
    Route route;
    std::uint32_t size;
    std::uint32_t offset = 0;
  };
  void add_field(std::string name, Field field);

  KernelTypes* types_;
  std::map<std::string, Field, std::less<>> fields_;
  std::uint32_t size_ = 0;
};

class Capture::Values {
 public:
  Values() = default;
  Values(const Capture& layout, Bytes bytes) : layout_(&layout), bytes_(bytes.begin(), bytes.end()) {}

  bool has(std::string_view name) const { return !bytes(name).empty(); }
  Bytes bytes(std::string_view name) const;
  /// It is zero-extended. With `index`, it is that word of an array.
  std::uint64_t number(std::string_view name, std::size_t index = 0) const;
  std::string text(std::string_view name) const;

 private:
  const Capture* layout_ = nullptr;
  std::vector<std::uint8_t> bytes_;
};

/// The value of a scalar member, or 0 if the kernel's types lack it.
Expression member_value(KernelTypes& types, const Capture::Root& root, std::string_view path);

}  // namespace probeline
