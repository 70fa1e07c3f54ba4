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

// The compiler's own version of Debian comes before the `#`.
KernelIdentity KernelIdentity::of(std::string_view release, std::string_view build) {
  constexpr std::ptrdiff_t most_words = 6;
  const std::vector<std::string_view> words = split(build.substr(before_any(build, "#").size()));
  const auto debian = std::ranges::find(words, "Debian");
  const bool has_version =
      debian - words.begin() < std::min(most_words, std::ssize(words) - 1) && contains(debian[1], "-");
  return {if_plain(release), has_version ? if_plain(debian[1]) : ""};
}

KernelIdentity KernelIdentity::in_banner(std::string_view banner) { return of(before_any(banner, " "), banner); }

bool KernelIdentity::may_be(const KernelIdentity& other) const {
  return release == other.release &&
         (debian_version.empty() || other.debian_version.empty() || debian_version == other.debian_version);
}

std::string_view KernelIdentity::debian_architecture() const {
  for (const std::string_view architecture : {"amd64", "arm64"}) {
    if (contains(release, fmt::format("-{}", architecture))) return architecture;
  }
  return "";
}

std::string KernelIdentity::series() const {
  return fmt::format("{}.{}", numbers_of(release)[0], numbers_of(release)[1]);
}

// Ubuntu, Red Hat and older Debians keep a 0 in the release, whichever patch release it is.
bool KernelIdentity::may_be_built_from(std::string_view version) const {
  const auto own = numbers_of(debian_version.empty() ? release : debian_version), other = numbers_of(version);
  const bool knows_patch_release = !debian_version.empty() || own[2] != 0;
  return release.empty() || version.empty() ||
         (own[0] == other[0] && own[1] == other[1] && (own[2] == other[2] || !knows_patch_release));
}

std::string KernelIdentity::name() const {
  return debian_version.empty() ? "Linux " + release : fmt::format("Debian's {} ({})", debian_version, release);
}

}  // namespace probeline
