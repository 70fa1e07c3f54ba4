#include "image/rpm_archive.h"

#include <unistd.h>

#include "base/report.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace probeline {

Result<std::string> download_rpm(const KernelIdentity& kernel, const std::string& name, const std::string& folder,
                                 const Options& options) {
  const std::string package = fmt::format("{}-{}.{}", name, kernel.package_version, kernel.architecture());
  std::string path = fmt::format("{}/{}.rpm", folder, package);
  const std::string fedora = kernel.package_version.substr(kernel.package_version.rfind(".fc") + 3);
  const auto goes_on = [&] { return !is_cancelled(options); };
  note(options, "Downloading {}.", package);
  const auto done =
      output_of({"dnf", "-y", "--releasever=" + fedora, fmt::format("--forcearch={}", kernel.architecture()),
                 "--enablerepo=*-debuginfo", "download", "--destdir=" + folder, package},
                folder, goes_on);
  if (!done) return fail(done.error(), "{} was not downloaded. {}", package, done.error());
  // rpm is content with a package that has no signature at all, unless it is told otherwise.
  const auto checked = output_of({"rpmkeys", "--define", "_pkgverify_level all", "--checksig", path}, folder, goes_on);
  if (checked) return path;
  unlink(path.c_str());
  return fail(checked.error(), "{} is not signed by a key that this machine trusts. {}", package, checked.error());
}

}  // namespace probeline
