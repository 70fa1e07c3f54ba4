#include "tracefs/event_line.h"

#include "support/property.h"

namespace probeline {
namespace {

TEST(EventLine, ReadsWhatTheKernelPrints) {
  EXPECT_EQ(parse_event_line("p:probe/f _text+16 a=%di:s32 b=+8(%si)"),
            (EventLine{false, "probe", "f", "_text+16", {"a=%di:s32", "b=+8(%si)"}}));
  EXPECT_EQ(parse_event_line("r16:probe/f vfs_read"), (EventLine{true, "probe", "f", "vfs_read"}));
}

TEST(EventLine, ReadsWhatPeopleWrite) {
  EXPECT_EQ(parse_event_line("p:f\tvfs_read%return # a b"), (EventLine{true, "kprobes", "f", "vfs_read"}));
  EXPECT_EQ(parse_event_line("p:f /bin/sh:0x10"), (EventLine{false, "uprobes", "f", "/bin/sh:0x10"}));
  for (const char* other : {"", "# p:a/b f", "p:a/b", "-:a/b f", "f:a/b f", "e:a/b sched.x", "p:/b f", "p:a/ f"})
    EXPECT_FALSE(parse_event_line(other)) << other;
}

TEST(EventLine, ReadsBackAsItWasOrIsRefused) {
  expect_property([] {
    // About half of the lines get a character at which the kernel would split or cut them.
    const std::string_view unsafe = " \t\n#\xa0";
    const std::string alphabet = "ab0/:+=%()$" + std::string(any_flag() ? unsafe : "");
    EventLine line{any_flag(), any_identifier(), any_identifier(), any_text(alphabet, 1, 10)};
    line.arguments.resize(any_number(0, 3));
    std::string parts = line.location;
    for (std::string& argument : line.arguments) parts += argument = any_text(alphabet, 1, 6);

    const auto text = format_event_line(line);
    REQUIRE(text.has_value() == (parts.find_first_of(unsafe) == std::string::npos));
    REQUIRE(!text || parse_event_line(*text) == line);
  });
}

TEST(EventLine, StopsAtTheKernelsLongestLine) {
  // The kernel's buffer of 4096 bytes also holds a newline and a NUL.
  EventLine line{false, "a", "b", std::string(4088, 'f')};
  EXPECT_EQ(format_event_line(line).value().size(), 4094U);
  line.location += 'f';
  EXPECT_EQ(format_event_line(line).error().code, E2BIG);
}

TEST(EventLine, TheSignatureHasNamesAndTypesButNoPlaces) {
  const auto signature = [](const std::string& arguments) {
    return signature_of(parse_event_line("p:a/b f " + arguments).value());
  };
  EXPECT_EQ(signature("n=%di:s32"), signature("n=+8(%sp):s32"));
  EXPECT_NE(signature("n=%di:s32"), signature("n=%di:u32"));
  EXPECT_NE(signature("n=%di:s32"), signature("m=%di:s32"));
  EXPECT_NE(signature("%di"), signature("%di %si"));
}

TEST(Location, InTheKernel) {
  const auto parts = [](std::string_view text) {
    const auto location = parse_kernel_location(text);
    return location ? fmt::format("{}|{}|{:#x}", location->module, location->symbol, location->offset) : "none";
  };
  EXPECT_EQ(parts("f.cold"), "|f.cold|0x0");
  EXPECT_EQ(parts("tun:f+16"), "tun|f|0x10");
  EXPECT_EQ(parts("0xffffffff81000000"), "||0xffffffff81000000");
  for (const char* bad : {"", "+4", "f+", "f+4x", "tun:", "0xg"}) EXPECT_EQ(parts(bad), "none") << bad;
}

TEST(Location, InAProgram) {
  const UserLocation location = parse_user_location("/opt/a:b(1)/app:0x0000000000001130(0x4010)").value();
  EXPECT_EQ(location.path, "/opt/a:b(1)/app");
  EXPECT_EQ(location.offset.value, 0x1130U);
  for (const char* bad : {"/bin/sh", "/bin/sh:", "/bin/sh:main"}) EXPECT_FALSE(parse_user_location(bad)) << bad;
}

}  // namespace
}  // namespace probeline
