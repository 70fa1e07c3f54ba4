// Fills the model's types from BTF.
#pragma once

#include <memory>
#include <unordered_map>

#include "base/file.h"
#include "model/type.h"

struct btf;

namespace probeline {

class BtfTypes : public TypeReader {
 public:
  /// `name` is for messages. A module's types go on from those of its kernel, the `base`, which has to outlive them.
  static Result<std::unique_ptr<BtfTypes>> parse(Bytes bytes, std::string_view name, BtfTypes* base = nullptr);
  static Result<std::unique_ptr<BtfTypes>> of_running_kernel();
  ~BtfTypes() override;

  /// `void` if there is none.
  Type structure(const std::string& name);
  /// The same for a typedef or a base type, by the name that the compiler gave it.
  Type plain_type(const std::string& name);
  /// The id of a variable. The kernel's BTF has its per-CPU ones.
  std::optional<std::uint32_t> variable(const std::string& name) const;

  /// Each different one that has the name.
  std::vector<Type> types_named(const TypeName& name);
  /// Nothing if enumerations differ on it.
  std::optional<std::uint64_t> enumerator_named(std::string_view name);

  struct Prototype {
    Type result;
    std::vector<std::pair<std::string_view, Type>> parameters;
    std::uint32_t run =
        0;  ///< The same for functions that no other type comes between, as those of one source file are.
  };
  /// Of its own functions of that name, not the base's.
  std::vector<Prototype> prototypes(std::string_view name);
  /// Whether its maker is known to leave out the functions that do not keep the calling convention.
  bool vouches_for_conventions() const;

  TypeEntry entry(TypeId type) override;
  std::vector<MemberEntry> members(TypeId record) override;
  Enumerators enumerators(TypeId enumeration) override;

 private:
  TypeId without_qualifiers(TypeId type) const;
  bool is_constant(TypeId type) const;

  btf* btf_ = nullptr;
  /// Their prototypes and runs, once one was asked for.
  std::unordered_multimap<std::string_view, std::pair<TypeId, std::uint32_t>> functions_;
};

}  // namespace probeline
