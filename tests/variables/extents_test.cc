// Declarations from the kernel and the C library, each with what its manual page or its callers say of the pointer.
#include "variables/extents.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace probeline {
namespace {

/// `*name` is a `char *`, `=name` a `const char *`, `&name` an `int *`, and any other an `int`.
std::vector<Declared> declare(std::string_view names) {
  std::vector<Declared> all;
  for (std::string_view name : split(names)) {
    const bool is_constant = consume(name, "=");
    const bool is_text = is_constant || consume(name, "*");
    const bool is_pointer = is_text || consume(name, "&");
    const Type type = builtin_type(is_text ? "char" : "int");
    all.push_back({name, is_pointer ? type.pointer() : type, is_constant});
  }
  return all;
}

/// For each `char *`, its kind and the name of its length.
template <class ExtentOf>
std::string describe(std::string_view names, ExtentOf extent_of) {
  constexpr std::array kinds{"pointer", "string", "input", "output"};
  const std::vector<Declared> all = declare(names);
  std::vector<std::string> words;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (!leads_to_characters(all[index].type)) continue;
    const Extent extent = extent_of(all, index, NeighbourValue(constant));
    words.emplace_back(kinds.at(static_cast<std::size_t>(extent.kind)));
    if (extent.length) words.back() += ":" + std::string(all.at(extent.length->number).name);
  }
  return join(words, " ");
}

std::string system_call(std::string_view name, std::string_view names) {
  return describe(names, std::bind_front(extent_of_system_call_argument, name));
}

std::string parameters(std::string_view names) {
  return describe(names, std::bind_front(extent_of_parameter, Declared{"function", builtin_type("int")}));
}

std::string locals(std::string_view names) {
  return describe(names, [](const auto& all, std::size_t index, const auto&) { return extent_of_local(all, index); });
}

TEST(Extents, OfSystemCalls) {
  EXPECT_EQ(system_call("sethostname", "*name len"), "input:len");
  EXPECT_EQ(system_call("readlink", "=path *buf bufsiz"), "string output:bufsiz");
  EXPECT_EQ(system_call("listxattr", "=pathname *list size"), "string output:size");
  EXPECT_EQ(system_call("mq_timedsend", "mqdes =u_msg_ptr msg_len msg_prio"), "input:msg_len");
  EXPECT_EQ(system_call("kexec_file_load", "kernel_fd initrd_fd cmdline_len =cmdline_ptr flags"), "input:cmdline_len");
  EXPECT_EQ(system_call("statfs64", "=pathname sz"), "string");
  EXPECT_EQ(system_call("swapon", "=specialfile swap_flags"), "string");
  EXPECT_EQ(system_call("utime", "*filename"), "string");
  EXPECT_EQ(system_call("shmdt", "*shmaddr"), "pointer");
  EXPECT_EQ(system_call("syslog", "type *buf len"), "pointer");
}

TEST(Extents, OfParameters) {
  EXPECT_EQ(parameters("=name base len"), "pointer");
  EXPECT_EQ(parameters("ctx =name namlen offset"), "string:namlen");
  EXPECT_EQ(parameters("dentry len =str"), "string:len");
  EXPECT_EQ(parameters("=name =value size"), "string input:size");
  EXPECT_EQ(parameters("*dest =src count"), "pointer string:count");
  EXPECT_EQ(parameters("=s1 =s2 len"), "pointer string:len");
  EXPECT_EQ(parameters("=name size align"), "pointer");
  EXPECT_EQ(parameters("=s base"), "string");
  EXPECT_EQ(parameters("=buf =fmt"), "pointer string");
  EXPECT_EQ(parameters("=text =end"), "pointer pointer");
  EXPECT_EQ(parameters("*name ifindex"), "pointer");
  EXPECT_EQ(parameters("*buf buflen"), "pointer");
}

TEST(Extents, OfMembers) {
  EXPECT_EQ(describe("hash len =name", extent_of_member), "string:len");
  EXPECT_EQ(describe("=name count", extent_of_member), "string");
  EXPECT_EQ(describe("*buf size from count", extent_of_member), "pointer");
  EXPECT_EQ(describe("*text capacity_bytes", extent_of_member), "pointer");
}

TEST(Extents, OfLocals) {
  EXPECT_EQ(locals("=reason error"), "string");
  EXPECT_EQ(locals("=buf =line"), "pointer pointer");
  EXPECT_EQ(locals("=name error len"), "pointer");
  EXPECT_EQ(locals("*path"), "pointer");
}

TEST(Extents, WhatIsLeftOfABuffer) {
  const auto left_at = [](std::uint64_t pointer) {
    const Extent rest = rest_of({Extent::Kind::input, constant(4)}, constant(100), constant(pointer));
    return static_cast<std::int64_t>(evaluate(rest.length, {}).value_or(0));
  };
  EXPECT_EQ(left_at(100), 4);
  EXPECT_EQ(left_at(103), 1);
  EXPECT_LT(left_at(99), 0);
  EXPECT_LT(left_at(105), 0);
}

}  // namespace
}  // namespace probeline
