#include "image/apt_sources.h"

#include <nlohmann/json.hpp>

#include "base/report.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace probeline {
namespace {

using Distribution = KernelIdentity::Distribution;

struct DistributionRelease {
  Distribution distribution;
  std::string_view marks;  ///< The version of a kernel that was built for it from a later series has one of these.
  std::string_view codename, series;
};
constexpr auto distribution_releases = std::to_array<DistributionRelease>({
    {Distribution::debian, "deb11 bpo11", "bullseye", "5.10"},
    {Distribution::debian, "deb12 bpo12", "bookworm", "6.1"},
    {Distribution::debian, "deb13 bpo13", "trixie", "6.12"},
    {Distribution::debian, "deb14 bpo14", "forky", ""},
    {Distribution::ubuntu, "~20.04", "focal", "5.4"},
    {Distribution::ubuntu, "~22.04", "jammy", "5.15"},
    {Distribution::ubuntu, "~24.04", "noble", "6.8"},
    {Distribution::ubuntu, "~25.04", "plucky", "6.14"},
    {Distribution::ubuntu, "~25.10", "questing", "6.17"},
    {Distribution::ubuntu, "~26.04", "resolute", "7.0"},
});

/// The likeliest comes first.
std::vector<std::string> suites_of(const KernelIdentity& kernel) {
  const std::string words = kernel.release + kernel.package_version;
  const auto* release = std::ranges::find_if(distribution_releases, [&](const DistributionRelease& one) {
    return std::ranges::any_of(split(one.marks), [&](std::string_view mark) { return contains(words, mark); });
  });
  if (release == distribution_releases.end())
    release = std::ranges::find_if(distribution_releases, [&](const DistributionRelease& one) {
      return one.distribution == kernel.distribution && one.series == kernel.series();
    });
  const bool is_ubuntu = kernel.distribution == Distribution::ubuntu;
  if (release == distribution_releases.end()) return {is_ubuntu ? "devel" : "sid"};
  std::vector<std::string> suites;
  for (const std::string_view part :
       split(is_ubuntu ? "-updates . -proposed" : "-security . -backports -updates -proposed-updates"))
    suites.push_back(fmt::format("{}{}", release->codename, part == "." ? "" : part));
  if (!is_ubuntu && contains(words, "bpo")) std::swap(suites[0], suites[2]);
  if (release->series.empty()) suites.insert(suites.begin() + 2, "sid");
  return suites;
}

bool is_suite_of(Distribution distribution, std::string_view suite) {
  const std::string_view codename = before_any(suite, "-");
  const auto* const release = std::ranges::find(distribution_releases, codename, &DistributionRelease::codename);
  if (release != distribution_releases.end()) return release->distribution == distribution;
  return distribution == Distribution::debian &&
         std::ranges::count(split("oldstable stable testing unstable sid"), codename) != 0;
}

bool is_never_cancelled() { return true; }

}  // namespace

Result<std::vector<std::string>> current_sources(const KernelIdentity& kernel) {
  const auto listed = output_of({"apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"},
                                "/", is_never_cancelled);
  if (!listed)
    return fail(listed.error(), "The packages of {} are fetched with apt. {}", kernel.name(), listed.error());
  std::vector<std::string> lines;
  for (const std::string& suite : suites_of(kernel)) {
    for (const std::string_view target : split_lines(*listed)) {
      const std::vector<std::string_view> words = split(target);
      if (words.size() != 2 || !is_suite_of(kernel.distribution, words[1]) ||
          words[1].ends_with("-security") != suite.ends_with("-security"))
        continue;
      const std::string line = fmt::format("deb [target=Packages] {} {} main\n", words[0], suite);
      if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    }
  }
  if (lines.empty())
    return fail(ErrorKind::not_found, "This machine's apt has no mirror that could have {}.", kernel.name());
  return lines;
}

// The service's answer is not signed. It only says when to look, and the lists of that time are.
Result<std::vector<std::string>> snapshot_sources(const KernelIdentity& kernel, const std::string& name,
                                                  const std::string& version, const std::string& folder,
                                                  const Options& options) {
  constexpr const char* setting = "Acquire::Snapshots::URI::Origin::Debian";
  const std::string pattern =
      TRY(output_of({"apt-config", "dump", "--format", "%v", setting}, "/", is_never_cancelled));
  if (!contains(pattern, "/archive/"))
    return fail(ErrorKind::not_found, "This machine's apt does not know Debian's snapshot service: {} is not set.",
                setting);
  const std::string service = pattern.substr(0, pattern.find("/archive/")), file = folder + "/snapshot.json";
  TRY(output_of(
      apt_download_command(fmt::format("{}/mr/binary/{}/{}/binfiles?fileinfo=1", service, name, version), file, ""),
      folder, [&] { return !is_cancelled(options); }));
  const auto answer = nlohmann::json::parse(TRY(read_file(file)), nullptr, false);
  std::remove(file.c_str());
  std::vector<std::string> lines;
  for (const auto& places : answer.contains("fileinfo") ? answer["fileinfo"] : nlohmann::json()) {
    for (const auto& place : places) {
      const auto word = [&](const char* key) {
        return place.contains(key) && place[key].is_string() ? place[key].get<std::string>() : "";
      };
      const std::string archive = word("archive_name"), time = word("first_seen");
      if ((archive != "debian" && archive != "debian-security") || !is_identifier("_" + time)) continue;
      for (const std::string& suite : suites_of(kernel)) {
        const std::string line = fmt::format("deb [target=Packages check-valid-until=no] {}/archive/{}/{} {} main\n",
                                             service, archive, time, suite);
        if (suite.ends_with("-security") == archive.ends_with("-security") && std::ranges::count(lines, line) == 0)
          lines.push_back(line);
      }
    }
  }
  return lines;
}

std::vector<std::string> apt_download_command(const std::string& address, const std::string& file,
                                              const std::string& hash) {
  std::vector<std::string> command{"/usr/lib/apt/apt-helper", "-qq",   "-o", "APT::Sandbox::User=root",
                                   "download-file",           address, file};
  if (!hash.empty()) command.push_back(hash);
  return command;
}

std::optional<std::uint64_t> listed_size(const KernelIdentity& kernel) {
  if (kernel.distribution == Distribution::fedora || kernel.package_version.empty()) return std::nullopt;
  const std::string listed =
      output_of({"apt-cache", "show", fmt::format("{}={}", kernel.debug_packages().front(), kernel.package_version),
                 fmt::format("{}={}", kernel.source_package(), kernel.package_version)},
                "/", is_never_cancelled)
          .value_or("");
  std::vector<std::uint64_t> sizes;
  for (std::string_view line : split_lines(listed)) {
    if (consume(line, "Size: ")) sizes.push_back(parse_decimal(line).value_or(0));
  }
  return sizes.size() == 2 ? std::optional(sizes[0] + sizes[1]) : std::nullopt;
}

}  // namespace probeline
