// Fills the model's types from BTF.
#pragma once

#include <memory>

#include "base/file.h"
#include "base/hash_index.h"
#include "model/type.h"

struct btf;

namespace probeline {

class BtfTypes : public TypeReader {
 public:
  /// `name` is for messages. A module's types go on from those of its kernel, the `base`, which has to outlive them.
  static Result<std::unique_ptr<BtfTypes>> parse(Bytes bytes, std::string_view name, BtfTypes* base = nullptr);
  static Result<std::unique_ptr<BtfTypes>> of_running_kernel();
  ~BtfTypes() override;

  std::vector<Type> types_named(const TypeName& name);
  /// These give the first of `types_named`, or `void`.
  Type structure(std::string_view name) { return first_named({name, true}); }
  Type plain_type(std::string_view name) { return first_named({name, false}); }
  /// The id of a variable. The kernel's BTF has its per-CPU ones.
  std::optional<std::uint32_t> variable(const std::string& name) const;

  /// The id of a typedef.
  std::optional<std::uint32_t> alias(const std::string& name) const;

  /// Nothing if enumerations differ on it.
  std::optional<std::uint64_t> enumerator_named(std::string_view name);

  struct Prototype {
    Type result;
    std::vector<std::pair<std::string_view, Type>> parameters;
    /// Functions that no other type comes between share this, as those of one source file do.
    std::uint32_t run = 0;
  };
  /// The functions of the base are left out.
  std::vector<Prototype> prototypes(std::string_view name);
  /// Whether its maker is known to leave out the functions that do not keep the calling convention.
  bool vouches_for_conventions() const;

  TypeEntry entry(TypeId type) override;
  std::vector<MemberEntry> members(TypeId record) override;
  Enumerators enumerators(TypeId enumeration) override;

 private:
  TypeId first_own_id() const;
  std::optional<std::uint32_t> id_of(const std::string& name, std::uint32_t kind) const;
  /// Leads from a name to this image's types and functions, and from an enumerator to its enumeration.
  const HashIndex& names();
  /// Gives what `names` has for the base too.
  std::vector<TypeId> candidates(std::string_view name);
  Type first_named(const TypeName& name);
  TypeId without_qualifiers(TypeId type) const;
  bool is_constant(TypeId type) const;

  btf* btf_ = nullptr;
  BtfTypes* base_ = nullptr;
  std::optional<HashIndex> names_;
  std::vector<std::uint32_t> runs_;  ///< This is filled with `names_`, by id.
};

}  // namespace probeline
