#include "image/kernel_identity.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"

namespace probeline {
namespace {

std::string if_plain(std::string_view word) {
  constexpr std::size_t longest_release = 64;
  const auto is_plain = [](char c) { return is_identifier(std::string{'_', c}) || contains(".+~-", {&c, 1}); };
  const bool is_usable =
      !word.empty() && word.size() <= longest_release && is_digit(word.front()) && std::ranges::all_of(word, is_plain);
  return is_usable ? std::string(word) : "";
}

std::array<std::uint64_t, 3> numbers_of(std::string_view version) {
  std::array<std::uint64_t, 3> numbers{};
  const std::vector<std::string_view> parts = split(before_any(version, "-+~_"), ".");
  for (std::size_t index = 0; index < std::min(parts.size(), numbers.size()); ++index)
    numbers.at(index) = parse_decimal(parts[index]).value_or(0);
  return numbers;
}

}  // namespace

// The compiler's own version of Debian or Ubuntu comes before the `#`.
KernelIdentity KernelIdentity::of(std::string_view release, std::string_view build, bool seems_arm64) {
  constexpr std::ptrdiff_t most_words = 6;
  KernelIdentity kernel{.release = if_plain(release), .is_arm64 = contains_one_of(release, {"-arm64", ".aarch64"})};
  const std::vector<std::string_view> words = split(build.substr(before_any(build, "#").size()));
  if (kernel.release.empty()) return kernel;
  if (glob_matches("*-*.fc[1-9][0-9].*", release)) {
    kernel.distribution = Distribution::fedora;
    kernel.package_version = release.substr(0, release.rfind('.'));
  } else if (!words.empty() && glob_matches("#[0-9]*-Ubuntu", words[0])) {
    // `6.8.0-45-generic #45~22.04.1-Ubuntu` is of the version `6.8.0-45.45~22.04.1`.
    const std::string_view abi = release.substr(0, release.find('-', release.find('-') + 1));
    kernel.package_version = if_plain(fmt::format("{}.{}", abi, before_any(words[0].substr(1), "-")));
    kernel.distribution = kernel.package_version.empty() ? Distribution::other : Distribution::ubuntu;
    kernel.is_arm64 = seems_arm64;
  } else {
    const auto debian = std::ranges::find(words, "Debian");
    if (debian - words.begin() < std::min(most_words, std::ssize(words) - 1) && contains(debian[1], "-"))
      kernel.package_version = if_plain(debian[1]);
    if (contains_one_of(release, {"-amd64", "-arm64"})) kernel.distribution = Distribution::debian;
  }
  return kernel;
}

KernelIdentity KernelIdentity::in_banner(std::string_view banner) { return of(before_any(banner, " "), banner); }

bool KernelIdentity::may_be(const KernelIdentity& other) const {
  return release == other.release &&
         (package_version.empty() || other.package_version.empty() || package_version == other.package_version) &&
         (build_id.empty() || other.build_id.empty() || build_id == other.build_id);
}

std::string_view KernelIdentity::architecture() const {
  if (distribution == Distribution::fedora) return is_arm64 ? "aarch64" : "x86_64";
  return is_arm64 ? "arm64" : "amd64";
}

std::vector<std::string> KernelIdentity::debug_packages() const {
  if (distribution == Distribution::fedora) return {"kernel-debuginfo"};
  if (distribution != Distribution::ubuntu) return {fmt::format("linux-image-{}-dbg", release)};
  // Where Ubuntu signs a kernel, the package of the second name is empty.
  return {fmt::format("linux-image-unsigned-{}-dbgsym", release), fmt::format("linux-image-{}-dbgsym", release)};
}

std::string KernelIdentity::source_package() const {
  if (distribution == Distribution::fedora) return fmt::format("kernel-debuginfo-common-{}", architecture());
  return fmt::format("linux-source-{}{}", series(), distribution == Distribution::ubuntu ? ".0" : "");
}

std::string KernelIdentity::series() const {
  return fmt::format("{}.{}", numbers_of(release)[0], numbers_of(release)[1]);
}

// Ubuntu, Red Hat and older Debians keep a 0 in the release, whichever patch release it is.
bool KernelIdentity::may_be_built_from(std::string_view version) const {
  const auto own = numbers_of(package_version.empty() ? release : package_version), other = numbers_of(version);
  const bool knows_patch_release = (!package_version.empty() && distribution != Distribution::ubuntu) || own[2] != 0;
  return release.empty() || version.empty() ||
         (own[0] == other[0] && own[1] == other[1] && (own[2] == other[2] || !knows_patch_release));
}

std::string KernelIdentity::name() const {
  if (package_version.empty()) return "Linux " + release;
  if (distribution == Distribution::fedora) return "Fedora's " + release;
  return fmt::format("{}'s {} ({})", distribution == Distribution::ubuntu ? "Ubuntu" : "Debian", package_version,
                     release);
}

}  // namespace probeline
