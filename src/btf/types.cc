#include "btf/types.h"

#include <bpf/btf.h>

#include <set>

#include "base/flat_array.h"

namespace probeline {
namespace {

std::string_view text_at(const btf* types, std::uint32_t offset) {
  const char* text = btf__name_by_offset(types, offset);
  return text == nullptr ? "" : text;
}

}  // namespace

Result<std::unique_ptr<BtfTypes>> BtfTypes::parse(Bytes bytes, std::string_view name, BtfTypes* base) {
  auto types = std::make_unique<BtfTypes>();
  types->base_ = base;
  if (base == nullptr) {
    types->btf_ = btf__new(bytes.data(), count_of(bytes));
  } else {
    // Before version 1.4, libbpf takes split BTF only from a file.
    const Descriptor file = TRY(file_in_memory(as_text(bytes), name));
    types->btf_ = btf__parse_raw_split(fmt::format("/proc/self/fd/{}", file.get()).c_str(), base->btf_);
  }
  if (types->btf_ == nullptr) return fail(ErrorKind::damaged, "libbpf cannot read the BTF of {}.", name);
  return types;
}

Result<std::unique_ptr<BtfTypes>> BtfTypes::of_running_kernel() {
  return parse(as_bytes(TRY(read_file("/sys/kernel/btf/vmlinux"))), "the running kernel");
}

BtfTypes::~BtfTypes() { btf__free(btf_); }

const HashIndex& BtfTypes::names() {
  if (names_) return *names_;
  std::vector<HashIndex::Entry> entries;
  runs_.resize(btf__type_cnt(btf_));
  for (TypeId id = first_own_id(); id < btf__type_cnt(btf_); ++id) {
    const btf_type* type = btf__type_by_id(btf_, id);
    runs_[id] = runs_[id - 1] + (btf_is_func(type) || btf_is_func_proto(type) ? 0 : 1);
    if (type->name_off != 0) entries.push_back({hash_name(text_at(btf_, type->name_off)), id});
    if (!btf_is_any_enum(type)) continue;
    for (const auto& [name, value] : enumerators(id)) entries.push_back({hash_name(name), id});
  }
  return names_.emplace(entries);
}

TypeId BtfTypes::first_own_id() const { return base_ == nullptr ? 1 : btf__type_cnt(base_->btf_); }

std::vector<TypeId> BtfTypes::candidates(std::string_view name) {
  std::vector<TypeId> ids = base_ == nullptr ? std::vector<TypeId>() : base_->candidates(name);
  std::ranges::copy(names().find(name), std::back_inserter(ids));
  sort_unique(ids);
  return ids;
}

std::vector<Type> BtfTypes::types_named(const TypeName& name) {
  std::vector<Type> found;
  for (const TypeId id : candidates(name.name)) {
    const btf_type* type = btf__type_by_id(btf_, id);
    const bool fits =
        name.is_tag ? btf_is_composite(type) || btf_is_any_enum(type) : btf_is_typedef(type) || btf_is_int(type);
    if (fits && text_at(btf_, type->name_off) == name.name) found.emplace_back(*this, id);
  }
  return found;
}

Type BtfTypes::first_named(const TypeName& name) {
  const std::vector<Type> found = types_named(name);
  return found.empty() ? Type(*this, 0) : found.front();
}

std::optional<std::uint32_t> BtfTypes::id_of(const std::string& name, std::uint32_t kind) const {
  const int found = btf__find_by_name_kind(btf_, name.c_str(), kind);
  return found > 0 ? std::optional(static_cast<std::uint32_t>(found)) : std::nullopt;
}

std::optional<std::uint32_t> BtfTypes::variable(const std::string& name) const { return id_of(name, BTF_KIND_VAR); }
std::optional<std::uint32_t> BtfTypes::alias(const std::string& name) const { return id_of(name, BTF_KIND_TYPEDEF); }

std::optional<std::uint64_t> BtfTypes::enumerator_named(std::string_view name) {
  std::set<std::uint64_t> values;
  for (const TypeId id : candidates(name)) {
    if (!btf_is_any_enum(btf__type_by_id(btf_, id))) continue;
    for (const auto& [other, value] : enumerators(id)) {
      if (other == name) values.insert(value);
    }
  }
  return values.size() == 1 ? std::optional(*values.begin()) : std::nullopt;
}

std::vector<BtfTypes::Prototype> BtfTypes::prototypes(std::string_view name) {
  std::vector<Prototype> found;
  for (const TypeId id : names().find(name)) {
    const btf_type* function = btf__type_by_id(btf_, id);
    if (!btf_is_func(function) || text_at(btf_, function->name_off) != name) continue;
    const btf_type* type = btf__type_by_id(btf_, function->type);
    if (type == nullptr || !btf_is_func_proto(type)) continue;
    Prototype& prototype = found.emplace_back(Prototype{{*this, without_qualifiers(type->type)}, {}, runs_[id]});
    for (const btf_param& parameter : std::span(btf_params(type), btf_vlen(type))) {
      if (parameter.type != 0)  // Else it is `...`.
        prototype.parameters.emplace_back(text_at(btf_, parameter.name_off),
                                          Type(*this, without_qualifiers(parameter.type)));
    }
  }
  return found;
}

// pahole checks that since 1.25, and BTF does not say which version made it. These tags came with 1.27.
bool BtfTypes::vouches_for_conventions() const {
  return btf__find_by_name_kind(btf_, "bpf_kfunc", BTF_KIND_DECL_TAG) > 0;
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

bool BtfTypes::is_constant(TypeId type) const {
  for (int depth = 0; depth < deepest_nesting; ++depth) {
    const btf_type* found = btf__type_by_id(btf_, type);
    if (found == nullptr || (!btf_is_mod(found) && !btf_is_typedef(found))) break;
    if (btf_is_const(found)) return true;
    type = found->type;
  }
  return false;
}

TypeEntry BtfTypes::entry(TypeId type) {
  using Kind = TypeEntry::Kind;
  const btf_type* found = btf__type_by_id(btf_, type);
  TypeEntry entry{.name = text_at(btf_, found->name_off)};
  if (btf_is_ptr(found) || btf_is_typedef(found) || btf_is_func_proto(found)) {
    entry.kind = btf_is_ptr(found) ? Kind::pointer : btf_is_typedef(found) ? Kind::alias : Kind::function;
    entry.target = without_qualifiers(found->type);
    entry.points_to_constant = btf_is_ptr(found) && is_constant(found->type);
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
    members.push_back({text_at(btf_, member.name_off), without_qualifiers(member.type),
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
    const std::string_view name =
        text_at(btf_, is_wide ? btf_enum64(found)[index].name_off : btf_enum(found)[index].name_off);
    enumerators.emplace_back(name, is_wide            ? btf_enum64_value(&btf_enum64(found)[index])
                                   : btf_kflag(found) ? static_cast<std::uint64_t>(narrow)
                                                      : static_cast<std::uint32_t>(narrow));
  }
  return enumerators;
}

}  // namespace probeline
