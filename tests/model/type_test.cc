// The model's types, over a reader that is a table.
#include "model/type.h"

#include <gtest/gtest.h>

#include <map>

namespace probeline {
namespace {

using Kind = Type::Kind;

class TableReader : public TypeReader {
 public:
  TypeEntry entry(TypeId type) override {
    const std::map<TypeId, TypeEntry> entries{
        {1, {.kind = Kind::integer, .name = "short", .size = 2, .is_signed = true}},
        {2, {.kind = Kind::alias, .name = "s16", .target = 1}},
        {3, {.kind = Kind::array, .target = 2, .length = 3}},
        {4, {.kind = Kind::array, .target = 3, .length = 5}},
        {5, {Kind::record, TypeEntry::Keyword::structure, "outer", 8}},
        {6, {Kind::record, TypeEntry::Keyword::union_, "", 2}},
        {7, {.kind = Kind::alias, .name = "loop", .target = 7}}};
    return entries.at(type);
  }
  std::vector<MemberEntry> members(TypeId record) override {
    return record == 5 ? std::vector<MemberEntry>{{"first", 2}, {"", 6, 32}}
                       : std::vector<MemberEntry>{{"inner", 1, 8, 3}};
  }
  Enumerators enumerators(TypeId /*enumeration*/) override { return {}; }
};

TEST(Type, IsSeenThroughTypedefsAndKeepsTheirName) {
  TableReader reader;
  const Type matrix(reader, 4);
  EXPECT_EQ(matrix.size(), 30U);
  EXPECT_EQ(matrix.name(), "s16[]");
  EXPECT_TRUE(matrix.target().target().is_signed());
  EXPECT_EQ(Type(reader, 5).pointer().name(), "struct outer*");
  EXPECT_EQ(Type(reader, 7).kind(), Kind::nothing);
}

TEST(Type, HasTheMembersOfItsAnonymousOnes) {
  TableReader reader;
  const std::vector<Member> members = Type(reader, 5).members();
  ASSERT_EQ(members.size(), 2U);
  EXPECT_EQ(members[1].name, "inner");
  EXPECT_EQ(members[1].bit_offset, 40U);
  EXPECT_EQ(Type(reader, 5).member("inner").value_or(Member{}).bit_offset, 40U);
  EXPECT_FALSE(Type(reader, 5).member("outer"));
}

}  // namespace
}  // namespace probeline
