// The names of cgroups, in a scratch folder that is laid out as systemd, Docker and Podman do it.
#include "trace/cgroups.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "support/scratch.h"

namespace probeline {
namespace {

class CgroupNames : public testing::Test {
 protected:
  CgroupNames() {
    for (const char* folder :
         {"system.slice/nginx.service", "system.slice/docker-0123456789abcdef.scope", "a/worker", "b/worker",
          "machine.slice/libpod-fedcba9876543210.scope", "machine.slice/libpod-conmon-fedcba9876543210.scope"})
      std::filesystem::create_directories(mount_ + "/" + folder);
  }

  /// The path below the mount, or the error.
  std::string find(std::string_view name) const {
    const auto found = find_cgroup(name, mount_);
    return found ? found->substr(mount_.size()) : found.error().cause;
  }

  Scratch scratch_;
  std::string mount_ = scratch_.path() + "/cgroup";
};

TEST_F(CgroupNames, ArePathsUnitsOrContainers) {
  for (const std::string& name :
       std::vector<std::string>{"/system.slice/nginx.service", "system.slice/nginx.service/",
                                mount_ + "/system.slice/nginx.service", "nginx.service", "nginx", " nginx\r\n"})
    EXPECT_EQ(find(name), "/system.slice/nginx.service") << name;
  EXPECT_EQ(find("0123456789AB"), "/system.slice/docker-0123456789abcdef.scope");
  EXPECT_EQ(find("fedcba987654"), "/machine.slice/libpod-fedcba9876543210.scope");
}

TEST_F(CgroupNames, ThatFitNoneOrSeveralGetTheNearest) {
  EXPECT_THAT(find("ngnix"), testing::ContainsRegex("no cgroup.*/system.slice/nginx.service"));
  EXPECT_THAT(find("worker"), testing::ContainsRegex("any of.*/a/worker.*/b/worker"));
  EXPECT_THAT(find(".."), testing::HasSubstr("no cgroup"));
  EXPECT_THAT(find(""), testing::HasSubstr("no cgroup"));
}

}  // namespace
}  // namespace probeline
