#include "image/debian_archive.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/path.h"
#include "base/report.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace probeline {
namespace {

struct DebianRelease {
  std::string_view number, codename, series;
};
constexpr auto debian_releases = std::to_array<DebianRelease>(
    {{"11", "bullseye", "5.10"}, {"12", "bookworm", "6.1"}, {"13", "trixie", "6.12"}, {"14", "forky", ""}});

/// The likeliest comes first.
std::vector<std::string> suites_of(const KernelIdentity& kernel) {
  const std::string words = kernel.release + kernel.debian_version;
  const auto* release = std::ranges::find_if(debian_releases, [&](const DebianRelease& one) {
    return contains_one_of(words, {fmt::format("deb{}", one.number), fmt::format("bpo{}", one.number)});
  });
  if (release == debian_releases.end())
    release = std::ranges::find(debian_releases, kernel.series(), &DebianRelease::series);
  if (release == debian_releases.end()) return {"sid"};
  std::vector<std::string> suites;
  for (const char* part : {"-security", "", "-backports", "-updates", "-proposed-updates"})
    suites.push_back(fmt::format("{}{}", release->codename, part));
  if (contains(words, "bpo")) std::swap(suites[0], suites[2]);
  if (release->series.empty()) suites.insert(suites.begin() + 2, "sid");
  return suites;
}

}  // namespace

DebianArchive::~DebianArchive() {
  std::error_code ignored;
  if (!lists_.empty()) std::filesystem::remove_all(lists_, ignored);
}

/// The mirrors are those that the machine has for any of Debian's own suites.
Result<std::vector<std::string>> DebianArchive::sources() {
  const auto listed = output_of({"apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"},
                                "/", [] { return true; });
  if (!listed) return fail(listed.error(), "Debian's packages are fetched with apt. {}", listed.error());
  std::vector<std::string> lines;
  for (const std::string& suite : suites_of(kernel_)) {
    for (const std::string_view target : split_lines(*listed)) {
      const std::vector<std::string_view> words = split(target);
      const std::string_view codename = words.size() == 2 ? before_any(words[1], "-") : "";
      const bool is_debians = std::ranges::count(debian_releases, codename, &DebianRelease::codename) != 0 ||
                              std::ranges::count(split("oldstable stable testing unstable sid"), codename) != 0;
      if (!is_debians || words[1].ends_with("-security") != suite.ends_with("-security")) continue;
      const std::string line = fmt::format("deb [target=Packages] {} {} main\n", words[0], suite);
      if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    }
  }
  if (lines.empty()) return fail(ErrorKind::not_found, "This machine's apt has no mirror of Debian.");
  return lines;
}

Result<std::string> DebianArchive::apt_get(std::vector<std::string> arguments) {
  const std::string& state = lists_;
  const std::string_view architecture = kernel_.debian_architecture();
  // The machine's hooks are for its own lists, and a folder of ours is closed to apt's user.
  const std::string settings =
      "#clear APT::Update;\n#clear APT::Architectures;\n#clear APT::Default-Release;\nAPT::Sandbox::User \"root\";\n"
      "Debug::NoLocking \"1\";\nAPT::Update::Error-Mode \"any\";\n";
  for (const char* part : {"/lists/partial", "/archives/partial"}) TRY(make_private_directories(state + part));
  TRY(replace_file(state + "/settings", settings));
  TRY(replace_file(state + "/sources.list", source_));
  arguments.insert(arguments.begin(), {"apt-get", "-qq", "-c", state + "/settings"});
  for (const std::string& option :
       {fmt::format("APT::Architecture={}", architecture), fmt::format("APT::Architectures::={}", architecture),
        "Dir::Etc::SourceList=" + state + "/sources.list", std::string("Dir::Etc::SourceParts=-"),
        "Dir::State::Lists=" + state + "/lists", std::string("Dir::State::status=/dev/null"), "Dir::Cache=" + state})
    arguments.insert(arguments.end(), {"-o", option});
  return output_of(arguments, state, [this] { return !is_cancelled(options_); });
}

// The line is `'ADDRESS' FILE SIZE HASH`, from lists whose signature apt has checked.
Result<DebianArchive::Package> DebianArchive::look_up(const std::string& name, const std::string& version) {
  const std::string wanted = version.empty() ? name : name + "=" + version;
  const std::string line = TRY(apt_get({"download", "--print-uris", wanted}));
  const std::vector<std::string_view> words = split(line), parts = split(words.size() == 4 ? words[1] : "", "_");
  if (parts.size() != 3 || parts[0] != name || KernelIdentity::of(parts[1], "").release.empty())
    return fail(ErrorKind::not_found, "apt has no {}.", wanted);
  return Package{name,
                 std::string(parts[1]),
                 join_path(folder_.path(), base_name(words[1])),
                 std::string(words[0].substr(1, words[0].size() - 2)),
                 std::string(words[3]),
                 parse_decimal(words[2]).value_or(0)};
}

Result<DebianArchive::Package> DebianArchive::find(const std::string& name, const std::string& version) {
  if (kernel_.debian_architecture().empty())
    return fail(ErrorKind::unsupported, "{} is not one of Debian's, and only those can be fetched by their release.",
                kernel_.name());
  if (lists_.empty()) {
    const Descriptor lock = TRY(folder_.lock());
    std::string name_of_lists = folder_.path() + "/lists-XXXXXX";
    if (mkdtemp(name_of_lists.data()) == nullptr) return fail_errno("write", folder_.path());
    lists_ = name_of_lists;
  }
  if (auto package = source_.empty() ? fail(Error()) : look_up(name, version)) return package;
  std::optional<Error> unreached;
  bool has_lists = false;
  for (const std::string& source : TRY(sources())) {
    source_ = source;
    detail(options_, "Looking for {} in {}", name, trim(source));
    const auto updated = apt_get({"update"});
    if (is_cancelled(options_)) return interrupted();
    if (!updated && !unreached) unreached = updated.error();
    has_lists = has_lists || updated;
    if (auto package = updated ? look_up(name, version) : fail(Error())) return package;
  }
  if (!has_lists) return fail(*unreached, "The lists of Debian's archive cannot be had. {}", *unreached);
  return fail(
      ErrorKind::not_found, "{}{}{} is in none of the suites of Debian's archive that could be read.", name,
      version.empty() ? "" : " ", version,
      advice("It keeps only the latest builds. Get the package from Debian's snapshot service, and give that."));
}

// A download that is not whole stays, for the next run to go on with. No other lock is ever taken under this one.
Result<std::string> DebianArchive::download(const Package& package) {
  if (!downloaded_.contains(package.file)) {
    const Descriptor lock = TRY(folder_.lock());
    note(options_, "Downloading {} {} ({} MB).", package.name, package.version, (package.size + 500'000) / 1'000'000);
    // Unlike `apt-get download`, this goes on with a part that is there.
    const std::vector<std::string> command{
        "/usr/lib/apt/apt-helper", "-qq",           "-o",         "APT::Sandbox::User=root",
        "download-file",           package.address, package.file, package.hash};
    const auto done = output_of(command, folder_.path(), [&] {
      if (const auto status = file_status(package.file))
        progress(options_, "Downloading", static_cast<std::uint64_t>(status->st_size), package.size);
      return !is_cancelled(options_);
    });
    progress(options_, "Downloading", 1, 1);
    unlink((package.file + ".FAILED").c_str());
    if (!done) return fail(done.error(), "{} was not downloaded. {}", package.name, done.error());
    downloaded_.emplace(package.file, TRY(open_file(package.file, O_RDONLY)));
    unlink(package.file.c_str());
  }
  return fmt::format("/proc/self/fd/{}", downloaded_.at(package.file).get());
}

}  // namespace probeline
