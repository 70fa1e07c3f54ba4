// Which results are read from the general register. The processors' calling conventions are the witness.
#include <gtest/gtest.h>

#include "base/file.h"
#include "probeline/session.h"
#include "resolve/sites.h"
#include "session/workspace.h"
#include "support/scratch.h"
#include "values/reading.h"

namespace probeline {
namespace {

TEST(Results, AreReadOnlyFromAGeneralRegister) {
  const Scratch scratch;
  const std::string program = scratch.path() + "/program";
  ASSERT_TRUE(replace_file(program + ".c", R"(
      struct pair { int a, b; } pair(void) { return (struct pair){1, 2}; }
      struct point { float x[2]; } point(void) { return (struct point){{1, 2}}; }
      struct wide { long a, b; } wide(void) { return (struct wide){1, 2}; }
      double real(void) { return 1; }
      void nothing(void) {}
      int main(void) { return 0; })"));
  // NOLINTNEXTLINE(cert-env33-c): the command is the test's own.
  ASSERT_EQ(std::system(fmt::format("cc -g -o {0} {0}.c", program).c_str()), 0);
  Session session({.use_index = false});
  OpenImage& image = *workspace_of(session).open({Target::Kind::program, program}).value();
  const auto shown = [&](const char* function) -> std::string {
    const Reading reading = plan_return_value(image, resolve_sites(image, parse_spec(function).value())->front());
    const auto value = evaluate_reading(reading, {[](std::uint64_t) { return std::optional(0x2ffffffeaUL); }});
    return value ? value->text : reading.why_missing.cause;
  };
  EXPECT_EQ(shown("main"), "-EINVAL");
  EXPECT_EQ(shown("pair"), "{.a = -22, .b = 2}");
  EXPECT_EQ(shown("point"), "a struct point is not returned in one general register");
  EXPECT_EQ(shown("wide"), "a struct wide is not returned in one general register");
  EXPECT_EQ(shown("real"), "a double is not returned in one general register");
  EXPECT_EQ(shown("nothing"), "the function returns nothing");
}

}  // namespace
}  // namespace probeline
