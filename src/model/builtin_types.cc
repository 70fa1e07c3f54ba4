#include <algorithm>
#include <array>

#include "model/type.h"

namespace probeline {
namespace {

struct Builtin {
  std::string_view name;
  std::uint64_t size;
  bool is_signed;
};

constexpr auto builtins = std::to_array<Builtin>({{"s8", 1, true},
                                                  {"u8", 1, false},
                                                  {"s16", 2, true},
                                                  {"u16", 2, false},
                                                  {"s32", 4, true},
                                                  {"u32", 4, false},
                                                  {"s64", 8, true},
                                                  {"u64", 8, false},
                                                  {"char", 1, true},
                                                  {"signed char", 1, true},
                                                  {"unsigned char", 1, false},
                                                  {"short", 2, true},
                                                  {"unsigned short", 2, false},
                                                  {"int", 4, true},
                                                  {"signed", 4, true},
                                                  {"unsigned", 4, false},
                                                  {"long", 8, true},
                                                  {"unsigned long", 8, false},
                                                  {"long long", 8, true},
                                                  {"unsigned long long", 8, false},
                                                  {"__be16", 2, false},
                                                  {"__be32", 4, false},
                                                  {"__be64", 8, false}});

class BuiltinTypes : public TypeReader {
 public:
  TypeEntry entry(TypeId type) override {
    const Builtin& builtin = builtins.at(type - 1);
    return {
        .kind = TypeEntry::Kind::integer, .name = builtin.name, .size = builtin.size, .is_signed = builtin.is_signed};
  }
  std::vector<MemberEntry> members(TypeId /*record*/) override { return {}; }
  Enumerators enumerators(TypeId /*enumeration*/) override { return {}; }
};

Type type_of(const Builtin* builtin) {
  static BuiltinTypes reader;
  return builtin == builtins.end() ? Type() : Type(reader, static_cast<TypeId>(builtin - builtins.begin() + 1));
}

}  // namespace

Type builtin_type(std::string_view name) {
  if (name.ends_with(" int")) name.remove_suffix(4);
  return type_of(std::ranges::find(builtins, name, &Builtin::name));
}

Type integer_type(std::uint64_t size, bool is_signed) {
  return type_of(std::ranges::find_if(
      builtins, [&](const Builtin& one) { return one.size == size && one.is_signed == is_signed; }));
}

}  // namespace probeline
