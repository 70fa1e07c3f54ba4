// Fills the model's types from BTF.
#pragma once

#include <memory>

#include "base/file.h"
#include "model/type.h"

struct btf;

namespace probeline {

class BtfTypes : public TypeReader {
 public:
  /// `name` is for messages.
  static Result<std::unique_ptr<BtfTypes>> parse(Bytes bytes, std::string_view name);
  static Result<std::unique_ptr<BtfTypes>> of_running_kernel();
  ~BtfTypes() override;

  /// `void` if there is none.
  Type structure(const std::string& name);

  TypeEntry entry(TypeId type) override;
  std::vector<MemberEntry> members(TypeId record) override;
  Enumerators enumerators(TypeId enumeration) override;

 private:
  TypeId without_qualifiers(TypeId type) const;

  btf* btf_ = nullptr;
};

}  // namespace probeline
