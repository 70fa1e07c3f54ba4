// Which build of a kernel it is, by what a log, the running system or an image says, and which packages have its files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace probeline {

/// Its texts are plain words or empty, so they can be parts of paths and of package names.
struct KernelIdentity {
  enum class Distribution { other, debian, ubuntu, fedora };

  Distribution distribution = Distribution::other;
  std::string release;
  std::string package_version;
  bool is_arm64 = false;  ///< Ubuntu's releases do not say it, so the caller has to.
  std::string build_id;

  /// `build` is the text after the release, as in `#1 SMP Debian 6.1.195-1 (2026-12-16)`.
  static KernelIdentity of(std::string_view release, std::string_view build, bool seems_arm64 = false);
  /// The banner is what follows `Linux version `.
  static KernelIdentity in_banner(std::string_view banner);

  /// Whether nothing that both know differs.
  bool may_be(const KernelIdentity& other) const;
  bool can_be_fetched() const { return distribution != Distribution::other; }
  /// As its distribution spells it.
  std::string_view architecture() const;
  /// The likeliest comes first.
  std::vector<std::string> debug_packages() const;
  std::string source_package() const;
  /// `6.12`
  std::string series() const;
  /// Whether it can have been built from the source of a version such as `6.12.122`.
  bool may_be_built_from(std::string_view version) const;
  /// `Debian's 6.1.195-1 (6.1.0-59-amd64)`, or `Linux 6.8.0`
  std::string name() const;

  friend auto operator<=>(const KernelIdentity&, const KernelIdentity&) = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace probeline
