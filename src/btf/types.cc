#include "btf/types.h"

#include <bpf/btf.h>

#include "base/flat_array.h"

namespace probeline {

Result<std::unique_ptr<BtfTypes>> BtfTypes::parse(Bytes bytes, std::string_view name) {
  auto types = std::make_unique<BtfTypes>();
  types->btf_ = btf__new(bytes.data(), count_of(bytes));
  if (types->btf_ == nullptr) return fail(ErrorKind::damaged, "libbpf cannot read the BTF of {}.", name);
  return types;
}

Result<std::unique_ptr<BtfTypes>> BtfTypes::of_running_kernel() {
  return parse(as_bytes(TRY(read_file("/sys/kernel/btf/vmlinux"))), "the running kernel");
}

BtfTypes::~BtfTypes() { btf__free(btf_); }

Type BtfTypes::structure(const std::string& name) {
  return {*this, static_cast<TypeId>(std::max(btf__find_by_name_kind(btf_, name.c_str(), BTF_KIND_STRUCT), 0))};
}

TypeId BtfTypes::without_qualifiers(TypeId type) const {
  for (int depth = 0; depth < deepest_nesting; ++depth) {
    const btf_type* found = btf__type_by_id(btf_, type);
    if (found == nullptr) break;
    if (!btf_is_mod(found)) return type;
    type = found->type;
  }
  return 0;
}

TypeEntry BtfTypes::entry(TypeId type) {
  using Kind = TypeEntry::Kind;
  const btf_type* found = btf__type_by_id(btf_, type);
  const char* name = btf__name_by_offset(btf_, found->name_off);
  TypeEntry entry{.name = name == nullptr ? "" : name};
  if (btf_is_ptr(found) || btf_is_typedef(found) || btf_is_func_proto(found)) {
    entry.kind = btf_is_ptr(found) ? Kind::pointer : btf_is_typedef(found) ? Kind::alias : Kind::function;
    entry.target = without_qualifiers(found->type);
  } else if (btf_is_array(found)) {
    entry = {.kind = Kind::array, .target = without_qualifiers(btf_array(found)->type)};
    if (btf_array(found)->nelems != 0) entry.length = btf_array(found)->nelems;
  } else if (btf_is_composite(found) || btf_is_fwd(found)) {
    const bool is_union = btf_is_fwd(found) ? btf_kflag(found) : btf_is_union(found);
    entry = {Kind::record, is_union ? TypeEntry::Keyword::union_ : TypeEntry::Keyword::structure, entry.name,
             found->size};
    entry.is_incomplete = btf_is_fwd(found);
  } else if (btf_is_int(found)) {
    entry.kind = (btf_int_encoding(found) & BTF_INT_BOOL) != 0 ? Kind::boolean : Kind::integer;
    entry.is_signed = (btf_int_encoding(found) & BTF_INT_SIGNED) != 0;
    entry.size = found->size;
  } else if (btf_is_any_enum(found) || btf_is_float(found)) {
    entry.kind = btf_is_float(found) ? Kind::floating : Kind::enumeration;
    entry.is_signed = btf_kflag(found);
    entry.size = found->size;
  }
  return entry;
}

std::vector<MemberEntry> BtfTypes::members(TypeId record) {
  const btf_type* found = btf__type_by_id(btf_, record);
  std::vector<MemberEntry> members;
  for (std::uint32_t index = 0; btf_is_composite(found) && index < btf_vlen(found); ++index) {
    const btf_member& member = btf_members(found)[index];
    const char* name = btf__name_by_offset(btf_, member.name_off);
    members.push_back({name == nullptr ? "" : name, without_qualifiers(member.type),
                       btf_member_bit_offset(found, index), btf_member_bitfield_size(found, index)});
  }
  return members;
}

Enumerators BtfTypes::enumerators(TypeId enumeration) {
  const btf_type* found = btf__type_by_id(btf_, enumeration);
  Enumerators enumerators;
  for (std::uint32_t index = 0; index < btf_vlen(found); ++index) {
    const bool is_wide = btf_is_enum64(found);
    const std::int32_t narrow = is_wide ? 0 : btf_enum(found)[index].val;
    const char* name =
        btf__name_by_offset(btf_, is_wide ? btf_enum64(found)[index].name_off : btf_enum(found)[index].name_off);
    enumerators.emplace_back(name == nullptr ? "" : name, is_wide ? btf_enum64_value(&btf_enum64(found)[index])
                                                          : btf_kflag(found) ? static_cast<std::uint64_t>(narrow)
                                                                             : static_cast<std::uint32_t>(narrow));
  }
  return enumerators;
}

}  // namespace probeline
