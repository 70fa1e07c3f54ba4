// The types, enumerators and member macros that a C expression may name.
#pragma once

#include <optional>
#include <vector>

#include "c/syntax.h"
#include "model/type.h"
#include "resolve/open_image.h"

namespace probeline {

/// Looks in a unit first, then in the rest of its image, and then in a module's kernel.
class Declarations {
 public:
  Declarations(OpenImage& image, std::optional<std::uint64_t> unit_offset)
      : image_(&image), unit_offset_(unit_offset) {}

  OpenImage& image() const { return *image_; }
  /// The spelling is that of a cast: `struct tcp_sock`, `unsigned long`, `pid_t`.
  Result<Type> type_spelled(std::string_view spelling) const;
  /// The definition of a record that its unit only declares. Any other type is given back.
  Result<Type> completed(const Type& type) const;
  std::optional<std::uint64_t> enumerator(std::string_view name) const;
  /// What `#define NAME a.b` stands for in the file that defines a record, if that is available; one for each `#if`.
  std::vector<Syntax> member_macros(const Type& record, std::string_view name) const;

 private:
  Result<std::optional<Type>> find_type(const TypeName& name) const;

  OpenImage* image_;
  std::optional<std::uint64_t> unit_offset_;
};

}  // namespace probeline
