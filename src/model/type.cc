#include "model/type.h"

#include <fmt/format.h>

namespace probeline {

Type::Type(TypeReader& reader, TypeId id) : reader_(&reader), named_id_(id) {
  for (int depth = 0; id != 0 && depth < deepest_nesting; ++depth) {
    const TypeEntry entry = reader.entry(id);
    if (entry.kind != Kind::alias) {
      plain_id_ = id;
      plain_ = entry;
      return;
    }
    id = entry.target;
  }
}

std::uint64_t Type::size() const {
  std::uint64_t elements = 1;
  Type type = *this;
  for (int depth = 0; type.kind() == Kind::array && depth < deepest_nesting; ++depth, type = type.target())
    elements *= type.length().value_or(0);
  return elements * (type.kind() == Kind::pointer ? 8 : type.plain_.size);
}

std::string Type::name() const {
  using enum TypeEntry::Keyword;
  std::string suffix(pointers_added_, '*');
  TypeId id = named_id_;
  for (int depth = 0; id != 0 && depth < deepest_nesting; ++depth) {
    const TypeEntry entry = reader_->entry(id);
    id = entry.target;
    if (entry.kind == Kind::function) return "(function_type)" + suffix;
    if (entry.kind == Kind::array) {
      if (!suffix.starts_with("[]")) suffix.insert(0, "[]");
    } else if (entry.kind == Kind::pointer && (entry.keyword == reference || entry.name.empty())) {  // Rust names them.
      suffix.insert(0, entry.keyword == reference ? "&" : "*");
    } else {
      const std::string_view keyword = entry.kind == Kind::enumeration ? "enum "
                                       : entry.keyword == structure    ? "struct "
                                       : entry.keyword == union_       ? "union "
                                                                       : "";
      return fmt::format("{}{}{}", keyword, keyword.empty() && entry.name.empty() ? "(unknown_type)" : entry.name,
                         suffix);
    }
  }
  return "void" + suffix;
}

bool Type::is_called(std::string_view name) const {
  TypeId id = pointers_added_ == 0 ? named_id_ : 0;
  for (int depth = 0; id != 0 && depth < deepest_nesting; ++depth) {
    const TypeEntry entry = reader_->entry(id);
    if (entry.name == name) return true;
    id = entry.kind == Kind::alias ? entry.target : 0;
  }
  return false;
}

Type Type::target() const {
  if (pointers_added_ == 0) return reader_ == nullptr ? Type() : Type(*reader_, plain_.target);
  Type type = *this;
  --type.pointers_added_;
  return type;
}

Type Type::pointer() const {
  Type type = *this;
  ++type.pointers_added_;
  return type;
}

void Type::collect_members(std::uint64_t base, int& budget, std::vector<Member>& members) const {
  if (kind() != Kind::record || --budget < 0) return;
  std::vector<Member> bases;
  for (const MemberEntry& entry : reader_->members(plain_id_)) {
    const Member member{entry.name, Type(*reader_, entry.type), base + entry.bit_offset, entry.bit_size,
                        entry.vtable_slot};
    if (!entry.is_base && entry.name.empty()) {
      member.type.collect_members(member.bit_offset, budget, members);
    } else {
      (entry.is_base && entry.vtable_slot == 0 ? bases : members).push_back(member);
    }
  }
  for (const Member& inherited : bases) inherited.type.collect_members(inherited.bit_offset, budget, members);
}

std::vector<Member> Type::members_with(bool has_vtable_slot) const {
  std::vector<Member> members;
  int records_to_visit = 1024;
  collect_members(0, records_to_visit, members);
  std::erase_if(members, [&](const Member& member) { return (member.vtable_slot != 0) != has_vtable_slot; });
  return members;
}

std::vector<Member> Type::members() const { return members_with(false); }
std::vector<Member> Type::virtual_bases() const { return members_with(true); }

std::optional<Member> Type::member(std::string_view name) const {
  for (const Member& member : members()) {
    if (member.name == name) return member;
  }
  return std::nullopt;
}

Enumerators Type::enumerators() const {
  return kind() == Kind::enumeration ? reader_->enumerators(plain_id_) : Enumerators();
}

}  // namespace probeline
