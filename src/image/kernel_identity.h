// Which build of a kernel it is, by what a log, the running system or an image says.
#pragma once

#include <string>
#include <string_view>

namespace probeline {

/// Both are plain words or empty, so they can be parts of paths and of package names.
struct KernelIdentity {
  std::string release;
  std::string debian_version;

  /// `build` is the text after the release, as in `#1 SMP Debian 6.1.195-1 (2026-12-16)`.
  static KernelIdentity of(std::string_view release, std::string_view build);
  /// The banner is what follows `Linux version `.
  static KernelIdentity in_banner(std::string_view banner);

  /// Whether nothing that both know differs.
  bool may_be(const KernelIdentity& other) const;
  /// Debian's architecture, if the release is named as Debian does it; else empty.
  std::string_view debian_architecture() const;
  /// `6.12`
  std::string series() const;
  /// Whether it can have been built from the source of a version such as `6.12.122`.
  bool may_be_built_from(std::string_view version) const;
  /// `Debian's 6.1.195-1 (6.1.0-59-amd64)`, or `Linux 6.8.0`
  std::string name() const;

  friend auto operator<=>(const KernelIdentity&, const KernelIdentity&) = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace probeline
